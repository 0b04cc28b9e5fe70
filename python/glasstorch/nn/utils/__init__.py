"""Tools that work on whole modules and their parameters."""

from typing import TYPE_CHECKING

from glasstorch._lazy import lazy_submodules
from glasstorch.nn.utils import parametrizations as parametrizations
from glasstorch.nn.utils import parametrize as parametrize
from glasstorch.nn.utils import rnn as rnn
from glasstorch.nn.utils.clip_grad import *
from glasstorch.nn.utils.convert_parameters import parameters_to_vector as parameters_to_vector
from glasstorch.nn.utils.convert_parameters import vector_to_parameters as vector_to_parameters
from glasstorch.nn.utils.fusion import *
from glasstorch.nn.utils.init import skip_init as skip_init
from glasstorch.nn.utils.memory_format import *
from glasstorch.nn.utils.spectral_norm import remove_spectral_norm as remove_spectral_norm
from glasstorch.nn.utils.spectral_norm import spectral_norm as spectral_norm
from glasstorch.nn.utils.weight_norm import remove_weight_norm as remove_weight_norm
from glasstorch.nn.utils.weight_norm import weight_norm as weight_norm

if not TYPE_CHECKING:
    __getattr__ = lazy_submodules(__name__)
