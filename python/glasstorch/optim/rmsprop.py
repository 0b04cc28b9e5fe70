"""RMSprop (Tieleman and Hinton, 2012)."""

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

__all__ = ["RMSprop"]


class RMSprop(ElementwiseOptimizer):
    """Steps against the gradient, over the root of its running mean square or its variance."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        check_not_negative(eps=eps, alpha=alpha)
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "alpha": alpha,
            "eps": eps,
            "centered": centered,
            "weight_decay": weight_decay,
            "capturable": capturable,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _new_state(self, group: Group, parameter: Tensor) -> State:
        names = ["momentum_buffer"] * bool(group["momentum"] > 0) + ["grad_avg"] * bool(
            group["centered"]
        )
        return zero_state(parameter, "square_avg", *names)

    @staticmethod
    def _fused_step(
        group: Group, params: list[Tensor], grads: list[Tensor], states: list[State]
    ) -> None:
        _C._rmsprop_step(
            params,
            grads,
            [state["square_avg"] for state in states],
            [state["grad_avg"] for state in states] if group["centered"] else [],
            [state["momentum_buffer"] for state in states] if group["momentum"] > 0 else [],
            [state["step"] for state in states],
            float(group["lr"]),
            float(group["alpha"]),
            float(group["eps"]),
            float(group["momentum"]),
            float(group["weight_decay"]),
            bool(group["maximize"]),
        )

    @staticmethod
    def _plain_step(group: Group, weight: Tensor, grad: Tensor, state: State) -> Any:
        slope = descent_gradient(group, weight, grad)
        square = average_into(state, "square_avg", slope * slope, group["alpha"])
        if group["centered"]:
            square = square - average_into(state, "grad_avg", slope, group["alpha"]).square()
        move = slope / (square.sqrt() + group["eps"])
        if group["momentum"] > 0:
            move = state["momentum_buffer"] = group["momentum"] * state["momentum_buffer"] + move
        return weight - group["lr"] * move
