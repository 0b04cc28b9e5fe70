"""Single steps as functions, for optimizers that keep their own state."""

from glasstorch.optim.adam import adam
from glasstorch.optim.adamw import adamw
from glasstorch.optim.sgd import sgd

__all__ = ["adam", "adamw", "sgd"]
