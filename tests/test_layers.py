"""Each layer against PyTorch's: printing, starting weights, outputs, gradients and errors."""

import copy
import pickle

import pytest

import glasstorch
from both import error_of, for_each_word, same_as_pytorch

pytestmark = pytest.mark.filterwarnings("ignore")

ACTIVATIONS = """
    ReLU() ReLU(True) ReLU6() LeakyReLU(0.2,True) PReLU() PReLU(3,0.1) RReLU().eval()
    Hardtanh(-0.5,0.3) Threshold(0.1,2) ELU(0.5) CELU(2.0) SELU() GELU() GELU('tanh') SiLU(True)
    Mish() Sigmoid() LogSigmoid() Hardswish(True) Tanh() Tanhshrink() Softsign()
    Softplus(2,1) Hardshrink(0.2) Softshrink(0.2) GLU() Softmax(1) Softmin(-1) LogSoftmax(0)
    Softmax2d() Identity(1,a=2) Flatten() Flatten(0,1) Unflatten(2,(2,2)) Dropout(0.0)
    Dropout(1.0) Dropout1d().eval() Dropout2d(0.0) Dropout3d(0.3).eval() AlphaDropout().eval()
    FeatureAlphaDropout().eval()
"""
FOR_EACH_DIMENSION = """
    Conv#d(4,6,3) Conv#d(4,6,3,2,1,groups=2,bias=False) Conv#d(4,2,2,padding='same',dilation=3)
    Conv#d(4,2,2,padding='same',padding_mode='reflect') Conv#d(4,2,3,padding='valid')
    Conv#d(4,2,3,padding=2,padding_mode='circular') Conv#d(4,2,3,padding=1,padding_mode='replicate')
    ConvTranspose#d(4,6,3) ConvTranspose#d(4,6,3,2,1,1,2,False,2)
    BatchNorm#d(4) BatchNorm#d(4,momentum=None) BatchNorm#d(4,bias=False)
    BatchNorm#d(4,affine=False,track_running_stats=False)
    InstanceNorm#d(4) InstanceNorm#d(4,affine=True,track_running_stats=True)
    MaxPool#d(2) MaxPool#d(3,2,1,ceil_mode=True) MaxPool#d(2,dilation=2,return_indices=True)
    AvgPool#d(2) AvgPool#d(3,2,1,True,False) AdaptiveAvgPool#d(2) AdaptiveMaxPool#d(3,True)
    ConstantPad#d(1,2.5) ZeroPad#d(2) ReflectionPad#d(2) ReplicationPad#d(1) CircularPad#d(2)
"""
# An expression, and the shapes of the inputs.
LAYERS = [
    *((layer, [(2, 3, 4)]) for layer in ACTIVATIONS.split()),
    *(
        (layer.replace("#", str(count)), [(2, 4, 6, 5, 4)[: 2 + count]])
        for layer in FOR_EACH_DIMENSION.split()
        for count in (1, 2, 3)
    ),
    ("Linear(4,3)", [(2, 5, 4)]),
    ("Linear(4,3,bias=False)", [(4,)]),
    ("Linear(0,3)", [(2, 0)]),
    ("Bilinear(2,3,4)", [(5, 2), (5, 3)]),
    ("Conv2d(3,2,(1,3),(2,1),(0,1),padding_mode='reflect')", [(3, 5, 5)]),
    ("BatchNorm1d(3)", [(5, 3)]),
    ("InstanceNorm2d(3)", [(3, 4, 4)]),
    ("LayerNorm(4)", [(2, 3, 4)]),
    ("LayerNorm([3,4],bias=False)", [(2, 3, 4)]),
    ("LayerNorm(4,elementwise_affine=False)", [(2, 4)]),
    ("GroupNorm(2,4)", [(2, 4, 3)]),
    ("GroupNorm(2,4,affine=False)", [(2, 4, 3)]),
    ("RMSNorm(4)", [(2, 3, 4)]),
    ("AvgPool2d(2,divisor_override=3)", [(1, 4, 4)]),
    ("AdaptiveAvgPool2d((None,2))", [(1, 3, 4)]),
    ("PixelShuffle(2)", [(1, 8, 2, 3)]),
    ("PixelUnshuffle(2)", [(1, 2, 4, 6)]),
    ("CosineSimilarity()", [(3, 4)] * 2),
    ("PairwiseDistance(3,keepdim=True)", [(3, 4)] * 2),
    ("L1Loss()", [(3, 4)] * 2),
    ("MSELoss(size_average=False)", [(3, 4)] * 2),
    ("SmoothL1Loss(beta=0.3)", [(3, 4)] * 2),
    ("HuberLoss('none',0.3)", [(3, 4)] * 2),
    ("KLDivLoss(reduction='batchmean',log_target=True)", [(3, 4)] * 2),
    ("MultiheadAttention(8,2)", [(3, 2, 8), (4, 2, 8), (4, 2, 8)]),
    ("MultiheadAttention(8,2,bias=False)", [(3, 8), (4, 8), (4, 8)]),
    ("MultiheadAttention(8,2,kdim=3,vdim=5,batch_first=True)", [(2, 3, 8), (2, 4, 3), (2, 4, 5)]),
    ("MultiheadAttention(8,2,add_bias_kv=True,add_zero_attn=True)", [(3, 2, 8)] * 3),
    ("TransformerEncoderLayer(8,2,16,0.0,'gelu',norm_first=True)", [(3, 2, 8)]),
    ("TransformerDecoderLayer(8,2,16,0.0,nn.Tanh(),bias=False)", [(3, 2, 8), (4, 2, 8)]),
    ("Transformer(8,2,2,1,16,0.0,batch_first=True)", [(2, 4, 8), (2, 3, 8)]),
    ("DataParallel(nn.Linear(2,3))", [(4, 2)]),
    ("utils.weight_norm(nn.Conv1d(2,3,2))", [(1, 2, 4)]),
    ("utils.weight_norm(nn.Conv1d(2,3,2),dim=2)", [(1, 2, 4)]),
    ("utils.weight_norm(nn.Linear(2,3),dim=None)", [(4, 2)]),
    ("utils.remove_weight_norm(nn.utils.weight_norm(nn.Linear(2,3)))", [(4, 2)]),
    ("utils.spectral_norm(nn.Linear(2,3),n_power_iterations=2)", [(4, 2)]),
    ("utils.spectral_norm(nn.ConvTranspose1d(2,3,2))", [(1, 2, 4)]),
    ("utils.remove_spectral_norm(nn.utils.spectral_norm(nn.Linear(2,3)))", [(4, 2)]),
]


