"""Whole modules, optimizers and runs of training pass between glasstorch and PyTorch."""

import importlib
import pickle
import pkgutil
import subprocess
import sys

import pytest
import torch
import torch.nn.utils.prune

import glasstorch
import glasstorch.nn.utils.prune
from both import assert_alike
from glasstorch.serialization import names
from test_serialization import described, each_direction, each_format, saved

# Each layer, and the shapes of its inputs.
LAYERS = """
Sequential(Linear(4, 3), ReLU(), Dropout(), GELU(), PReLU(), Softmax(1), Flatten()) | 2,4
Sequential(Conv1d(2, 2, 3, padding="same", padding_mode="reflect"), MaxPool1d(2)) | 1,2,6
Sequential(Conv2d(2, 4, 3), BatchNorm2d(4), AvgPool2d(2), AdaptiveAvgPool2d(1)) | 2,2,6,6
Sequential(ConvTranspose2d(2, 2, 2), GroupNorm(1, 2), InstanceNorm2d(2), ZeroPad2d(1)) | 1,2,3,3
Sequential(Upsample(scale_factor=2), PixelShuffle(2), ReflectionPad2d(1), Unfold(2)) | 1,4,2,2
Sequential(LayerNorm(4), RMSNorm(4), LeakyReLU(), ReLU6(), SiLU(), ELU(), Softplus()) | 2,4
Sequential(LazyLinear(3), LazyBatchNorm1d(), Identity(), Unflatten(1, (3, 1))) | 2,4
LSTM(3, 4, 2, bidirectional=True, proj_size=2) | 5,2,3
GRU(3, 4, batch_first=True) | 5,2,3
RNN(3, 4, nonlinearity="relu") | 5,2,3
LSTMCell(3, 4) | 2,3
MultiheadAttention(4, 2) | 3,1,4 3,1,4 3,1,4
Transformer(4, 2, 1, 1, 8, activation="gelu", batch_first=True) | 1,3,4 1,2,4
TransformerEncoder(TransformerEncoderLayer(4, 2, 8), 2) | 3,1,4
Bilinear(2, 3, 4) | 5,2 5,3
CrossEntropyLoss(label_smoothing=0.1) | 2,3 2,3
TripletMarginLoss() | 2,3 2,3 2,3
DataParallel(Linear(2, 2)) | 1,2
utils.spectral_norm(Linear(2, 2)) | 1,2
utils.weight_norm(Linear(2, 2)) | 1,2
utils.prune.l1_unstructured(Linear(2, 2), "weight", 1) | 1,2
"""


@pytest.mark.filterwarnings("ignore")
@each_direction
@pytest.mark.parametrize("row", LAYERS.strip().splitlines())
def test_whole_modules(writer, reader, row):
    text, shapes = row.split(" | ")
    module = eval(text, dict(vars(writer.nn))).eval()
    loaded = reader.load(saved(writer, module), weights_only=False)
    assert isinstance(loaded, reader.nn.Module)
    assert repr(loaded) == repr(module)

    def run(library, module):
        library.manual_seed(0)
        result = module(*(library.rand(eval(shape)) for shape in shapes.split()))
        module.load_state_dict(module.state_dict())
        return result

    ours, theirs = run(reader, loaded), run(writer, module)
    if writer is reader:
        assert described(ours) == described(theirs)
    else:
        assert_alike(*((ours, theirs) if reader is glasstorch else (theirs, ours)))


@each_direction
@each_format
def test_containers_keep_tied_weights(writer, reader, is_zip):
    nn = writer.nn
    parts = nn.ModuleDict({"in": nn.Embedding(3, 2), "out": nn.Linear(2, 3)})
    parts["out"].weight = parts["in"].weight
    extra = [nn.ParameterList([parts["in"].weight]), nn.ParameterDict({"a": parts["out"].bias})]
    stream = saved(writer, nn.ModuleList([parts, *extra]), is_zip)
    parts, listed, named = reader.load(stream, weights_only=False)
    assert parts["out"].weight is parts["in"].weight is listed[0]
    assert named["a"] is parts["out"].bias


