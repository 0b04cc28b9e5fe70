"""Activation functions. The formulas and their gradients are in ops/activation.yaml."""

from glasstorch import _C
from glasstorch._tensor import Tensor

__all__ = [
    "celu",
    "celu_",
    "elu",
    "elu_",
    "gelu",
    "glu",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "leaky_relu",
    "leaky_relu_",
    "logsigmoid",
    "mish",
    "prelu",
    "relu",
    "relu6",
    "relu_",
    "rrelu",
    "rrelu_",
    "selu",
    "selu_",
    "sigmoid",
    "silu",
    "softplus",
    "softshrink",
    "softsign",
    "tanh",
    "tanhshrink",
    "threshold",
    "threshold_",
]

celu_ = _C.celu_
elu_ = _C.elu_
gelu = _C.gelu
hardshrink = _C.hardshrink
hardtanh_ = _C.hardtanh_
leaky_relu_ = _C.leaky_relu_
logsigmoid = _C.log_sigmoid
prelu = _C.prelu
relu_ = _C.relu_
selu_ = _C.selu_
softplus = _C.softplus
softshrink = _C.softshrink
threshold_ = _C.threshold_


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """Replaces each negative element with zero."""
    return (_C.relu_ if inplace else _C.relu)(input)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Limits each element to the range from zero to six."""
    return (_C.hardtanh_ if inplace else _C.hardtanh)(input, 0, 6)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """Multiplies each negative element by `negative_slope`."""
    return (_C.leaky_relu_ if inplace else _C.leaky_relu)(input, negative_slope)


def rrelu(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    inplace: bool = False,
) -> Tensor:
    """A `leaky_relu` with a random slope for each element, or the mean slope when not training."""
    return (_C.rrelu_ if inplace else _C.rrelu)(input, lower, upper, training)


def rrelu_(
    input: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False
) -> Tensor:
    """The in-place form of `rrelu`."""
    return rrelu(input, lower, upper, training, inplace=True)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Bends the negative elements exponentially towards `-alpha`."""
    return (_C.elu_ if inplace else _C.elu)(input, alpha)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """The `elu` whose constants keep the mean at zero and the variance at one."""
    return (_C.selu_ if inplace else _C.selu)(input)


def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """The `elu` whose slope is continuous for every `alpha`."""
    return (_C.celu_ if inplace else _C.celu)(input, alpha)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """Weights each element by its sigmoid."""
    return (_C.silu_ if inplace else _C.silu)(input)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """Weights each element by the `tanh` of its softplus."""
    return (_C.mish_ if inplace else _C.mish)(input)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Limits each element to a range."""
    if min_val > max_val:
        raise ValueError(f"hardtanh: min_val {min_val} cannot be greater than max_val {max_val}")
    return (_C.hardtanh_ if inplace else _C.hardtanh)(input, min_val, max_val)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """A straight ramp from zero at -3 to one at 3."""
    return (_C.hardsigmoid_ if inplace else _C.hardsigmoid)(input)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """Weights each element by its hard sigmoid."""
    return (_C.hardswish_ if inplace else _C.hardswish)(input)


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """Replaces each element that is at most `threshold` with `value`."""
    return (_C.threshold_ if inplace else _C.threshold)(input, threshold, value)


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """Weights the first half of a dimension by the sigmoid of the second half."""
    return _C.glu(input, dim)


def sigmoid(input: Tensor) -> Tensor:
    """The logistic function of each element."""
    return input.sigmoid()


def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent of each element."""
    return input.tanh()


def softsign(input: Tensor) -> Tensor:
    """Squashes each element into the range from -1 to 1, more gently than `tanh`."""
    return input / (input.abs() + 1)


def tanhshrink(input: Tensor) -> Tensor:
    """Each element minus its `tanh`."""
    return input - input.tanh()
