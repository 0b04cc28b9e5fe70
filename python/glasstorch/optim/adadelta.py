"""Adadelta (Zeiler, 2012)."""

from __future__ import annotations

from typing import Any

from glasstorch import _C
from glasstorch._C import Tensor
from glasstorch.optim._builtin import (
    ElementwiseOptimizer,
    State,
    average_into,
    check_not_negative,
    descent_gradient,
    zero_state,
)
from glasstorch.optim.optimizer import Group, ParamsT

__all__ = ["Adadelta"]


class Adadelta(ElementwiseOptimizer):
    """Scales the gradient by the size of the recent steps, over that of the recent gradients."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        check_not_negative(eps=eps)
        if not 0 <= rho <= 1:
            raise ValueError(f"Invalid rho: {rho} is not between 0 and 1")
        defaults = {
            "lr": lr,
            "rho": rho,
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
            "capturable": capturable,
            "foreach": foreach,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _new_state(self, group: Group, parameter: Tensor) -> State:
        return zero_state(parameter, "square_avg", "acc_delta")

    @staticmethod
    def _fused_step(
        group: Group, params: list[Tensor], grads: list[Tensor], states: list[State]
    ) -> None:
        _C._adadelta_step(
            params,
            grads,
            [state["square_avg"] for state in states],
            [state["acc_delta"] for state in states],
            [state["step"] for state in states],
            float(group["lr"]),
            float(group["rho"]),
            float(group["eps"]),
            float(group["weight_decay"]),
            bool(group["maximize"]),
        )

    @staticmethod
    def _plain_step(group: Group, weight: Tensor, grad: Tensor, state: State) -> Any:
        slope = descent_gradient(group, weight, grad)
        square = average_into(state, "square_avg", slope * slope, group["rho"])
        move = slope * ((state["acc_delta"] + group["eps"]) / (square + group["eps"])).sqrt()
        average_into(state, "acc_delta", move * move, group["rho"])
        return weight - group["lr"] * move
