"""Schedules that change an optimizer's learning rates as training goes on."""

from glasstorch.optim.lr_scheduler.base import LRScheduler, _LRScheduler
from glasstorch.optim.lr_scheduler.combined import ChainedScheduler, SequentialLR
from glasstorch.optim.lr_scheduler.cyclic import (
    CosineAnnealingLR,
    CosineAnnealingWarmRestarts,
    OneCycleLR,
)
from glasstorch.optim.lr_scheduler.factors import (
    ConstantLR,
    ExponentialLR,
    LambdaLR,
    LinearLR,
    MultiplicativeLR,
    MultiStepLR,
    PolynomialLR,
    StepLR,
)
from glasstorch.optim.lr_scheduler.plateau import ReduceLROnPlateau
from glasstorch.optim.lr_scheduler.triangular import CyclicLR
from glasstorch.optim.optimizer import Optimizer

__all__ = [
    "ChainedScheduler",
    "ConstantLR",
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "MultiplicativeLR",
    "OneCycleLR",
    "Optimizer",
    "PolynomialLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
    "_LRScheduler",
]