@each_direction
def test_load_hooks_are_given_the_loaded_module(writer, reader):
    module = writer.nn.Identity()
    module.register_load_state_dict_pre_hook(leave_mark)
    loaded = reader.load(saved(writer, module), weights_only=False)
    loaded.load_state_dict({})
    assert loaded.mark and not hasattr(module, "mark")


def leave_mark(module, *arguments):
    module.mark = True


@each_direction
def test_allowed_modules_load_safely(writer, reader):
    stream = saved(writer, writer.nn.Sequential(writer.nn.Linear(2, 1)))
    assert sorted(reader.serialization.get_unsafe_globals_in_checkpoint(stream)) == [
        "torch.nn.modules.container.Sequential",
        "torch.nn.modules.linear.Linear",
    ]
    stream.seek(0)
    with reader.serialization.safe_globals([reader.nn.Sequential, reader.nn.Linear]):
        assert reader.load(stream)(reader.ones(2)).shape == (1,)


@pytest.mark.filterwarnings("ignore")
def test_every_shared_class_is_saved_under_a_name_that_both_can_load():
    wrong = []
    for found in pkgutil.walk_packages(glasstorch.__path__, "glasstorch."):
        if found.name.split(".")[1] not in ("nn", "optim", "distributions", "amp", "utils"):
            continue
        try:
            theirs = vars(importlib.import_module(found.name.removeprefix("glass")))
        except ImportError:
            continue
        for name, cls in list(vars(importlib.import_module(found.name)).items()):
            twin = theirs.get(name)
            if not (isinstance(cls, type) and isinstance(twin, type)):
                continue
            if names.is_ours(cls.__module__) and names.is_ours(twin.__module__):
                if glasstorch.compat.finder.is_placeholder(cls) or cls.__name__ != twin.__name__:
                    continue
                if type(twin).__name__ == "pybind11_type":  # PyTorch cannot load its own
                    continue
                try:
                    assert torch.load(saved(glasstorch, cls), weights_only=False) is twin
                    assert glasstorch.load(saved(torch, twin), weights_only=False) is cls
                except Exception:
                    wrong.append((cls.__module__, name, twin.__module__))
    assert not wrong, f"serialization/names.py needs rows for {sorted(set(wrong))}"


class Run:
    """Training with random batches, running statistics and a schedule, all to be resumed."""

    def __init__(self, torch, optimizer):
        nn = torch.nn
        self.torch = torch
        layers = nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, 1)
        self.model = nn.Sequential(*layers).double()
        self.optimizer = eval(optimizer, {**vars(torch.optim), "p": self.model.parameters()})
        self.schedule = torch.optim.lr_scheduler.CosineAnnealingLR(self.optimizer, 20)

    def parts(self):
        return {"model": self.model, "optimizer": self.optimizer, "schedule": self.schedule}

    def step(self):
        batch = self.torch.rand(16, 4, dtype=self.torch.float64)
        loss = (self.model(batch) - batch.sum(1, keepdim=True)).square().mean()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.schedule.step()
        return loss.item()