def build(torch, expression):
    return eval(f"nn.{expression}", {"nn": torch.nn, "torch": torch})


def random(torch, *shape):
    return (torch.rand(shape, dtype=torch.float64) * 4 - 2).requires_grad_()


def with_gradients(torch, layer, inputs, output):
    first = output[0] if isinstance(output, tuple) else output
    (first * torch.rand(first.shape, dtype=first.dtype)).sum().backward()
    return output, [x.grad for x in (*inputs, *layer.parameters())]


@pytest.fixture
def in_float64():
    """Starting weights then agree to float64's rounding, so that all results can."""
    import torch

    for library in (torch, glasstorch):
        library.set_default_dtype(library.float64)
    yield
    for library in (torch, glasstorch):
        library.set_default_dtype(library.float32)


@pytest.mark.parametrize("expression", [expression for expression, _ in LAYERS])
@same_as_pytorch
def test_new_layer(torch, expression):
    layer = build(torch, expression)
    yield repr(layer), layer.state_dict(), dict(layer.state_dict()._metadata)
    if (
        "weight_norm" not in expression
    ):  # Its computed weight has a history, which cannot be copied.
        yield copy.deepcopy(layer).state_dict(), repr(pickle.loads(pickle.dumps(layer)))


@pytest.mark.usefixtures("in_float64")
@pytest.mark.parametrize(("expression", "shapes"), LAYERS)
@same_as_pytorch
def test_training_then_evaluation(torch, expression, shapes):
    layer = build(torch, expression)
    for _ in range(2):
        layer.zero_grad()
        inputs = [random(torch, *shape) for shape in shapes]
        yield with_gradients(torch, layer, inputs, layer(*(x.clone() for x in inputs)))
    yield layer.eval()(*(x.clone() for x in inputs)), layer.state_dict()


