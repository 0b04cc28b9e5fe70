"""Tensors that processes share, and `spawn`. Children import this file, so it omits PyTorch."""

import os
import pickle
import signal
import subprocess
import sys

import numpy
import pytest

import glasstorch
import glasstorch.multiprocessing as mp
from glasstorch import nn

each_start_method = pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])


def send(value):
    return pickle.loads(mp.reducer.ForkingPickler.dumps(value))


@pytest.mark.parametrize(
    "make",
    [
        lambda: glasstorch.arange(4.0),
        lambda: glasstorch.arange(1e5),
        lambda: glasstorch.from_numpy(numpy.arange(50.0)),
    ],
)
def test_views_follow_a_storage_into_shared_memory(make):
    base = make()
    view, array = base[1:3], base.numpy()
    assert not base.is_shared()
    assert view.share_memory_() is view
    assert base.is_shared()
    assert base.equal(make())
    address = base.data_ptr()
    assert base.share_memory_().data_ptr() == address
    if (child := os.fork()) == 0:
        view.fill_(-1)
        os._exit(0)
    os.waitpid(child, 0)
    assert base[:4].tolist() == [0, -1, -1, 3]
    assert array.tolist() == make().tolist()  # It keeps the former memory.
    with pytest.raises(RuntimeError, match="not resizable"):
        base.resize_(1 << 20)


def test_sharing_between_forward_and_backward_is_not_a_write():
    x = glasstorch.tensor([3.0], requires_grad=True)
    y = x * x
    x.share_memory_()
    y.backward()
    assert x.grad.item() == 6


@pytest.mark.parametrize(
    "tensor",
    [
        glasstorch.arange(12).view(3, 4)[1:].t(),
        glasstorch.tensor(True),
        glasstorch.ones(2, dtype=glasstorch.bfloat16, requires_grad=True),
        nn.Parameter(glasstorch.ones(3)),
        glasstorch.empty(0, 2),
        glasstorch.empty(2, device="meta"),
    ],
)
def test_a_tensor_arrives_as_itself(tensor):
    def facts(x):
        return type(x), repr(x), x.stride(), x.storage_offset(), x.numel() and x.data_ptr()

    assert facts(send(tensor)) == facts(tensor)


def test_what_cannot_be_shared_is_refused():
    with pytest.raises(RuntimeError, match="non-leaf"):
        send(glasstorch.ones(1, requires_grad=True) * 2)
    with pytest.raises(RuntimeError, match="meta"):
        glasstorch.empty(2, device="meta").share_memory_()
    with pytest.raises(AssertionError, match="invalid sharing strategy"):
        mp.set_sharing_strategy("post")


def test_a_mapped_file_is_sent_as_that_file(tmp_path):
    mapped = glasstorch.from_file(str(tmp_path / "f"), True, 2, dtype=glasstorch.uint8)
    send(mapped).fill_(65)
    assert (tmp_path / "f").read_bytes() == b"AA"


def echo(inbox, outbox, arguments):
    for tensor in arguments:
        tensor.add_(1)
    outbox.put((inbox.get().add_(1), glasstorch.ones(2)))
    inbox.get()


@each_start_method
def test_arguments_and_queues_share_memory(method):
    context = mp.get_context(method)
    there, back, sent = context.Queue(), context.Queue(), glasstorch.zeros(3)
    # More than a fork server can pass to a child.
    arguments = [glasstorch.zeros(1).share_memory_() for _ in range(260)]
    child = context.Process(target=echo, args=(there, back, arguments), daemon=True)
    child.start()
    there.put(sent)
    returned, made_there = back.get(timeout=60)
    there.put(None)
    child.join()
    assert (returned.data_ptr(), sent.tolist()) == (sent.data_ptr(), [1, 1, 1])
    assert (made_there.tolist(), sum(arguments).item()) == ([1, 1], 260)


def train(rank, model):
    optimizer = glasstorch.optim.SGD(model.parameters(), 0.1)
    for _ in range(60):
        optimizer.zero_grad()
        (model(glasstorch.eye(2)[rank]) - (rank + 1)).square().sum().backward()
        optimizer.step()


@each_start_method
def test_hogwild(method):
    """Each process learns one of the two weights, in which the other's steps change nothing."""
    model = nn.Linear(2, 1, bias=False).share_memory()
    assert mp.start_processes(train, (model,), 2, start_method=method) is None
    assert model.weight[0].tolist() == pytest.approx([1, 2], abs=1e-2)


@pytest.mark.parametrize(
    ("trouble", "error", "message", "facts"),
    [
        (lambda: int("x" * 10**5), mp.ProcessRaisedException, "(?s)Process 1 .*ValueError", {}),
        (lambda: sys.exit(3), mp.ProcessExitedException, "exit code 3", {"signal_name": None}),
        (
            lambda: signal.raise_signal(signal.SIGKILL),
            mp.ProcessExitedException,
            "process 1 terminated with signal SIGKILL",
            {"exit_code": -9, "signal_name": "SIGKILL"},
        ),
    ],
)
def test_one_failure_stops_the_others(trouble, error, message, facts):
    children = mp.spawn(
        lambda rank: trouble() if rank else signal.pause(), (), 2, False, start_method="fork"
    )
    with pytest.raises(error, match=message) as caught:
        children.join()
    facts = {"error_index": 1, "error_pid": children.pids()[1], **facts}
    assert facts.items() <= vars(pickle.loads(pickle.dumps(caught.value))).items()
    assert not any(process.is_alive() for process in children.processes)


KILLED = """
import os, resource, signal, glasstorch, glasstorch.multiprocessing as mp
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 1024))
held = [glasstorch.ones(9).share_memory_() for _ in range(300)]
print({os.fstat(int(n)).st_nlink for n in range(10, 300)}, flush=True)
mp.spawn(lambda _: (os.kill(os.getppid(), signal.SIGKILL), signal.pause()), start_method="fork")
"""


def test_a_killed_program_with_many_tensors_leaves_no_file_and_no_child():
    # The child holds the output open, so this returns only once it has ended.
    done = subprocess.run([sys.executable, "-c", KILLED], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout) == (-signal.SIGKILL, b"{0}\n")
