"""Optimizers, schedules for their learning rates, and averages of weights."""

from glasstorch.optim import lr_scheduler, swa_utils
from glasstorch.optim._adafactor import Adafactor
from glasstorch.optim._muon import Muon
from glasstorch.optim._stateless import swap_in_optimizer_params_and_state
from glasstorch.optim.adadelta import Adadelta
from glasstorch.optim.adagrad import Adagrad
from glasstorch.optim.adam import Adam
from glasstorch.optim.adamax import Adamax
from glasstorch.optim.adamw import AdamW
from glasstorch.optim.asgd import ASGD
from glasstorch.optim.lbfgs import LBFGS
from glasstorch.optim.nadam import NAdam
from glasstorch.optim.optimizer import Optimizer
from glasstorch.optim.radam import RAdam
from glasstorch.optim.rmsprop import RMSprop
from glasstorch.optim.rprop import Rprop
from glasstorch.optim.sgd import SGD
from glasstorch.optim.sparse_adam import SparseAdam

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adafactor",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Muon",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSprop",
    "Rprop",
    "SparseAdam",
    "lr_scheduler",
    "swa_utils",
    "swap_in_optimizer_params_and_state",
]
