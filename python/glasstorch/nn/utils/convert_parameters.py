"""A model's parameters as one flat vector, and back."""

from collections.abc import Iterable

import glasstorch
from glasstorch import Tensor


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """All of the elements, one parameter after another."""
    return glasstorch.cat([parameter.reshape(-1) for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Make each parameter a view of its part of `vec`."""
    if not isinstance(vec, Tensor):
        raise TypeError(f"vector_to_parameters: expected a Tensor, got {type(vec).__name__}")
    parameters = list(parameters)
    sizes = [parameter.numel() for parameter in parameters]
    for parameter, part in zip(parameters, vec.detach()[: sum(sizes)].split(sizes), strict=True):
        parameter.data = part.view_as(parameter)
