"""Recurrent layers as modules, and packed sequences."""

import copy
import pickle

import pytest

import glasstorch
from both import error_of, for_each_word, same_as_pytorch


def gradients_of(module, *outputs):
    sum(output.sin().sum() for output in outputs).backward()
    return {name: parameter.grad for name, parameter in module.named_parameters()}


@for_each_word(
    "layer",
    """
    RNN(3,4) RNN(3,4,2,'relu',False,True) GRU(3,4,2,bidirectional=True,batch_first=True)
    LSTM(3,4,2,dropout=0.5).eval() LSTM(3,5,2,False,True,0,True,2) GRU(3,4,2,dropout=1)
    """,
)
@same_as_pytorch
def test_layers(torch, layer):
    module, rnn = eval(layer, vars(torch.nn)), torch.nn.utils.rnn
    yield repr(module), module.state_dict(), module.all_weights, module._flat_weights_names
    for shape in ((4, 4, 3), (5, 3)):
        output, state = module(torch.rand(shape))
        yield output, state, module(torch.rand(shape), state)
    x = torch.rand(4, 4, 3, requires_grad=True)
    packed = rnn.pack_padded_sequence(x, [2, 4, 1, 3], module.batch_first, enforce_sorted=False)
    output, state = module(packed, module(x)[1])
    padded, lengths = rnn.pad_packed_sequence(output, module.batch_first, -1.0, 6)
    yield output, state, padded, padded.stride(), lengths
    yield gradients_of(module, padded, state[0]), x.grad
    torch.manual_seed(0)  # dropout draws in a way of its own


@for_each_word("cell", "RNNCell(3,4) RNNCell(3,4,False,'relu') GRUCell(3,4) LSTMCell(3,4,False)")
@same_as_pytorch
def test_cells(torch, cell):
    module = eval(cell, vars(torch.nn))
    yield repr(module), module.state_dict()
    for shape in ((2, 3), (3,)):
        state = module(torch.rand(shape), module(torch.rand(shape)))
        yield state, gradients_of(module, *state)


@pytest.mark.filterwarnings("ignore:.*deprecated")
@same_as_pytorch
def test_weights_that_are_replaced(torch):
    module, x = torch.nn.LSTM(3, 4), torch.rand(5, 2, 3)
    yield copy.deepcopy(module)(x), pickle.loads(pickle.dumps(module))(x)
    raw = module._parameters.pop("weight_hh_l0")
    module.raw = raw
    torch.nn.utils.weight_norm(module, "weight_ih_l0")
    for scale in (0.5, 2.0):
        module.weight_hh_l0 = raw * scale
        module.flatten_parameters()
        yield gradients_of(module, module(x)[0]), list(module._flat_weights)
    plain = torch.nn.GRU(3, 4)
    zeros = {"weight_hh_l0": torch.zeros(12, 4)}
    yield torch.func.functional_call(plain, zeros, x), plain(x)
    plain._flat_weights[1] = plain.weight_hh_l0 * 2
    yield plain(x), plain.state_dict()
    yield torch._VF.gru(
        x, torch.ones(1, 2, 4), plain._flat_weights, True, 1, 0, False, False, False
    )


@same_as_pytorch
def test_the_output_may_be_written(torch):
    module = torch.nn.GRU(3, 4)
    yield gradients_of(module, module(torch.rand(5, 2, 3))[0].relu_())


@same_as_pytorch
def test_complex_layers(torch):
    module = torch.nn.GRU(3, 4, dtype=torch.cfloat)
    output = module(torch.rand(5, 2, 3, dtype=torch.cfloat))[0]
    yield torch.view_as_real(output)
    yield [*map(torch.view_as_real, gradients_of(module, output.abs()).values())]


@same_as_pytorch
def test_packing(torch):
    rnn = torch.nn.utils.rnn
    sequences = [torch.rand(length, 2) for length in (3, 1, 3, 2)]
    packed = rnn.pack_sequence(sequences, enforce_sorted=False)
    yield packed, packed.double(), rnn.unpack_sequence(packed), pickle.loads(pickle.dumps(packed))
    in_order = rnn.pack_sequence(sequences[2:])
    padded = rnn.pad_packed_sequence(in_order, batch_first=True)
    yield in_order, padded, padded[0].stride(), rnn.PackedSequence(*packed[:3])


@for_each_word(
    "call",
    """
    nn.LSTM(2,0) nn.LSTM(2,3.0) nn.LSTM(2,3,0) nn.LSTM(2,3,dropout=2) nn.LSTM(2,3,proj_size=3)
    nn.LSTM(2,3,bias=1) nn.GRU(2,3,proj_size=1) nn.RNN(2,3,1,'gelu') nn.GRU(2,3)(ones(2))
    nn.GRU(2,3)(ones(2,3)) nn.GRU(2,3)(ones(2,2).double()) nn.GRU(2,3)(ones(2,2),ones(1,2,3))
    nn.GRU(2,3)(ones(2,2,2),ones(1,3,3)) nn.GRUCell(2,3)(ones(2,2,2))
    nn.utils.rnn.pack_padded_sequence(ones(3,2),[1,3]) nn.utils.rnn.PackedSequence(ones(2))
    nn.utils.rnn.pack_padded_sequence(ones(3,2),[3,0])
    nn.utils.rnn.pack_padded_sequence(ones(3,2),[3])
    """,
)
@same_as_pytorch
def test_errors(torch, call):
    yield error_of(eval, call, vars(torch))


@pytest.mark.parametrize("batch_sizes", [[1, 2], [2, 2], [4, -1], []])
def test_batch_sizes_that_do_not_fit_the_data_are_refused(batch_sizes):
    sizes = glasstorch.tensor(batch_sizes, dtype=glasstorch.int64)
    weights = glasstorch.nn.GRU(2, 3)._flat_weights
    state = glasstorch.zeros(1, *batch_sizes[:1] or [0], 3)
    with pytest.raises(RuntimeError, match=r"batch_sizes|sequence length"):
        glasstorch.gru(glasstorch.ones(3, 2), sizes, state, weights, True, 1, 0, False, False)


@pytest.mark.parametrize("units", [40, 260])
def test_the_same_bits_at_any_thread_count(units):
    module, before, seen = glasstorch.nn.LSTM(8, units), glasstorch.get_num_threads(), []
    packed = glasstorch.nn.utils.rnn.pack_sequence(
        [glasstorch.rand(n, 8) for n in range(26, 0, -1)]
    )
    try:
        for threads in (1, 2, 5):
            glasstorch.set_num_threads(threads)
            module.zero_grad()
            output = module(packed)[0].data
            seen.append([output, *gradients_of(module, output).values()])
    finally:
        glasstorch.set_num_threads(before)
    assert all(a.equal(b) and a.equal(c) for a, b, c in zip(*seen, strict=True))
