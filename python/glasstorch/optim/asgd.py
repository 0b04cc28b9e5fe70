"""Averaged stochastic gradient descent (Polyak and Juditsky, 1992)."""

from __future__ import annotations

from typing import Any

from glasstorch import _C
from glasstorch._C import Tensor
from glasstorch.optim._builtin import (
    ElementwiseOptimizer,
    State,
    average_into,
    descent_gradient,
    state_number,
)
from glasstorch.optim.optimizer import Group, ParamsT

__all__ = ["ASGD"]


class ASGD(ElementwiseOptimizer):
    """Descends at a falling rate, and from step `t0` keeps the mean of the weights as "ax"."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "lambd": lambd,
            "alpha": alpha,
            "t0": t0,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _new_state(self, group: Group, parameter: Tensor) -> State:
        numbers = {"step": 0, "eta": float(group["lr"]), "mu": 1}
        state = {name: state_number(value) for name, value in numbers.items()}
        return state | {"ax": _C.zeros_like(parameter)}

    @staticmethod
    def _fused_step(
        group: Group, params: list[Tensor], grads: list[Tensor], states: list[State]
    ) -> None:
        _C._asgd_step(
            params,
            grads,
            [state["ax"] for state in states],
            [state["eta"] for state in states],
            [state["mu"] for state in states],
            [state["step"] for state in states],
            float(group["lr"]),
            float(group["lambd"]),
            float(group["alpha"]),
            float(group["t0"]),
            float(group["weight_decay"]),
            bool(group["maximize"]),
        )

    @staticmethod
    def _plain_step(group: Group, weight: Tensor, grad: Tensor, state: State) -> Any:
        slope = descent_gradient(group, weight, grad)
        lr, lambd, count = group["lr"], group["lambd"], state["step"]
        rate = state["eta"].double()
        moved = weight * (1 - lambd * rate) - rate * slope
        average_into(state, "ax", moved, 1 - float(state["mu"]))
        state["eta"] = _C.ones_like(rate) * lr / (1 + lambd * lr * count) ** group["alpha"]
        state["mu"] = state_number(1 / max(1, count - group["t0"]))
        return moved
