"""SummaryWriter's files, read back by TensorBoard and compared with PyTorch's."""

import importlib
import inspect
import subprocess
import sys

import pytest
import torch
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.graph_pb2 import GraphDef

import glasstorch
from glasstorch.utils.tensorboard import SummaryWriter

CALLS = """
add_scalar("Loss (train) é", x.sum().requires_grad_() * 2, torch.tensor(3), 5.0)
add_scalar("a", 1 / 3, 1, new_style=True, double_precision=True)
add_scalar("a", x[0, 1].bfloat16().item(), new_style=True)
add_scalars("a/b", {"c": 1, "d": x[0, 1]}, 2)
add_tensor("a", x)
add_tensor("a", x.long())
add_tensor("a", x.cfloat())
add_histogram("a b", x - 0.5, 1)
add_histogram("a", x.bfloat16(), bins=7, max_bins=3)
add_histogram_raw("a", 0, 1, 3, 2, 2, [0.5, 1], [1, 2])
add_image("a b", x.expand(3, 4, 6) * 2 - 0.5, 1)
add_image("a", (x * 255).byte(), dataformats="HW")
add_images("a", x.view(2, 3, 2, 2))
add_audio("a", x.flatten(), sample_rate=8000)
add_text("a b", "*é*", 4)
add_pr_curve("a", (x > 0.3).flatten(), x.flatten(), 1, num_thresholds=5)
add_pr_curve_raw("a", *x.T.numpy(), num_thresholds=4)
add_custom_scalars_marginchart(["a", "b", "c"])
add_custom_scalars_multilinechart(["a", "b"], title="t")
add_hparams({"rate": 0.1, "kind": "a"}, {"m": x[0, 1]}, {"kind": ["a", "b"]}, "run", 2)
add_embedding(x, list("abcd"), global_step=2, tag="a/b")
"""


def contents(folder):
    """Each file's events without their times, or its text."""
    found = {}
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        name = str(path.relative_to(folder)).partition("events.out")[0]
        if "tfevents" not in path.name:
            found[name] = path.read_text().split()
            if path.suffix == ".pbtxt":  # whose fields have no order
                found[name].sort()
            continue
        for event in LegacyEventFileLoader(str(path)).Load():
            if not event.file_version:
                event.wall_time = event.wall_time if event.wall_time < 100 else 0
                found.setdefault(name, []).append(event)
    return found


@pytest.mark.parametrize("call", CALLS.strip().splitlines())
def test_events_are_those_of_pytorch(call, tmp_path):
    for library in torch, glasstorch:
        module = importlib.import_module(f"{library.__name__}.utils.tensorboard")
        with module.SummaryWriter(tmp_path / library.__name__, purge_step=1) as writer:
            x = library.arange(24.0).view(4, 6) / 32
            eval(f"writer.{call}", {"writer": writer, "x": x, "torch": library})
    assert contents(tmp_path / "glasstorch") == contents(tmp_path / "torch")


def test_signatures_are_those_of_pytorch():
    def parameters(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    for name, method in vars(
        importlib.import_module("torch.utils.tensorboard").SummaryWriter
    ).items():
        if name.startswith(("add_", "__init__")) and name != "add_onnx_graph":
            assert parameters(getattr(SummaryWriter, name)) == parameters(method), name


def test_events_arrive_at_once_and_survive_reopening(tmp_path):
    for step in range(0, 4, 2):
        writer = SummaryWriter(tmp_path)
        writer.add_scalar("a", 1, step)
        assert contents(tmp_path)[""] != []
        writer.close()
        writer.add_scalar("a", 1, step + 1)
        writer.close()
    assert sorted(event.step for event in contents(tmp_path)[""]) == [0, 1, 2, 3]


def test_the_graph_of_a_model(tmp_path):
    nn = glasstorch.nn
    model = nn.Sequential(nn.Linear(2, 3, bias=False), nn.Sequential(nn.Tanh()))
    model[0].eval()
    with SummaryWriter(tmp_path) as writer:
        writer.add_graph(model, glasstorch.ones(5, 2))
    nodes = GraphDef.FromString(contents(tmp_path)[""][0].graph_def).node
    assert {node.name: list(node.input) for node in nodes} == {
        "input/0": [],
        "Sequential/0/weight": [],
        "Sequential/0/linear_2": ["input/0", "Sequential/0/weight"],
        "Sequential/1/0/tanh_3": ["Sequential/0/linear_2"],
        "output/0": ["Sequential/1/0/tanh_3"],
    }
    assert [dim.size for dim in nodes[3].attr["_output_shapes"].list.shape[0].dim] == [5, 3]
    assert (model.training, model[0].training, model._forward_hooks) == (True, False, {})


def test_pytorch_is_not_imported(tmp_path):
    program = """if True:
        import sys, glasstorch
        writer = glasstorch.utils.tensorboard.SummaryWriter(comment="-x")
        images = glasstorch.ones(2, 3, 4, 4)
        writer.add_embedding(images.flatten(1), glasstorch.arange(2), images)
        writer.add_image_with_boxes("a", images[0], glasstorch.tensor([[0, 0, 2, 2]]))
        writer.add_mesh("b", images[0, :, :, :3])
        assert "torch" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    (run,) = tmp_path.glob("runs/*-x")
    assert (run / "00000/default/metadata.tsv").read_text().split() == ["0", "1"]
    (run / "00000/default/sprite.png").unlink()
    assert [event.summary.value[0].tag for event in contents(run)[""]] == ["a", "b_1"]
