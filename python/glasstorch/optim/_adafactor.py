"""Adafactor (Shazeer and Stern, 2018)."""

from __future__ import annotations

import math

from glasstorch import _C, finfo
from glasstorch._C import Tensor
from glasstorch.optim._builtin import (
    BuiltinOptimizer,
    State,
    check_not_negative,
    refuse_complex,
    state_number,
)
from glasstorch.optim.optimizer import Group, ParamsT

__all__ = ["Adafactor"]


def _root_mean_square(tensor: Tensor) -> float:
    return float(_C._total_norm([tensor])) / math.sqrt(max(tensor.numel(), 1))


def _new_state(parameter: Tensor) -> State:
    if parameter.dim() < 2:
        return {"step": state_number(), "variance": _C.zeros_like(parameter)}
    *batch, rows, columns = parameter.shape
    return {
        "step": state_number(),
        "row_var": parameter.new_zeros(*batch, rows, 1),
        "col_var": parameter.new_zeros(*batch, 1, columns),
    }


def _mean_squares(state: State, grad: Tensor, new_share: float, least: float) -> Tensor:
    """Takes in a gradient, and returns a fresh estimate of each element's mean square."""
    squares = grad * grad
    if grad.dim() < 2:
        whole: Tensor = state["variance"].lerp_(squares, new_share)
        return whole.clone()
    rows = state["row_var"].lerp_(squares.mean(-1, keepdim=True), new_share)
    columns = state["col_var"].lerp_(squares.mean(-2, keepdim=True), new_share)
    return _C.mul(rows / rows.mean(-2, keepdim=True).clamp_min(least), columns, out=squares)


class Adafactor(BuiltinOptimizer):
    """Like RMSprop, but keeps for a matrix only the mean squares of its rows and of its columns.

    A step is a share of the parameter's own size, or of `eps[1]` if that is larger. The share is at
    most `lr`, times `d`. `eps[0]` keeps the divisions finite, and defaults to the dtype's epsilon.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        beta2_decay: float = -0.8,
        eps: tuple[float | None, float] = (None, 1e-3),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        check_not_negative(epsilon1=eps[0] or 0, epsilon2=eps[1])
        if not beta2_decay <= 0:
            raise ValueError(f"Invalid beta2_decay: {beta2_decay} is not zero or less")
        if not d >= 1:
            raise ValueError(f"Invalid clipping threshold d: {d} is not 1 or more")
        defaults = {
            "lr": lr,
            "beta2_decay": beta2_decay,
            "eps": eps,
            "d": d,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
        }
        super().__init__(params, defaults)

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        refuse_complex(self, params)
        lr, (given_least, least_size) = float(group["lr"]), group["eps"]
        for parameter, grad in zip(params, grads, strict=True):
            state = self.state[parameter]
            if not state:
                state.update(_new_state(parameter))
            count = float(state["step"].add_(1))
            least = finfo(parameter.dtype).eps if given_least is None else given_least
            squares = _mean_squares(state, grad, count ** group["beta2_decay"], least)
            move = squares.clamp_min_(least * least).rsqrt_().mul_(grad)
            size = max(least_size, _root_mean_square(parameter)) * min(lr, count**-0.5)
            size /= max(1.0, _root_mean_square(move) / group["d"])
            if group["weight_decay"]:
                parameter.mul_(1 - lr * group["weight_decay"])
            parameter.add_(move, alpha=size if group["maximize"] else -size)
