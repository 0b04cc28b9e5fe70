"""The older spellings of linear algebra that are not ops, and the randomised low-rank SVD."""

from collections.abc import Sequence
from typing import Any

from glasstorch import _C
from glasstorch._tensor import Tensor

__all__ = ["chain_matmul", "lu", "pca_lowrank", "svd_lowrank"]


def chain_matmul(*matrices: Tensor, out: Tensor | None = None) -> Tensor:
    """The older spelling of `linalg.multi_dot`, for one or more matrices and no vectors."""
    if not matrices or any(matrix.dim() != 2 for matrix in matrices):
        shapes = [list(matrix.shape) for matrix in matrices]
        raise RuntimeError(f"chain_matmul: expected one or more matrices, but got shapes {shapes}")
    target: dict[str, Any] = {} if out is None else {"out": out}
    if len(matrices) == 1:
        return _C.cat(matrices, **target)  # a copy
    return _C.linalg_multi_dot(matrices, **target)


def lu(
    A: Tensor, pivot: bool = True, get_infos: bool = False, out: Sequence[Tensor] | None = None
) -> tuple[Tensor, ...]:
    """The older spelling of `linalg.lu_factor_ex`, which gives `info` only if `get_infos`."""
    count = 3 if get_infos else 2
    if out is None:
        return tuple(_C.linalg_lu_factor_ex(A, pivot=pivot))[:count]
    if len(out) != count:
        raise TypeError(f"lu: out= needs {count} tensors, but has {len(out)}")
    targets = out if get_infos else (*out, out[1].new_empty(0))
    return tuple(_C.linalg_lu_factor_ex(A, pivot=pivot, out=targets))[:count]


def svd_lowrank(
    A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Estimate the `q` leading singular values and vectors of `A - M`, as `(U, S, V)`.

    The images of random vectors nearly span the leading singular vectors, and more nearly after
    each of `niter` round trips through the matrix. The SVD within that span is small and exact.
    """
    matrix = A if M is None else A - M
    is_wide = matrix.size(-2) < matrix.size(-1)
    tall = matrix.mH if is_wide else matrix
    shape = tall.size(-1), 6 if q is None else q
    basis = _C.linalg_qr(tall @ _C.randn(shape, dtype=tall.dtype, device=tall.device))[0]
    for step in (tall.mH, tall) * (2 if niter is None else niter):
        basis = _C.linalg_qr(step @ basis)[0]
    within, values, short = _C.svd(basis.mH @ tall)
    return (short, values, basis @ within) if is_wide else (basis @ within, values, short)


def pca_lowrank(
    A: Tensor, q: int | None = None, center: bool = True, niter: int = 2
) -> tuple[Tensor, Tensor, Tensor]:
    """Estimate `q` principal components of the rows of `A`, as `(U, S, V)`. V holds the axes."""
    most = min(A.size(-2), A.size(-1))
    if q is not None and not 0 <= q <= most:
        raise ValueError(f"pca_lowrank: q must be from 0 to {most}, but is {q}")
    if niter < 0:
        raise ValueError(f"pca_lowrank: niter must not be negative, but is {niter}")
    mean = A.mean(-2, keepdim=True) if center else None
    return svd_lowrank(A, min(6, most) if q is None else q, niter, mean)


setattr(Tensor, "lu", lu)  # noqa: B010 (mypy refuses a plain assignment)
