"""Every layer, gathered from one file for each family."""

from typing import TYPE_CHECKING

from glasstorch.nn.modules.activation import *
from glasstorch.nn.modules.adaptive import *
from glasstorch.nn.modules.attention import *
from glasstorch.nn.modules.batchnorm import *
from glasstorch.nn.modules.channelshuffle import *
from glasstorch.nn.modules.container import *
from glasstorch.nn.modules.conv import *
from glasstorch.nn.modules.distance import *
from glasstorch.nn.modules.dropout import *
from glasstorch.nn.modules.flatten import *
from glasstorch.nn.modules.fold import *
from glasstorch.nn.modules.instancenorm import *
from glasstorch.nn.modules.lazy_layers import *
from glasstorch.nn.modules.linear import *
from glasstorch.nn.modules.loss import *
from glasstorch.nn.modules.margin_loss import *
from glasstorch.nn.modules.module import Module as Module
from glasstorch.nn.modules.normalization import *
from glasstorch.nn.modules.padding import *
from glasstorch.nn.modules.pixelshuffle import *
from glasstorch.nn.modules.pooling import *
from glasstorch.nn.modules.rnn import *
from glasstorch.nn.modules.sparse import *
from glasstorch.nn.modules.transformer import *
from glasstorch.nn.modules.upsampling import *

if not TYPE_CHECKING:
    # Only the classes: the file `utils` here must not take the place of `nn.utils`.
    __all__ = [name for name, value in list(globals().items()) if isinstance(value, type)]
