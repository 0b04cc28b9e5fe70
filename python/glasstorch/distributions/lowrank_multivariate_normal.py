"""The multivariate normal distribution with a covariance of low rank plus a diagonal."""

from __future__ import annotations

from glasstorch import Tensor, linalg
from glasstorch.distributions import constraints
from glasstorch.distributions._matrices import (
    Gaussian,
    _batch_mv,
    identity_like,
    log_det_of_factor,
    solve_lower,
)
from glasstorch.distributions.utils import Shape, lazy_property

__all__ = ["LowRankMultivariateNormal"]


class LowRankMultivariateNormal(Gaussian):
    """A normal vector with covariance W Wᵀ + D, for W `cov_factor` and D diagonal, `cov_diag`.

    By Woodbury's identity, only the small matrix I + Wᵀ inverse(D) W is ever factored.
    """

    arg_constraints = {
        "loc": constraints.real_vector,
        "cov_factor": constraints.independent(constraints.real, 2),
        "cov_diag": constraints.independent(constraints.positive, 1),
    }
    _ranks = {"loc": 1, "cov_factor": 2, "cov_diag": 1}
    cov_factor: Tensor
    cov_diag: Tensor

    def __init__(
        self, loc: Tensor, cov_factor: Tensor, cov_diag: Tensor, validate_args: bool | None = None
    ) -> None:
        shapes = [list(each.shape) for each in (loc, cov_factor, cov_diag)]
        mismatch = ValueError(f"loc, cov_factor and cov_diag have unfitting shapes: {shapes}")
        try:
            batch_shape = self._keep(loc=loc, cov_factor=cov_factor, cov_diag=cov_diag)
        except RuntimeError as error:
            raise mismatch from error
        if not loc.shape[-1] == cov_factor.shape[-2] == cov_diag.shape[-1]:
            raise mismatch
        super().__init__(batch_shape, loc.shape[-1:], validate_args=validate_args)
        # A batch often shares these, so they are used as given.
        self._factor, self._diagonal = cov_factor, cov_diag
        self._scaled = cov_factor.mT / cov_diag.unsqueeze(-2)
        self._small_tril = linalg.cholesky(self._scaled @ cov_factor + identity_like(cov_factor))

    @property
    def variance(self) -> Tensor:
        return (self._factor.square().sum(-1) + self._diagonal).expand(self.loc.shape)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        return self._batched(self._factor @ self._factor.mT + self._diagonal.diag_embed())

    @lazy_property
    def scale_tril(self) -> Tensor:
        # In units of the diagonal no eigenvalue is below 1, so the factoring is safe.
        units = self._diagonal.sqrt().unsqueeze(-1)
        factor = self._factor / units
        return self._batched(units * linalg.cholesky(factor @ factor.mT + identity_like(factor.mT)))

    @lazy_property
    def precision_matrix(self) -> Tensor:
        relief = solve_lower(self._small_tril, self._scaled)
        return self._batched((1 / self._diagonal).diag_embed() - relief.mT @ relief)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        shared = self.loc.new_empty((*shape[:-1], self._factor.shape[-1])).normal_()
        own = self.loc.new_empty(shape).normal_()
        return self.loc + _batch_mv(self._factor, shared) + self._diagonal.sqrt() * own

    def _half_log_det(self) -> Tensor:
        return log_det_of_factor(self._small_tril) + self._diagonal.log().sum(-1) / 2

    def _squared_distance(self, columns: Tensor) -> Tensor:
        relief = solve_lower(self._small_tril, self._scaled @ columns)
        plain = columns.square() / self._diagonal.unsqueeze(-1)
        return plain.sum((-2, -1)) - relief.square().sum((-2, -1))

    def _precision_diagonal(self) -> Tensor:
        return 1 / self._diagonal - solve_lower(self._small_tril, self._scaled).square().sum(-2)

    def _mean_squared_distance(self, other: Gaussian) -> Tensor:
        own = (self._diagonal * other._precision_diagonal()).sum(-1)
        return other._squared_distance(self._factor) + own
