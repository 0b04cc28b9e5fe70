"""RMSprop, written with plain tensor ops."""

from __future__ import annotations

from glasstorch._C import Tensor, zeros_like
from glasstorch.optim._builtin import BuiltinOptimizer, descent_gradient, step_count
from glasstorch.optim.optimizer import Group, ParamsT

__all__ = ["RMSprop"]


class RMSprop(BuiltinOptimizer):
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

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        rate, alpha, momentum = float(group["lr"]), group["alpha"], group["momentum"]
        names = ["square_avg"] + ["momentum_buffer"] * (momentum > 0)
        names += ["grad_avg"] * bool(group["centered"])
        for parameter, grad in zip(params, grads, strict=True):
            state = self.state[parameter]
            if not state:
                state.update(step=step_count(), **{name: zeros_like(parameter) for name in names})
            state["step"].add_(1)
            slope = descent_gradient(group, parameter, grad)
            square = state["square_avg"].mul_(alpha).addcmul_(slope, slope, value=1 - alpha)
            if group["centered"]:
                mean = state["grad_avg"].lerp_(slope, 1 - alpha)
                square = square.addcmul(mean, mean, value=-1)
            spread = square.sqrt().add_(group["eps"])
            if momentum > 0:
                velocity = state["momentum_buffer"].mul_(momentum).addcdiv_(slope, spread)
                parameter.add_(velocity, alpha=-rate)
            else:
                parameter.addcdiv_(slope, spread, value=-rate)
