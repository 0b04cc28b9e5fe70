"""Adam (Kingma and Ba, 2015). Its arithmetic is in src/cpu/vectorized/optimizer.cpp."""

from __future__ import annotations

from glasstorch import _C
from glasstorch._C import Tensor
from glasstorch.optim._builtin import BuiltinOptimizer, step_count
from glasstorch.optim.optimizer import Group, ParamsT

__all__ = ["Adam"]


class Adam(BuiltinOptimizer):
    """Steps against a running mean of the gradient, over the root of its running mean square."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError(f"Invalid betas: {betas} are not two numbers in [0, 1)")
        defaults = {
            "lr": lr,
            "betas": tuple(betas),
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
            "fused": fused,
            "decoupled_weight_decay": decoupled_weight_decay,
        }
        super().__init__(params, defaults)

    def _start(self, parameter: Tensor, amsgrad: bool) -> dict[str, Tensor]:
        state: dict[str, Tensor] = self.state[parameter]
        state["step"] = step_count()
        for name in ["exp_avg", "exp_avg_sq"] + ["max_exp_avg_sq"] * amsgrad:
            state[name] = _C.zeros_like(parameter)
        return state

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        amsgrad = bool(group["amsgrad"])
        known = self.state
        states = [known[parameter] or self._start(parameter, amsgrad) for parameter in params]
        beta1, beta2 = group["betas"]
        _C._adam_step(
            params,
            grads,
            [state["exp_avg"] for state in states],
            [state["exp_avg_sq"] for state in states],
            [state["max_exp_avg_sq"] for state in states] if amsgrad else [],
            [state["step"] for state in states],
            float(group["lr"]),
            float(beta1),
            float(beta2),
            float(group["eps"]),
            float(group["weight_decay"]),
            bool(group["decoupled_weight_decay"]),
            bool(group["maximize"]),
        )
