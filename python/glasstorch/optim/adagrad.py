"""Adagrad (Duchi, Hazan and Singer, 2011), written with plain tensor ops."""

from __future__ import annotations

from glasstorch._C import Tensor, full_like
from glasstorch.optim._builtin import BuiltinOptimizer, descent_gradient, step_count
from glasstorch.optim.optimizer import Group, ParamsT

__all__ = ["Adagrad"]


class Adagrad(BuiltinOptimizer):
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

    def _start(self, group: Group, parameter: Tensor) -> dict[str, Tensor]:
        state: dict[str, Tensor] = self.state[parameter]
        state.update(
            step=step_count(), sum=full_like(parameter, group["initial_accumulator_value"])
        )
        return state

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        for parameter, grad in zip(params, grads, strict=True):
            state = self.state[parameter] or self._start(group, parameter)
            rate = float(group["lr"]) / (1 + float(state["step"]) * group["lr_decay"])
            state["step"].add_(1)
            slope = descent_gradient(group, parameter, grad)
            spread = state["sum"].addcmul_(slope, slope).sqrt().add_(group["eps"])
            parameter.addcdiv_(slope, spread, value=-rate)
