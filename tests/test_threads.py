"""The pool, and programs with threads, forks and signals of their own."""

import os
import threading

import pytest

import glasstorch as torch
from programs import run_alone


def training_step():
    torch.manual_seed(0)
    nn = torch.nn
    model = nn.Sequential(
        nn.Conv2d(3, 32, 3),
        nn.BatchNorm2d(32),
        nn.ReLU(),
        nn.Conv2d(32, 48, 3, padding=1),
        nn.MaxPool2d(2),
        nn.Flatten(2),
        nn.Linear(121, 64),
        nn.Dropout(0.1),
        nn.TransformerEncoderLayer(64, 4, 128, 0.0, batch_first=True),
        nn.Flatten(),
        nn.Linear(48 * 64, 10),
    )
    optimizer = torch.optim.AdamW(model.parameters())
    loss = nn.functional.cross_entropy(model(torch.randn(21, 3, 24, 24)), torch.randint(10, (21,)))
    loss.backward()
    norm = nn.utils.clip_grad_norm_(model.parameters(), 0.1)
    optimizer.step()
    return [loss, norm, *model.parameters(), *(p.grad for p in model.parameters())]


@pytest.mark.parametrize("threads", [2, 3, 8])
def test_results_have_the_same_bits_at_any_thread_count(threads):
    before = torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        expected = training_step()
        torch.set_num_threads(threads)
        assert all(map(torch.equal, training_step(), expected))
    finally:
        torch.set_num_threads(before)


def test_many_threads_accumulate_into_one_leaf():
    weight = torch.ones(70_000, requires_grad=True)

    def work():
        for _ in range(50):
            (weight * 2).sum().backward()

    threads = [threading.Thread(target=work) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert weight.grad.eq(600).all()


def test_modes_belong_to_one_thread():
    seen = []
    with torch.no_grad():
        thread = threading.Thread(target=lambda: seen.append(torch.is_grad_enabled()))
        thread.start()
        thread.join()
    assert seen == [True]


def test_resizing_under_a_running_kernel_is_harmless():
    output = run_alone("""
        import sys, threading
        sys.setswitchinterval(1e-5)
        x = torch.ones(1 << 20)
        def resize():
            for i in range(300):
                x.untyped_storage().resize_(0)
                x.resize_((1 << 20) + i % 7 * (1 << 20))
        thread = threading.Thread(target=resize)
        thread.start()
        while thread.is_alive():
            try:
                x.mul_(2).sum()
            except RuntimeError as error:
                assert "out of bounds" in str(error)
        print("survived")
    """)
    assert output == "survived\n"


def test_the_pool_works_after_a_fork():
    output = run_alone("""
        import os
        x = torch.ones(1 << 20)
        x.sum()
        if os.fork() == 0:
            os._exit(0 if (x * 2).sum().item() == 1 << 21 else 1)
        print(os.wait()[1])
    """)
    assert output == "0\n"


def test_the_process_exits_under_busy_daemon_threads():
    output = run_alone("""
        import threading, time
        def work():
            x = torch.ones(1 << 17, requires_grad=True)
            while True:
                (x * x).sum().backward()
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
        print("leaving")
    """)
    assert output == "leaving\n"


def test_an_interrupt_stops_a_backward_pass():
    output = run_alone("""
        import signal
        x = torch.ones(2000, 2000, requires_grad=True)
        y = torch.stack([x[i] for i in range(2000)])  # each row's gradient is as large as x
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        try:
            y.sum().backward()
        except KeyboardInterrupt:
            print(x.grad)
    """)
    assert output == "None\n"


def test_the_thread_count_follows_the_environment():
    program = "print(torch.get_num_threads())"
    assert run_alone(program, env={**os.environ, "OMP_NUM_THREADS": "3"}) == "3\n"
    plain = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    one_core = {min(os.sched_getaffinity(0))}
    assert (
        run_alone(program, env=plain, preexec_fn=lambda: os.sched_setaffinity(0, one_core)) == "1\n"
    )


def test_branches_that_run_side_by_side_sum_in_a_fixed_order():
    def gradient(threads):
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        torch.manual_seed(0)
        x = torch.randn(8192, requires_grad=True)
        branches = [x * torch.randn(8192) for _ in range(20)]
        for _ in range(3):
            branches = [branch.sin() for branch in branches]
        torch.stack(branches).sum().backward()
        torch.set_num_threads(before)
        return x.grad

    assert all(torch.equal(gradient(threads), gradient(1)) for threads in (2, 3, 8))
