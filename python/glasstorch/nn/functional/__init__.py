"""The layers as plain functions, gathered from one file for each family."""

from glasstorch import _overridable
from glasstorch.nn import _reduction as _Reduction
from glasstorch.nn.functional.activation import *
from glasstorch.nn.functional.attention import *
from glasstorch.nn.functional.convolution import *
from glasstorch.nn.functional.distance import *
from glasstorch.nn.functional.dropout import *
from glasstorch.nn.functional.embedding import *
from glasstorch.nn.functional.fractional_pooling import *
from glasstorch.nn.functional.gumbel import *
from glasstorch.nn.functional.linear import *
from glasstorch.nn.functional.loss import *
from glasstorch.nn.functional.margin_loss import *
from glasstorch.nn.functional.multi_head_attention import *
from glasstorch.nn.functional.normalization import *
from glasstorch.nn.functional.padding import *
from glasstorch.nn.functional.pooling import *
from glasstorch.nn.functional.resampling import *
from glasstorch.nn.functional.softmax import *
from glasstorch.nn.functional.vision import *

_overridable.wrap_module(__name__)

# Programs that adapt one of these functions import what it needs from here.
from glasstorch._tensor import Tensor  # noqa: E402
from glasstorch.nn import grad  # noqa: E402
from glasstorch.overrides import (  # noqa: E402
    handle_torch_function,
    has_torch_function,
    has_torch_function_unary,
    has_torch_function_variadic,
)
