"""Adagrad (Duchi, Hazan and Singer, 2011)."""

from __future__ import annotations

from typing import Any

from glasstorch import _C
from glasstorch._C import Tensor
from glasstorch.optim._builtin import (
    ElementwiseOptimizer,
    State,
    check_not_negative,
    descent_gradient,
    filled_like,
    state_number,
)
from glasstorch.optim.optimizer import Group, ParamsT

__all__ = ["Adagrad"]


class Adagrad(ElementwiseOptimizer):
    """Steps against the gradient, over the root of the sum of all its squares so far."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        check_not_negative(eps=eps)
        defaults = {
            "lr": lr,
            "lr_decay": lr_decay,
            "eps": eps,
            "weight_decay": weight_decay,
            "initial_accumulator_value": initial_accumulator_value,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)
        for group in self.param_groups:
            for parameter in group["params"]:
                self._start(group, parameter)

    def share_memory(self) -> None:
        """Move the sums to shared memory, for several processes to update."""
        for state in self.state.values():
            state["sum"].share_memory_()

    def _new_state(self, group: Group, parameter: Tensor) -> State:
        sums = filled_like(parameter, group["initial_accumulator_value"])
        return {"step": state_number(), "sum": sums}

    @staticmethod
    def _fused_step(
        group: Group, params: list[Tensor], grads: list[Tensor], states: list[State]
    ) -> None:
        _C._adagrad_step(
            params,
            grads,
            [state["sum"] for state in states],
            [state["step"] for state in states],
            float(group["lr"]),
            float(group["lr_decay"]),
            float(group["eps"]),
            float(group["weight_decay"]),
            bool(group["maximize"]),
        )

    @staticmethod
    def _plain_step(group: Group, weight: Tensor, grad: Tensor, state: State) -> Any:
        slope = descent_gradient(group, weight, grad)
        state["sum"] = state["sum"] + slope * slope
        rate = group["lr"] / (1 + (state["step"] - 1) * group["lr_decay"])
        return weight - rate * slope / (state["sum"].sqrt() + group["eps"])
