"""Nested containers as trees: take their leaves out, change them, and put them back."""

from glasstorch.utils._pytree.mapping import *
from glasstorch.utils._pytree.nodes import *
from glasstorch.utils._pytree.structure import *