@pytest.mark.usefixtures("in_float64")
@pytest.mark.parametrize(
    "expression",
    [
        "CrossEntropyLoss()",
        "CrossEntropyLoss(torch.rand(3),ignore_index=1,label_smoothing=0.1)",
        "NLLLoss(torch.rand(3),reduce=False)",
        "BCELoss(torch.rand(3))",
        "BCEWithLogitsLoss(torch.rand(3),reduction='sum',pos_weight=torch.rand(3))",
    ],
)
@same_as_pytorch
def test_classification_loss(torch, expression):
    loss, scores = build(torch, expression), torch.rand(5, 3, requires_grad=True)
    target = torch.rand(5, 3) if "BCE" in expression else torch.randint(3, (5,))
    yield with_gradients(torch, loss, [scores], loss(scores, target)), loss.state_dict()


@pytest.mark.parametrize(
    "expression",
    [
        "Embedding(5,4)",
        "Embedding(5,4,-2,1.0,1.0,True)",
        "Embedding.from_pretrained(torch.rand(5,2),False,0)",
    ],
)
@same_as_pytorch
def test_embedding(torch, expression):
    layer = build(torch, expression)
    yield repr(layer), layer.weight.clone()
    yield with_gradients(torch, layer, [], layer(torch.randint(5, (3, 4))))


@pytest.mark.usefixtures("in_float64")
@pytest.mark.parametrize("need_weights", [False, True])
@pytest.mark.parametrize("extra_keys", [False, True])
@pytest.mark.parametrize(
    "masks", ["none", "bool", "float", "padding", "both", "causal", "causal padding"]
)
@same_as_pytorch
def test_attention_masks(torch, masks, extra_keys, need_weights):
    layer = torch.nn.MultiheadAttention(8, 2, add_bias_kv=extra_keys, add_zero_attn=extra_keys)
    future = torch.ones(4, 4, dtype=torch.bool).triu(1)
    padding = {"key_padding_mask": torch.arange(4) >= torch.tensor([[2], [4], [3]])}
    options = {
        "none": {},
        "bool": {"attn_mask": future},
        "float": {"attn_mask": torch.rand(6, 4, 4), "average_attn_weights": False},
        "padding": padding,
        "both": {"attn_mask": future, **padding},
        "causal": {"attn_mask": future, "is_causal": True},
        "causal padding": {"attn_mask": future, "is_causal": True, **padding},
    }[masks]
    x = random(torch, 4, 3, 8)
    output = layer(x, x, x, need_weights=need_weights, **options)
    yield with_gradients(torch, layer, [x], output), output[0].is_contiguous()


@pytest.mark.usefixtures("in_float64")
@same_as_pytorch
def test_transformer_masks(torch):
    model = torch.nn.Transformer(8, 2, 1, 1, 16, 0.0)
    inputs = random(torch, 4, 2, 8), random(torch, 3, 2, 8)
    padding = torch.arange(4) >= torch.tensor([[2], [4]])
    masks = torch.rand(4, 4), model.generate_square_subsequent_mask(3), torch.rand(3, 4)
    output = model(*inputs, *masks, padding, None, padding)
    yield masks, with_gradients(torch, model, inputs, output)


@same_as_pytorch
def test_hardsigmoid(torch):
    """In float32, because PyTorch's slope is float32's 1 / 6 whatever the dtype."""
    layer, x = torch.nn.Hardsigmoid(), (torch.rand(20) * 8 - 4).requires_grad_()
    yield repr(layer), with_gradients(torch, layer, [x], layer(x))


@same_as_pytorch
def test_transposed_convolution_to_a_given_size(torch):
    layer, x = torch.nn.ConvTranspose2d(1, 1, 3, 2, 1), torch.rand(1, 1, 3, 3)
    yield layer(x, output_size=(6, 5)), layer(x, output_size=(1, 1, 5, 6))
    yield error_of(layer, x, (7, 5)), error_of(layer, x, (5,))


