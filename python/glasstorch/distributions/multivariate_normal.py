"""The multivariate normal distribution."""

from __future__ import annotations

from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._matrices import (  # noqa: F401 (libraries import the private ones from here)
    FORMS,
    Gaussian,
    _batch_mahalanobis,
    _batch_mv,
    _precision_to_scale_tril,
    factor_of,
    identity_like,
    log_det_of_factor,
    solve_lower,
)
from glasstorch.distributions._parametric import the_one_given
from glasstorch.distributions.utils import Shape

__all__ = ["MultivariateNormal"]


class MultivariateNormal(Gaussian):
    """A normal vector around `loc`, given its covariance, the inverse or the Cholesky factor."""

    arg_constraints = {"loc": constraints.real_vector, **FORMS}
    _ranks = {"loc": 1, **dict.fromkeys(FORMS, 2)}

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        form, matrix = the_one_given(
            covariance_matrix=covariance_matrix,
            precision_matrix=precision_matrix,
            scale_tril=scale_tril,
        )
        batch_shape = self._keep(loc=loc, **{form: matrix})
        super().__init__(batch_shape, loc.shape[-1:], validate_args=validate_args)
        self._unbroadcasted_scale_tril = factor_of(form, matrix)

    @property
    def variance(self) -> Tensor:
        return self._unbroadcasted_scale_tril.square().sum(-1).expand(self.loc.shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = self._blank(self.loc, sample_shape).normal_()
        return self.loc + _batch_mv(self._unbroadcasted_scale_tril, noise)

    def _half_log_det(self) -> Tensor:
        return log_det_of_factor(self._unbroadcasted_scale_tril)

    def _squared_distance(self, columns: Tensor) -> Tensor:
        return solve_lower(self._unbroadcasted_scale_tril, columns).square().sum((-2, -1))

    def _precision_diagonal(self) -> Tensor:
        factor = self._unbroadcasted_scale_tril
        return solve_lower(factor, identity_like(factor)).square().sum(-2)

    def _mean_squared_distance(self, other: Gaussian) -> Tensor:
        return other._squared_distance(self._unbroadcasted_scale_tril)
