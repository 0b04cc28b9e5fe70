"""Adam for sparse gradients. glasstorch has no sparse tensors, so this can take no step."""

from __future__ import annotations

from glasstorch._C import Tensor
from glasstorch.optim._builtin import BuiltinOptimizer, checked_betas
from glasstorch.optim.optimizer import Group, ParamsT

__all__ = ["SparseAdam"]


class SparseAdam(BuiltinOptimizer):
    """Holds the options and state of PyTorch's SparseAdam, and like it refuses dense gradients."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        defaults = {"lr": lr, "betas": checked_betas(betas), "eps": eps, "maximize": maximize}
        super().__init__(params, defaults)
        if not (lr > 0 and eps > 0):
            raise ValueError(f"lr and eps must be positive, not {lr} and {eps}")
        if any(each.is_complex() for group in self.param_groups for each in group["params"]):
            raise ValueError("SparseAdam does not support complex parameters")

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        raise RuntimeError(
            "SparseAdam does not support dense gradients, and glasstorch has no others; use Adam"
        )
