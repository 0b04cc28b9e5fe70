"""The Wishart distribution."""

from __future__ import annotations

import math
import warnings
from typing import Any

import glasstorch
from glasstorch import Tensor, linalg
from glasstorch._C import _standard_gamma
from glasstorch.distributions import constraints
from glasstorch.distributions._matrices import FORMS, Covariant, factor_of, log_det_of_factor
from glasstorch.distributions._parametric import the_one_given, validated
from glasstorch.distributions.exp_family import ExponentialFamily
from glasstorch.distributions.utils import Shape, vec_to_tril_matrix

__all__ = ["Wishart"]


class Wishart(Covariant, ExponentialFamily):
    """The sum of the outer products of `df` centred normal vectors with the given covariance."""

    support = constraints.positive_definite
    has_rsample = True
    _mean_carrier_measure = 0
    _ranks = dict.fromkeys(FORMS, 2)
    df: Tensor

    def __init__(
        self,
        df: Tensor | float,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        forms = {
            "covariance_matrix": covariance_matrix,
            "precision_matrix": precision_matrix,
            "scale_tril": scale_tril,
        }
        form, matrix = the_one_given(AssertionError, **forms)
        batch_shape = self._keep(**{form: matrix}, df=df)
        size = matrix.shape[-1]
        if (self.df <= size - 1).any():
            raise ValueError(f"df must be above {size - 1} for matrices of size {size}, not {df}")
        if (self.df < size).any():
            warnings.warn(f"with df below {size}, many samples will be singular", stacklevel=2)
        super().__init__(batch_shape, matrix.shape[-2:], validate_args=validate_args)
        self._unbroadcasted_scale_tril = factor_of(form, matrix)

    @property
    def arg_constraints(self) -> Any:
        return {**FORMS, "df": constraints.greater_than(self.event_shape[-1] - 1)}

    @property
    def mean(self) -> Tensor:
        return self.df[..., None, None] * self.covariance_matrix

    @property
    def mode(self) -> Tensor:
        excess = self.df - self.event_shape[-1] - 1
        return excess.masked_fill(excess <= 0, math.nan)[..., None, None] * self.covariance_matrix

    @property
    def variance(self) -> Tensor:
        covariance = self.covariance_matrix
        variances = covariance.diagonal(0, -2, -1).unsqueeze(-1)
        return self.df[..., None, None] * (covariance.square() + variances * variances.mT)

    def _halves(self, df: Tensor) -> Tensor:
        """Half the degrees of freedom that are left to each row."""
        return (df.unsqueeze(-1) - glasstorch.arange(self.event_shape[-1], device=df.device)) / 2

    def _draw(self, sample_shape: Shape) -> Tensor:
        """Bartlett's decomposition: a standard draw's Cholesky factor has independent elements."""
        *shape, size, _ = self._extended_shape(sample_shape)
        factor = self._unbroadcasted_scale_tril
        squares = 2 * _standard_gamma(self._halves(self.df.to(factor.dtype)).expand(*shape, size))
        below = factor.new_empty((*shape, size * (size - 1) // 2)).normal_()
        diagonal = squares.sqrt().clamp(min=glasstorch.finfo(factor.dtype).eps)
        root = factor @ (diagonal.diag_embed() + vec_to_tril_matrix(below, -1))
        return root @ root.mT

    def rsample(self, sample_shape: Shape = (), max_try_correction: int | None = None) -> Tensor:
        """Draws that round to a singular matrix are made again, by default up to 10 times."""
        draws = self._draw(sample_shape)
        for _ in range(10 if max_try_correction is None else max_try_correction):
            is_sound = self.support.check(draws)
            if is_sound.all():
                break
            draws = glasstorch.where(is_sound[..., None, None], draws, self._draw(sample_shape))
        return draws

    def _log_area(self, df: Tensor, log_det: Tensor) -> Tensor:
        size = self.event_shape[-1]
        log_gamma = self._halves(df).lgamma().sum(-1) + size * (size - 1) / 4 * math.log(math.pi)
        return df / 2 * (log_det + size * math.log(2)) + log_gamma

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        power = (self.df - self.event_shape[-1] - 1) / 2
        trace = (self.precision_matrix * value).sum((-2, -1))
        log_area = self._log_area(self.df, 2 * log_det_of_factor(self._unbroadcasted_scale_tril))
        return power * linalg.slogdet(value)[1] - trace / 2 - log_area

    def entropy(self) -> Tensor:
        size, log_det = self.event_shape[-1], 2 * log_det_of_factor(self._unbroadcasted_scale_tril)
        mean_log_det = self._halves(self.df).digamma().sum(-1) + size * math.log(2) + log_det
        mean_exponent = ((self.df - size - 1) * mean_log_det - self.df * size) / 2
        return self._log_area(self.df, log_det) - mean_exponent

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return -self.precision_matrix / 2, (self.df - self.event_shape[-1] - 1) / 2

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        slope, power = natural_params
        return self._log_area(2 * power + self.event_shape[-1] + 1, -linalg.slogdet(-2 * slope)[1])
