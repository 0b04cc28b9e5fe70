"""Resilient backpropagation (Riedmiller and Braun, 1993)."""

from __future__ import annotations

from typing import Any

from glasstorch import _C
from glasstorch._C import Tensor
from glasstorch.optim._builtin import (
    ElementwiseOptimizer,
    State,
    descent_gradient,
    filled_like,
    zero_state,
)
from glasstorch.optim.optimizer import Group, ParamsT

__all__ = ["Rprop"]


class Rprop(ElementwiseOptimizer):
    """Follows only the gradient's sign, with a step size for each weight that starts at `lr`.

    A size grows by `etas[1]` while the sign stays, shrinks by `etas[0]` when it turns, and keeps
    within `step_sizes`.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"Invalid etas: {etas} are not a factor below 1 and a factor above")
        defaults = {
            "lr": lr,
            "etas": etas,
            "step_sizes": step_sizes,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _new_state(self, group: Group, parameter: Tensor) -> State:
        sizes = filled_like(
            parameter if parameter.grad is None else parameter.grad, float(group["lr"])
        )
        return zero_state(parameter, "prev") | {"step_size": sizes}

    @staticmethod
    def _fused_step(
        group: Group, params: list[Tensor], grads: list[Tensor], states: list[State]
    ) -> None:
        (shrink, grow), (least, largest) = group["etas"], group["step_sizes"]
        _C._rprop_step(
            params,
            grads,
            [state["prev"] for state in states],
            [state["step_size"] for state in states],
            [state["step"] for state in states],
            float(shrink),
            float(grow),
            float(least),
            float(largest),
            bool(group["maximize"]),
        )

    @staticmethod
    def _plain_step(group: Group, weight: Tensor, grad: Tensor, state: State) -> Any:
        slope = descent_gradient(group, weight, grad)
        shrink, grow = group["etas"]
        agreement, size = slope * state["prev"], state["step_size"]
        size = _C.where(agreement > 0, size * grow, _C.where(agreement < 0, size * shrink, size))
        state["step_size"] = size.clamp(*group["step_sizes"])
        state["prev"] = slope.masked_fill(agreement < 0, 0)
        return weight - state["prev"].sign() * state["step_size"]
