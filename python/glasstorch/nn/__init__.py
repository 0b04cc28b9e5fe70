"""Neural networks: `Module`, the layers, and their functional forms."""

from typing import TYPE_CHECKING

from glasstorch._lazy import lazy_submodules
from glasstorch.nn import functional as functional
from glasstorch.nn import grad as grad
from glasstorch.nn import init as init
from glasstorch.nn import parallel as parallel
from glasstorch.nn import utils as utils
from glasstorch.nn.modules import *
from glasstorch.nn.parallel import DataParallel as DataParallel
from glasstorch.nn.parameter import Buffer as Buffer
from glasstorch.nn.parameter import Parameter as Parameter
from glasstorch.nn.parameter import UninitializedBuffer as UninitializedBuffer
from glasstorch.nn.parameter import UninitializedParameter as UninitializedParameter

if not TYPE_CHECKING:
    __getattr__ = lazy_submodules(__name__)
