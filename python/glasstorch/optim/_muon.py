"""Muon (Jordan and others, 2024): momentum, orthogonalized by the Newton-Schulz iteration."""

from __future__ import annotations

import math

from glasstorch import _C
from glasstorch._C import Tensor
from glasstorch.optim._builtin import BuiltinOptimizer, refuse_complex
from glasstorch.optim.optimizer import Group, ParamsT

__all__ = ["Muon"]

_ADJUSTMENTS = (None, "original", "match_rms_adamw")
_MOST_ITERATIONS = 99


def _orthogonalized(matrix: Tensor, group: Group) -> Tensor:
    """Drives the singular values towards 1, by an odd polynomial. bfloat16 is precise enough."""
    if matrix.size(0) > matrix.size(1):  # the Gram matrix should be the smaller one
        return _orthogonalized(matrix.t(), group).t()
    linear, cubic, quintic = group["ns_coefficients"]
    matrix = matrix.bfloat16()
    matrix = matrix / matrix.norm().clamp_min(group["eps"])
    for _ in range(group["ns_steps"]):
        gram = matrix @ matrix.t()
        higher = gram.addmm(gram, gram, beta=cubic, alpha=quintic)
        matrix = matrix.addmm(higher, matrix, beta=linear)
    return matrix


def _rate_factor(adjustment: str | None, rows: int, columns: int) -> float:
    if adjustment == "match_rms_adamw":
        return 0.2 * math.sqrt(max(rows, columns))
    return math.sqrt(max(1, rows / max(columns, 1)))


class Muon(BuiltinOptimizer):
    """Moves each matrix along the nearest orthogonal one to its momentum.

    It is meant for hidden layers: give all other parameters to another optimizer. The rate grows
    for tall matrices, or with `adjust_lr_fn="match_rms_adamw"` so that AdamW's rates can be reused.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.775, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: str | None = None,
    ) -> None:
        if adjust_lr_fn not in _ADJUSTMENTS:
            raise ValueError(f"adjust_lr_fn must be one of {_ADJUSTMENTS}, not {adjust_lr_fn!r}")
        defaults = {
            "lr": lr,
            "weight_decay": weight_decay,
            "momentum": momentum,
            "nesterov": nesterov,
            "ns_coefficients": ns_coefficients,
            "eps": eps,
            "ns_steps": ns_steps,
            "adjust_lr_fn": adjust_lr_fn,
        }
        super().__init__(params, defaults)

    def _check_new_parameters(self, parameters: list[Tensor], named: bool) -> None:
        super()._check_new_parameters(parameters, named)
        for parameter in parameters:
            if parameter.dim() != 2:
                raise ValueError(f"Muon takes only matrices, not shape {list(parameter.shape)}")

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        refuse_complex(self, params)
        if group["ns_steps"] > _MOST_ITERATIONS or len(group["ns_coefficients"]) != 3:
            raise ValueError(f"Muon takes three ns_coefficients and up to {_MOST_ITERATIONS} steps")
        lr, momentum = float(group["lr"]), group["momentum"]
        for parameter, grad in zip(params, grads, strict=True):
            state = self.state[parameter]
            if "momentum_buffer" not in state:
                state["momentum_buffer"] = _C.zeros_like(grad)
            mean = state["momentum_buffer"].lerp_(grad, 1 - momentum)
            move = _orthogonalized(grad.lerp(mean, momentum) if group["nesterov"] else mean, group)
            rate = lr * _rate_factor(group["adjust_lr_fn"], *parameter.shape)
            parameter.mul_(1 - lr * group["weight_decay"]).add_(move, alpha=-rate)
