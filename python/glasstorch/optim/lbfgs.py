"""The limited-memory BFGS method (Liu and Nocedal, 1989).

Its state has PyTorch's names: `old_stps` are the recent moves, `old_dirs` the changes of the
gradient over them, and `ro` the reciprocals of their products. `d` and `t` are the last direction
and distance.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import glasstorch
from glasstorch import _C
from glasstorch._C import Tensor
from glasstorch.optim._builtin import State, as_real, check_not_negative
from glasstorch.optim._line_search import Point, StrongWolfe
from glasstorch.optim.optimizer import Group, Optimizer, ParamsT

__all__ = ["LBFGS"]

_HISTORIES = ("old_dirs", "old_stps", "ro")
_LEAST_CURVATURE = 1e-10


def _largest(vector: Tensor) -> float:
    return float(vector.abs().max())


def _remember(state: State, gradient: Tensor, history_size: int) -> None:
    """Adds the last move to the history, if the objective curved upwards along it."""
    change, move = gradient - state["prev_flat_grad"], state["d"] * state["t"]
    curvature = change.dot(move)
    if curvature > _LEAST_CURVATURE:
        for name, item in zip(_HISTORIES, (change, move, 1 / curvature), strict=True):
            state[name] = [*state[name], item][max(len(state[name]) + 1 - history_size, 0) :]
        state["H_diag"] = curvature / change.dot(change)


def _newton_direction(state: State, gradient: Tensor, history_size: int) -> Tensor:
    """Minus the gradient, times the inverse Hessian that the history implies."""
    history = list(zip(*(state[name] for name in _HISTORIES), strict=True))
    shares = state.setdefault("al", [None] * history_size)
    shares += [None] * (len(history) - len(shares))
    direction = -gradient
    for age, (change, move, reciprocal) in reversed(list(enumerate(history))):
        shares[age] = move.dot(direction) * reciprocal
        direction.addcmul_(change, shares[age], value=-1)
    direction *= state["H_diag"]
    for share, (change, move, reciprocal) in zip(shares, history, strict=False):
        direction.addcmul_(move, share - change.dot(direction) * reciprocal)
    return direction


class LBFGS(Optimizer):
    """Takes Newton steps, with a curvature that it infers from its last `history_size` moves.

    One `step` makes up to `max_iter` moves and about `max_eval` calls of its closure. It stops
    early once the gradient is below `tolerance_grad`, or the move or its gain below
    `tolerance_change`. With `line_search_fn="strong_wolfe"` it searches for each move's length.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        check_not_negative(lr=lr)
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
        }
        super().__init__(params, defaults)
        if len(self.param_groups) != 1:
            raise ValueError("LBFGS moves all parameters as one vector, so it takes only one group")

    @property
    def _params(self) -> list[Tensor]:
        params: list[Tensor] = self.param_groups[0]["params"]
        return params

    def _gather_flat_grad(self) -> Tensor:
        grads = [_C.zeros_like(each) if each.grad is None else each.grad for each in self._params]
        return _C.cat([as_real(grad).reshape(-1) for grad in grads])

    def _add_grad(self, step_size: float, update: Tensor) -> None:
        targets = list(map(as_real, self._params))
        pieces = update.split([target.numel() for target in targets])
        for target, piece in zip(targets, pieces, strict=True):
            target.add_(piece.view(target.shape), alpha=step_size)

    def _evaluate(self, closure: Callable[[], Any]) -> tuple[Any, float, Tensor]:
        """What the closure returns, that as a number, and the gradient."""
        with glasstorch.enable_grad():
            loss = closure()
        self.state[self._params[0]]["func_evals"] += 1
        number = float(loss.detach() if isinstance(loss, Tensor) else loss)
        return loss, number, self._gather_flat_grad()

    def _search(self, closure: Callable[[], Any], state: State, start: Point, budget: int) -> Point:
        origins, direction = [each.clone() for each in self._params], state["d"]

        def evaluate(distance: float) -> Point:
            self._add_grad(distance, direction)
            try:
                _, loss, gradient = self._evaluate(closure)
            finally:
                for parameter, origin in zip(self._params, origins, strict=True):
                    parameter.copy_(origin)
            return Point(distance, loss, float(gradient.dot(direction)), gradient)

        return StrongWolfe(evaluate, start, budget).run(state["t"], _largest(direction))

    def _aim(self, group: Group, state: State, loss: float, gradient: Tensor) -> None:
        """Chooses the next direction, and a first guess of the distance."""
        state["n_iter"] += 1
        distance = float(group["lr"])
        if state["n_iter"] == 1:
            distance *= min(1.0, 1 / float(gradient.abs().sum()))
            state.update(d=-gradient, t=distance, old_dirs=[], old_stps=[], ro=[], H_diag=1)
        else:
            _remember(state, gradient, group["history_size"])
            state.update(d=_newton_direction(state, gradient, group["history_size"]), t=distance)
        state.update(prev_flat_grad=gradient, prev_loss=loss)

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """Minimize for a while, and return the first loss.

        `closure` clears the gradients, computes the loss and its gradients, and returns the loss.
        """
        (group,) = self.param_groups
        if group["line_search_fn"] not in (None, "strong_wolfe"):
            raise RuntimeError(f"line_search_fn is 'strong_wolfe', not {group['line_search_fn']!r}")
        state = self.state[self._params[0]]
        state.setdefault("n_iter", 0)
        last_call = state.setdefault("func_evals", 0) + group["max_eval"]
        least_change = group["tolerance_change"]
        with glasstorch.no_grad():
            first_loss, loss, gradient = self._evaluate(closure)
            for moves_left in reversed(range(group["max_iter"])):
                if _largest(gradient) <= group["tolerance_grad"]:
                    break
                self._aim(group, state, loss, gradient)
                start = Point(0.0, loss, float(gradient.dot(state["d"])), gradient)
                if start.slope > -least_change:
                    break
                if group["line_search_fn"]:
                    budget = last_call - state["func_evals"]
                    state["t"], loss, _, gradient = self._search(closure, state, start, budget)
                self._add_grad(state["t"], state["d"])
                if moves_left and not group["line_search_fn"]:
                    _, loss, gradient = self._evaluate(closure)
                has_stalled = _largest(state["d"]) * abs(state["t"]) <= least_change
                has_stalled |= abs(loss - start.loss) < least_change
                if has_stalled or state["func_evals"] >= last_call:
                    break
        return first_loss
