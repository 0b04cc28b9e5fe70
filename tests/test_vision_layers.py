"""The layers that resize, rearrange and pool images, beside PyTorch's."""

import pickle

import pytest

from both import same_as_pytorch

IMAGES = (2, 4, 6, 7)
LAYERS = [
    ("Upsample(5)", (2, 3, 4)),
    ("Upsample(scale_factor=(2,1.5),mode='bicubic',recompute_scale_factor=True)", IMAGES),
    ("UpsamplingNearest2d(scale_factor=2)", IMAGES),
    ("UpsamplingBilinear2d((3,9))", IMAGES),
    ("Unfold(2,2,1,3)", IMAGES),
    ("Fold((4,5),2,padding=1,stride=2)", (2, 8, 9)),
    ("ChannelShuffle(2)", IMAGES),
    ("LPPool1d(2,3)", (2, 3, 7)),
    ("LPPool2d(3,(2,3),2,True)", IMAGES),
    ("LPPool3d(1.5,2,1)", IMAGES),
    ("FractionalMaxPool2d(2,(4,3))", IMAGES),
    ("FractionalMaxPool3d(2,output_ratio=0.5)", IMAGES),
    ("LocalResponseNorm(2,0.5)", IMAGES),
]


@pytest.mark.parametrize(("expression", "shape"), LAYERS)
@same_as_pytorch
def test_layer(torch, expression, shape):
    layer = pickle.loads(pickle.dumps(eval(expression, vars(torch.nn).copy())))
    x = torch.rand(shape, dtype=torch.float64, requires_grad=True)
    y = layer(x)
    yield repr(layer), y, torch.autograd.grad(y.square().sum(), x)


@pytest.mark.parametrize("size", [1, 2, 3, 4])
@same_as_pytorch
def test_cross_map_response_norm(torch, size):
    layer = torch.nn.CrossMapLRN2d(size, 0.5)
    yield repr(layer), layer(torch.rand(2, 6, 3, 2, dtype=torch.float64))


@pytest.mark.parametrize("spatial", [1, 2, 3])
@same_as_pytorch
def test_unpooling_undoes_pooling(torch, spatial):
    x = torch.rand((2, 3, 5, 4, 6)[: 2 + spatial])
    pooled = getattr(torch.nn, f"MaxPool{spatial}d")(2, return_indices=True)(x)
    unpool = getattr(torch.nn, f"MaxUnpool{spatial}d")(2)
    yield repr(unpool), unpool(*pooled), unpool(*pooled, output_size=x.shape)


@pytest.mark.parametrize("name", ["upsample", "upsample_nearest", "upsample_bilinear"])
@same_as_pytorch
def test_old_names_of_interpolate(torch, name):
    with pytest.warns(UserWarning, match="deprecated"):
        resized = getattr(torch.nn.functional, name)(torch.rand(1, 2, 3, 4), scale_factor=2)
    yield resized


@same_as_pytorch
def test_circular_padding_checks_the_rank(torch):
    with pytest.raises(ValueError, match="3D or 4D"):
        torch.nn.CircularPad2d(1)(torch.ones(2, 2))
    yield torch.nn.CircularPad2d(1)(torch.rand(1, 2, 2))
