"""Every layer, gathered from one file for each family."""

import sys
from typing import TYPE_CHECKING

from glasstorch.nn.modules import lazy_layers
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
    # Programs look for each lazy layer in the file of its ordinary form.
    for _name in lazy_layers.__all__:
        _layer = getattr(lazy_layers, _name)
        setattr(sys.modules[_layer.cls_to_become.__module__], _name, _layer)
    del _name, _layer

    # Only the classes: the file `utils` here must not take the place of `nn.utils`.
    __all__ = [name for name, value in list(globals().items()) if isinstance(value, type)]
