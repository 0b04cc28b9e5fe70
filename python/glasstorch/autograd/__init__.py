"""Automatic differentiation."""

from typing import TYPE_CHECKING

from glasstorch._lazy import lazy_submodules
from glasstorch.autograd import function, functional, graph
from glasstorch.autograd.anomaly_mode import detect_anomaly, set_detect_anomaly
from glasstorch.autograd.function import Function
from glasstorch.autograd.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from glasstorch.autograd.gradcheck import gradcheck, gradgradcheck
from glasstorch.autograd.passes import backward, grad
from glasstorch.autograd.variable import Variable, variable

if not TYPE_CHECKING:
    __getattr__ = lazy_submodules(__name__)
