"""Stochastic gradient descent."""

from __future__ import annotations

from typing import Any

from glasstorch import _C
from glasstorch._C import Tensor
from glasstorch.optim._builtin import (
    ElementwiseOptimizer,
    State,
    descent_gradient,
    refuse_scaling,
)
from glasstorch.optim.optimizer import Group, ParamsT

__all__ = ["SGD", "sgd"]


class SGD(ElementwiseOptimizer):
    """Steps against the gradient or, with `momentum`, against a decaying sum of gradients."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float | Tensor = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        if nesterov and not (momentum > 0 and dampening == 0):
            raise ValueError(f"Nesterov needs momentum and no dampening: {momentum=}, {dampening=}")
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
            "maximize": maximize,
            "foreach": foreach,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        if group["momentum"] == 0:
            self._apply(group, params, grads, [{}] * len(params))
            return
        states = [self.state[parameter] for parameter in params]
        for state in states:
            if state.get("momentum_buffer") is None:
                self._start_momentum(group, params, grads, states)
                return
        self._apply(group, params, grads, states)

    @classmethod
    def _start_momentum(
        cls, group: Group, params: list[Tensor], grads: list[Tensor], states: list[State]
    ) -> None:
        """A step in which some of the buffers are yet to take their first value."""
        for parameter, grad, state in zip(params, grads, states, strict=True):
            is_first = state.get("momentum_buffer") is None
            started = {"momentum_buffer": _C.empty_like(grad)} if is_first else state
            cls._apply(group | {"is_first_step": is_first}, [parameter], [grad], [started])
            state.update(started)

    @staticmethod
    def _fused_step(
        group: Group, params: list[Tensor], grads: list[Tensor], states: list[State]
    ) -> None:
        _C._sgd_step(
            params,
            grads,
            [state["momentum_buffer"] for state in states] if group["momentum"] else [],
            float(group["lr"]),
            float(group["momentum"]),
            float(group["dampening"]),
            float(group["weight_decay"]),
            bool(group["nesterov"]),
            bool(group["maximize"]),
            group.get("is_first_step", False),
        )

    @staticmethod
    def _plain_step(group: Group, weight: Tensor, grad: Tensor, state: State) -> Any:
        slope = descent_gradient(group, weight, grad)
        momentum = group["momentum"]
        if momentum == 0:
            return weight - group["lr"] * slope
        if group.get("is_first_step"):
            velocity = slope.detach()  # as in PyTorch, no gradient flows through the first value
        else:
            velocity = momentum * state["momentum_buffer"] + (1 - group["dampening"]) * slope
        state["momentum_buffer"] = velocity
        move = slope + momentum * velocity if group["nesterov"] else velocity
        return weight - group["lr"] * move


def sgd(
    params: list[Tensor],
    d_p_list: list[Tensor],
    momentum_buffer_list: list[Tensor | None],
    has_sparse_grad: bool = False,
    foreach: bool | None = None,
    fused: bool | None = None,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
    *,
    weight_decay: float,
    momentum: float,
    lr: float,
    dampening: float,
    nesterov: bool,
    maximize: bool,
) -> None:
    """One step of SGD, for an optimizer that keeps the buffers itself. It fills those of None."""
    refuse_scaling(grad_scale, found_inf)
    group = {
        "lr": lr,
        "momentum": momentum,
        "dampening": dampening,
        "weight_decay": weight_decay,
        "nesterov": nesterov,
        "maximize": maximize,
        "differentiable": False,
    }
    if momentum == 0:
        SGD._apply(group, params, d_p_list, [{}] * len(params))
        return
    states = [{"momentum_buffer": buffer} for buffer in momentum_buffer_list]
    SGD._start_momentum(group, params, d_p_list, states)
    momentum_buffer_list[:] = [state["momentum_buffer"] for state in states]