@same_as_pytorch
def test_sequence_and_vector_utilities(torch):
    utils, sequences = (
        torch.nn.utils,
        [torch.rand(size, 2, requires_grad=True) for size in (2, 4, 1)],
    )
    yield utils.rnn.pad_sequence(sequences), utils.rnn.pad_sequence(sequences, True, -1, "left")
    yield utils.rnn.unpad_sequence(utils.rnn.pad_sequence(sequences), torch.tensor([2, 4, 1]))
    layer = torch.nn.Linear(2, 3)
    yield utils.parameters_to_vector(layer.parameters())
    utils.vector_to_parameters(torch.arange(9.0), layer.parameters())
    yield layer.state_dict()


@for_each_word(
    "expression",
    """
    Conv2d(3,4,1,groups=2) Conv2d(4,3,1,groups=2) Conv2d(1,1,1,groups=0)
    Conv1d(1,1,1,padding='full') Conv1d(1,1,1,2,'same') Conv1d(1,1,1,padding_mode='mirror')
    ConvTranspose1d(1,1,1,padding_mode='reflect') Linear(-1,2) Dropout(1.5) GroupNorm(2,3)
    Embedding(3,2,3) Embedding(3,2,_weight=torch.ones(2,2)) Hardtanh(1,0) Unflatten(0,2)
    MultiheadAttention(5,2) MultiheadAttention(0,1) TransformerEncoderLayer(4,2,activation='tanh')
    BatchNorm2d(3)(torch.ones(2,3)) BatchNorm1d(3)(torch.ones(1,3))
    InstanceNorm1d(3,affine=True)(torch.ones(2,4,5)) Softmax2d()(torch.ones(2))
    MultiheadAttention(4,2)(*[torch.ones(2,3)]*3)
    MultiheadAttention(4,2)(*[torch.ones(2,4)]*3,is_causal=True)
    MultiheadAttention(4,2)(*[torch.ones(2,4)]*3,attn_mask=torch.ones(3,3))
    MultiheadAttention(4,2)(*[torch.ones(2,1,4)]*3,key_padding_mask=torch.ones(2,2))
    Transformer(4,2,1,1,4)(torch.ones(2,1,4),torch.ones(2,3,4))
    utils.remove_weight_norm(nn.Linear(1,1)) utils.weight_norm(nn.utils.weight_norm(nn.Linear(1,1)))
    utils.rnn.pad_sequence([]) init.eye_(torch.ones(2)) init.dirac_(torch.ones(3,1,1),2)
    init.xavier_normal_(torch.ones(2)) init.kaiming_normal_(torch.ones(2,2),mode='fan')
    init.calculate_gain('gelu') init.orthogonal_(torch.ones(2))
    """,
)
@same_as_pytorch
def test_bad_use(torch, expression):
    yield error_of(build, torch, expression)
    torch.manual_seed(0)


@pytest.mark.parametrize("shape", [(3, 4), (9, 5), (6, 3, 2, 3)])
@for_each_word(
    "call",
    """
    uniform_(x,-1,2) normal_(x,1,2) constant_(x,3) ones_(x) zeros_(x) xavier_uniform_(x,2)
    xavier_normal_(x) kaiming_uniform_(x,0.1) kaiming_normal_(x,0,'fan_out','relu') orthogonal_(x,2)
    trunc_normal_(x) trunc_normal_(x,1,2,0,2) trunc_normal_(x,0,1,0.5,3) trunc_normal_(x,0,1,0.55,3)
    trunc_normal_(x,0,1,-1.2,-1) eye_(x.flatten(1)) sparse_(x.flatten(1),0.4)
    dirac_(x.unsqueeze(2),3) kaiming_normal(x) normal_(x,generator=torch.Generator().manual_seed(3))
    calculate_gain('tanh') _calculate_fan_in_and_fan_out(x)
    """,
)
@same_as_pytorch
def test_initialiser(torch, call, shape):
    x = torch.empty(shape, dtype=torch.float64, requires_grad=True)
    yield eval(f"torch.nn.init.{call}", {"torch": torch, "x": x})


def test_layers_use_a_patched_initialiser(monkeypatch):
    monkeypatch.setattr(glasstorch.nn.init, "kaiming_uniform_", lambda x, a: x.data.fill_(7))
    assert glasstorch.nn.Conv1d(1, 1, 2).weight.tolist() == [[[7, 7]]]
