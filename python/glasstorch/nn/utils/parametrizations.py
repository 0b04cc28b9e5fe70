"""Ready-made parametrizations: weight norm, spectral norm and orthogonality."""

from __future__ import annotations

import functools
from typing import Any, TypeVar

import glasstorch
from glasstorch import Tensor
from glasstorch.nn import functional as F
from glasstorch.nn.modules.conv import _ConvTransposeNd
from glasstorch.nn.modules.module import Module
from glasstorch.nn.utils.parametrize import register_parametrization
from glasstorch.nn.utils.weight_norm import lengths_along

__all__ = ["orthogonal", "spectral_norm", "weight_norm"]

AnyModule = TypeVar("AnyModule", bound=Module)


def _tensor_of(module: Module, name: str) -> Tensor:
    tensor = getattr(module, name, None)
    if not isinstance(tensor, Tensor):
        raise ValueError(f"{type(module).__name__} has no parameter or buffer '{name}'")
    return tensor


class _WeightNorm(Module):
    """A weight from its length and its direction."""

    def __init__(self, dim: int | None = 0) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return weight_v * (weight_g / lengths_along(weight_v, self.dim))

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return lengths_along(weight, self.dim), weight


def _rename_older_keys(name: str, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
    older = [f"{prefix}{name}_g", f"{prefix}{name}_v"]
    if all(key in state_dict for key in older):
        for index, key in enumerate(older):
            state_dict[f"{prefix}parametrizations.{name}.original{index}"] = state_dict.pop(key)


def weight_norm(module: AnyModule, name: str = "weight", dim: int | None = 0) -> AnyModule:
    """Learn a weight's length and direction apart. State dicts of `utils.weight_norm` load too."""
    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module._register_load_state_dict_pre_hook(functools.partial(_rename_older_keys, name))
    return module


class _SpectralNorm(Module):
    """A weight over its largest singular value, whose vectors power iteration keeps track of."""

    _FIRST_ITERATIONS = 15

    def __init__(
        self, weight: Tensor, n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        super().__init__()
        if not -weight.dim() <= dim < weight.dim():
            raise IndexError(f"Dimension out of range: {dim} for shape {list(weight.shape)}")
        if n_power_iterations <= 0:
            raise ValueError(f"n_power_iterations must be positive, got {n_power_iterations}")
        self.dim = dim % weight.dim()
        self.eps = eps
        self.n_power_iterations = n_power_iterations
        if weight.dim() > 1:
            matrix = self._as_matrix(weight)
            for name, size in zip(("_u", "_v"), matrix.shape, strict=True):
                self.register_buffer(name, self._unit(matrix.new_empty(size).normal_()))
            self._iterate(matrix, self._FIRST_ITERATIONS)

    def _as_matrix(self, weight: Tensor) -> Tensor:
        return weight.movedim(self.dim, 0).flatten(1)

    def _unit(self, vector: Tensor) -> Tensor:
        return F.normalize(vector, dim=0, eps=self.eps)

    def _iterate(self, matrix: Tensor, count: int) -> None:
        with glasstorch.no_grad():
            for _ in range(count):
                self._u.copy_(self._unit(matrix @ self._v))
                self._v.copy_(self._unit(matrix.mH @ self._u))

    def forward(self, weight: Tensor) -> Tensor:
        if weight.dim() == 1:
            return self._unit(weight)
        matrix = self._as_matrix(weight)
        if self.training:
            self._iterate(matrix, self.n_power_iterations)
        # Copies, because a second forward may update the vectors before this one's backward.
        return weight / glasstorch.vdot(self._u.clone(), matrix @ self._v.clone())

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def spectral_norm(
    module: AnyModule,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> AnyModule:
    """Keep a weight's largest singular value at 1. `dim` indexes its outputs."""
    if dim is None:
        dim = 1 if isinstance(module, _ConvTransposeNd) else 0
    normalise = _SpectralNorm(_tensor_of(module, name), n_power_iterations, dim, eps)
    return register_parametrization(module, name, normalise)


def _diagonal(matrices: Tensor) -> Tensor:
    return matrices.diagonal(0, -2, -1)


def _identity(rows: int, columns: int, like: Tensor) -> Tensor:
    return glasstorch.eye(rows, columns, dtype=like.dtype, device=like.device)


def _rotation(free: Tensor, is_exponential: bool) -> Tensor:
    """The first columns of the exponential, or Cayley transform, of a skew-symmetric matrix."""
    rows, columns = free.shape[-2:]
    lower = F.pad(free.tril(), (0, rows - columns))
    skew = lower - lower.mH
    if is_exponential:
        return glasstorch.linalg.matrix_exp(skew)[..., :columns]
    identity = _identity(rows, rows, free)
    return glasstorch.linalg.solve(identity - skew / 2, (identity + skew / 2)[..., :columns])


def _reflections(free: Tensor) -> Tensor:
    """A product of reflections, one for each column. The diagonal holds fixed signs."""
    below = free.tril(-1)
    product = glasstorch.linalg.householder_product(below, 2 / (1 + below.square().sum(-2)))
    return product * _diagonal(free).int().unsqueeze(-2)


def _orthonormal_basis(square: Tensor) -> Tensor:
    """What Gram-Schmidt makes of the columns."""
    basis, triangle = glasstorch.linalg.qr(square)
    return basis * _diagonal(triangle).sgn().unsqueeze(-2)


class _Orthogonal(Module):
    """Orthonormal columns, or rows if those are fewer, from any matrix of the same shape.

    With a trivialization (Lezcano-Casado), the result is a rotation of the fixed matrix `base`.
    """

    def __init__(
        self, weight: Tensor, orthogonal_map: str, *, use_trivialization: bool = True
    ) -> None:
        super().__init__()
        if weight.is_complex() and orthogonal_map == "householder":
            raise ValueError("the householder parametrization does not support complex tensors")
        self.shape = weight.shape
        self.orthogonal_map = orthogonal_map
        if use_trivialization:
            self.register_buffer("base", None)

    def _tall(self, matrices: Tensor) -> Tensor:
        """Transposes if the weight is wide, and so undoes itself."""
        return matrices.mT if self.shape[-2] < self.shape[-1] else matrices

    def forward(self, free: Tensor) -> Tensor:
        if self.orthogonal_map == "householder":
            columns = _reflections(self._tall(free))
        else:
            columns = _rotation(self._tall(free), self.orthogonal_map == "matrix_exp")
        return self._tall(self.base @ columns if "base" in self._buffers else columns)

    @glasstorch.no_grad()
    def right_inverse(self, weight: Tensor) -> Tensor:
        if weight.shape != self.shape:
            raise ValueError(f"expected shape {list(self.shape)}, got {list(weight.shape)}")
        tall = self._tall(weight)
        *batch, rows, columns = tall.shape
        if "base" in self._buffers:
            filler = glasstorch.randn(
                *batch, rows, rows - columns, dtype=tall.dtype, device=tall.device
            )
            self.base = _orthonormal_basis(glasstorch.cat([tall, filler], -1))
            # Every map takes minus the identity to the identity.
            return self._tall(-_identity(rows, columns, tall).expand_as(tall)).contiguous()
        if self.orthogonal_map != "householder":
            raise NotImplementedError(
                f"cannot assign to a {self.orthogonal_map} parametrization without a trivialization"
            )
        reflectors, scales = glasstorch.geqrf(tall)
        # LAPACK skips a reflection that `_reflections` makes, and says so with a scale of 0.
        signs = _diagonal(reflectors).sign()
        _diagonal(reflectors).copy_(glasstorch.where(scales == 0, -signs, signs))
        return self._tall(reflectors)


def orthogonal(
    module: AnyModule,
    name: str = "weight",
    orthogonal_map: str | None = None,
    *,
    use_trivialization: bool = True,
) -> AnyModule:
    """Keep a matrix, or a batch of them, orthogonal or unitary.

    The map is "matrix_exp" (the default if square or complex), "cayley" or "householder".
    """
    weight = _tensor_of(module, name)
    if weight.dim() < 2:
        raise ValueError(f"orthogonal: expected matrices, got shape {list(weight.shape)}")
    if orthogonal_map is None:
        suits_exponential = weight.size(-2) == weight.size(-1) or weight.is_complex()
        orthogonal_map = "matrix_exp" if suits_exponential else "householder"
    if orthogonal_map not in ("matrix_exp", "cayley", "householder"):
        raise ValueError(
            f"orthogonal: the map must be matrix_exp, cayley or householder, not {orthogonal_map!r}"
        )
    constraint = _Orthogonal(weight, orthogonal_map, use_trivialization=use_trivialization)
    return register_parametrization(module, name, constraint, unsafe=True)
