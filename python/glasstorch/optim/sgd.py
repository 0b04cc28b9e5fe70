"""Stochastic gradient descent. Its arithmetic is in src/cpu/vectorized/optimizer.cpp."""

from __future__ import annotations

from glasstorch import _C
from glasstorch._C import Tensor
from glasstorch.optim._builtin import BuiltinOptimizer
from glasstorch.optim.optimizer import Group, ParamsT

__all__ = ["SGD"]


def _step(
    group: Group, params: list[Tensor], grads: list[Tensor], buffers: list[Tensor], is_first: bool
) -> None:
    _C._sgd_step(
        params,
        grads,
        buffers,
        float(group["lr"]),
        float(group["momentum"]),
        float(group["dampening"]),
        float(group["weight_decay"]),
        bool(group["nesterov"]),
        bool(group["maximize"]),
        is_first,
    )


class SGD(BuiltinOptimizer):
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
            _step(group, params, grads, [], False)
            return
        state = self.state
        buffers = [state[parameter].get("momentum_buffer") for parameter in params]
        for buffer in buffers:
            if buffer is None:
                break
        else:
            _step(group, params, grads, buffers, False)
            return
        for parameter, grad, buffer in zip(params, grads, buffers, strict=True):
            started = _C.empty_like(grad) if buffer is None else buffer
            _step(group, [parameter], [grad], [started], buffer is None)
            state[parameter]["momentum_buffer"] = started
