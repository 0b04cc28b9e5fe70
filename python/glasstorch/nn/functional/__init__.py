"""The layers as plain functions, gathered from one file for each family."""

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
