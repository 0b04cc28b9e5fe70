"""Batches of covariance matrices, held as their Cholesky factors."""

from __future__ import annotations

import math

import glasstorch
from glasstorch import Tensor, linalg
from glasstorch.distributions import constraints
from glasstorch.distributions._parametric import Parametric, validated
from glasstorch.distributions.utils import lazy_property


def _batch_mv(bmat: Tensor, bvec: Tensor) -> Tensor:
    """Each matrix times its vector."""
    return (bvec.unsqueeze(-2) @ bmat.mT).squeeze(-2)


def solve_lower(factor: Tensor, columns: Tensor) -> Tensor:
    """inverse(factor) @ columns. Batch dimensions that `factor` lacks become further columns."""
    extra = max(columns.dim() - factor.dim(), 0)
    front, back = tuple(range(extra)), tuple(range(-extra, 0))
    moved = columns.to(factor.dtype).movedim(front, back)
    solved: Tensor = linalg.solve_triangular(factor, moved.flatten(-extra - 1), upper=False)
    return solved.unflatten(-1, moved.shape[-extra - 1 :]).movedim(back, front)


def _batch_mahalanobis(bL: Tensor, bx: Tensor) -> Tensor:
    """xᵀ inverse(L Lᵀ) x, for each factor L and vector x."""
    return solve_lower(bL, bx.unsqueeze(-1)).square().sum((-2, -1))


def identity_like(matrix: Tensor) -> Tensor:
    """One identity matrix, with as many rows as `matrix` has columns."""
    return glasstorch.eye(matrix.shape[-1], dtype=matrix.dtype, device=matrix.device)


def log_det_of_factor(factor: Tensor) -> Tensor:
    """The log-determinant of a triangular matrix, which is half that of its square."""
    return factor.diagonal(0, -2, -1).log().sum(-1)


def _precision_to_scale_tril(P: Tensor) -> Tensor:
    """The Cholesky factor of inverse(P), without forming that inverse."""
    # Factoring P in reverse order gives P = U Uᵀ with U upper, so the answer is inverse(Uᵀ).
    upper = linalg.cholesky(P.flip(-2, -1)).flip(-2, -1)
    return solve_lower(upper.mT, identity_like(P))


class Covariant(Parametric):
    """A distribution with a covariance matrix, whose three forms are made at their first use."""

    _unbroadcasted_scale_tril: Tensor

    def _batched(self, matrix: Tensor) -> Tensor:
        return matrix.expand((*self.batch_shape, -1, -1))

    @lazy_property
    def scale_tril(self) -> Tensor:
        """The Cholesky factor of the covariance."""
        return self._batched(self._unbroadcasted_scale_tril)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        """The covariance."""
        return self._batched(self._unbroadcasted_scale_tril @ self._unbroadcasted_scale_tril.mT)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        factor = self._unbroadcasted_scale_tril
        inverse = solve_lower(factor, identity_like(factor))
        return self._batched(inverse.mT @ inverse)


FORMS = {
    "covariance_matrix": constraints.positive_definite,
    "precision_matrix": constraints.positive_definite,
    "scale_tril": constraints.lower_cholesky,
}


def factor_of(form: str, matrix: Tensor) -> Tensor:
    """The Cholesky factor of a covariance that is given in one of the `FORMS`."""
    if form == "precision_matrix":
        return _precision_to_scale_tril(matrix)
    return matrix if form == "scale_tril" else linalg.cholesky(matrix)


class Gaussian(Covariant):
    """A multivariate normal distribution. A subclass knows the structure of the covariance."""

    support = constraints.real_vector
    has_rsample = True
    loc: Tensor

    def _half_log_det(self) -> Tensor:
        raise NotImplementedError

    def _squared_distance(self, columns: Tensor) -> Tensor:
        """The sum of xᵀ inverse(covariance) x over the columns x."""
        raise NotImplementedError

    def _precision_diagonal(self) -> Tensor:
        raise NotImplementedError

    def _mean_squared_distance(self, other: Gaussian) -> Tensor:
        """The mean of our draws' squared distance from their centre, as `other` measures it."""
        raise NotImplementedError

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        distance = self._squared_distance((value - self.loc).unsqueeze(-1))
        return -(distance + self.event_shape[0] * math.log(math.tau)) / 2 - self._half_log_det()

    def entropy(self) -> Tensor:
        standard = self.event_shape[0] * (1 + math.log(math.tau)) / 2
        return (standard + self._half_log_det()).expand(self.batch_shape)
