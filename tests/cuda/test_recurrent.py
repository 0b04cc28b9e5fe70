"""Recurrent layers and cells on a GPU."""

import copy

import pytest

import glasstorch as torch
from cuda.library_checks import FLOATS, assert_like_the_cpu, values
from glasstorch import nn

pytestmark = pytest.mark.needs("cublas")

LAYERS = {
    "lstm": lambda: nn.LSTM(3, 5, 2, bidirectional=True),
    "projected": lambda: nn.LSTM(3, 5, proj_size=2, bidirectional=True, bias=False),
    "gru": lambda: nn.GRU(3, 5, 2, bidirectional=True, batch_first=True),
    "tanh": lambda: nn.RNN(3, 5, bias=False),
    "relu": lambda: nn.RNN(3, 5, nonlinearity="relu", bidirectional=True),
}
CELLS = {"lstm": nn.LSTMCell, "gru": nn.GRUCell, "tanh": nn.RNNCell}


@pytest.fixture(autouse=True)
def exact_float32():
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        torch.manual_seed(0)
        yield


def flattened(result):
    if isinstance(result, nn.utils.rnn.PackedSequence):
        return [result.data]
    return (
        [result] if isinstance(result, torch.Tensor) else [t for r in result for t in flattened(r)]
    )


def check_module(module, run, *inputs, dtype):
    """The parameters are inputs too, so that their gradients are compared."""
    names = [name for name, _ in module.named_parameters()]

    def function(*tensors):
        own = copy.deepcopy(module)
        for name, tensor in zip(names, tensors, strict=False):
            delattr(own, name)
            setattr(own, name, tensor)
        return flattened(run(own, *tensors[len(names) :]))

    weights = [values(*parameter.shape) / 2 for parameter in module.parameters()]
    assert_like_the_cpu(function, *weights, *inputs, dtype=dtype, roundings=16)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("name", LAYERS)
def test_layers(name, is_packed, dtype):
    def run(layer, input):
        return layer(nn.utils.rnn.pack_padded_sequence(input, [4, 2, 2]) if is_packed else input)

    check_module(LAYERS[name](), run, values(4, 3, 3), dtype=dtype)


@pytest.mark.parametrize("name", CELLS)
def test_cells_and_their_first_state(name):
    def run(cell, input, state):
        return cell(input, tuple(state.mT) if name == "lstm" else state[0].T)

    with torch.backends.cudnn.flags(enabled=True, allow_tf32=True):  # which is not for cells
        check_module(CELLS[name](3, 5), run, values(4, 3), values(2, 5, 4), dtype=torch.float32)


@pytest.mark.parametrize("name", LAYERS)
def test_inference_gives_what_training_does(name):
    layer, input = LAYERS[name]().cuda(), torch.randn(4, 3, 3).cuda()
    with torch.no_grad():
        unrecorded = layer(input)[0]
    assert torch.equal(unrecorded.cpu(), layer(input)[0].cpu())