@each_direction
@pytest.mark.parametrize("optimizer", ["AdamW(p, 0.05)", "SGD(p, 0.05, 0.9)", "RMSprop(p)"])
@pytest.mark.parametrize("whole", [False, True], ids=["state", "objects"])
def test_resumed_training_continues_the_curve(writer, reader, optimizer, whole):
    first = Run(writer, optimizer)
    for _ in range(10):
        first.step()
    parts = {name: part if whole else part.state_dict() for name, part in first.parts().items()}
    stream = saved(writer, (parts, writer.get_rng_state()))
    expected = [first.step() for _ in range(10)]

    second = Run(reader, optimizer)
    parts, random_state = reader.load(stream, weights_only=not whole)
    for name, part in second.parts().items():
        setattr(second, name, parts[name]) if whole else part.load_state_dict(parts[name])
    reader.set_rng_state(random_state)
    assert [second.step() for _ in range(10)] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("make", "state"),
    [
        ("FloatTensor", "torch.arange(4.0).storage(), 1, (2,), (2,)"),
        ("nn.Parameter", "torch.tensor([1.0, 3.0]), None, None, False, False"),
    ],
)
def test_tensors_from_before_variables_were_merged(make, state):
    class Old:
        def __reduce__(self):
            return eval(f"torch.{make}"), (), eval(state)

    data = saved(torch, Old(), is_zip=False)
    expected = described(torch.load(data, weights_only=False))
    for safe in True, False:
        data.seek(0)
        assert described(glasstorch.load(data, weights_only=safe)) == expected


def test_plain_pickles_of_released_versions():
    class Released:
        def __reduce__(self):
            storage = glasstorch.UntypedStorage(b"\1\2")
            arguments = glasstorch.Tensor, storage, glasstorch.uint8, (2,), (1,), 0, False
            return glasstorch.storage.rebuild_tensor, arguments, {"note": 3}

    tensor = pickle.loads(pickle.dumps(Released()))
    assert (tensor.tolist(), tensor.note) == ([1, 2], 3)


UNMODIFIED = """
import pickle, sys, torch
from safetensors import safe_open
from safetensors.torch import load, load_file, load_model, save, save_file, save_model

assert "glasstorch" in torch.__version__
tensors = load_file("theirs.safetensors")
with safe_open("theirs.safetensors", "pt") as file:
    assert file.metadata() == {"format": "pt"}
    tensors["slice"] = file.get_slice("float32")[1:, ::2].contiguous()
    tensors["again"] = file.get_tensor("bfloat16").add_(1)
with open("plain.pkl", "rb") as file:
    tensors.update({name: value.data for name, value in pickle.load(file).items()})
save_file(load(save(tensors)), "ours.safetensors")

tied = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
tied[1].weight = tied[0].weight
save_model(tied, "tied.safetensors")
before = tied[0].weight.clone()
tied[0].weight.data.zero_()
load_model(tied, "tied.safetensors")
assert torch.equal(tied[1].weight, before)
torch.save(tied, "tied.pt")
assert torch.equal(torch.load("tied.pt", weights_only=False)[1].weight, before)
"""


def test_safetensors_and_plain_pickles_under_the_alias(tmp_path):
    from safetensors.torch import load_file, save_file

    kinds = "bool uint8 int8 int16 int32 int64 uint16 float16 bfloat16 float32 float64 complex64"
    tensors = {name: torch.arange(9).view(3, 3).to(getattr(torch, name)) for name in kinds.split()}
    tensors.update(empty=torch.ones(0, 2), scalar=torch.tensor(2.0))
    save_file(tensors, tmp_path / "theirs.safetensors", {"format": "pt"})
    for mapped in False, True:
        loaded = glasstorch.load(tmp_path / "theirs.safetensors", mmap=mapped)
        assert sorted(described(loaded)[1]) == sorted(described(tensors)[1])

    plain = {"parameter": torch.nn.Parameter(torch.ones(2)), "marked": torch.arange(3)}
    plain["marked"].note = 1
    (tmp_path / "plain.pkl").write_bytes(pickle.dumps(plain))
    (tmp_path / "main.py").write_text(UNMODIFIED)
    subprocess.run([sys.executable, "-m", "glasstorch", "run", "main.py"], cwd=tmp_path, check=True)
    tensors.update(plain, slice=tensors["float32"][1:, ::2], again=tensors["bfloat16"] + 1)
    loaded = load_file(tmp_path / "ours.safetensors")
    assert loaded.keys() == tensors.keys()
    for name, tensor in tensors.items():
        assert (loaded[name].dtype, loaded[name].tolist()) == (tensor.dtype, tensor.tolist()), name
