"""Optimizers, and schedules for their learning rates."""

from glasstorch.optim import lr_scheduler
from glasstorch.optim.adagrad import Adagrad
from glasstorch.optim.adam import Adam
from glasstorch.optim.adamw import AdamW
from glasstorch.optim.optimizer import Optimizer
from glasstorch.optim.rmsprop import RMSprop
from glasstorch.optim.sgd import SGD

__all__ = ["SGD", "Adagrad", "Adam", "AdamW", "Optimizer", "RMSprop", "lr_scheduler"]
