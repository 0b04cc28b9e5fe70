"""Datasets: samples by index or as a stream, and ways to join and split them."""

from __future__ import annotations

import math
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, Generic, TypeVar

import glasstorch
from glasstorch import Generator, Tensor

__all__ = [
    "ChainDataset",
    "ConcatDataset",
    "Dataset",
    "IterableDataset",
    "StackDataset",
    "Subset",
    "TensorDataset",
    "random_split",
]

T_co = TypeVar("T_co", covariant=True)


class Dataset(Generic[T_co]):
    """Samples by index. Subclasses define `__getitem__` and usually `__len__`.

    One that can read several samples faster together may define `__getitems__(indices)`.
    """

    def __getitem__(self, index: Any) -> T_co:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __add__(self, other: Any) -> Dataset[T_co]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[T_co], Iterable[T_co]):
    """Samples as a stream. Each worker runs its own copy; see `get_worker_info` to share it out."""

    def __add__(self, other: Any) -> Dataset[T_co]:
        return ChainDataset([self, other])


def read_samples(dataset: Any, indices: Any) -> Any:
    """The samples at `indices`, read together if the dataset can do that."""
    if read_together := getattr(dataset, "__getitems__", None):
        return read_together(indices)
    return [dataset[index] for index in indices]


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample i is row i of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        lengths = [tensor.size(0) for tensor in tensors]
        if len(set(lengths)) > 1:
            raise AssertionError(f"Size mismatch between tensors: their lengths are {lengths}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([tensor[index] for tensor in self.tensors])

    def __len__(self) -> int:
        return self.tensors[0].size(0)


class StackDataset(Dataset[Any]):
    """Sample i of each dataset, as a tuple, or as a dict if the datasets are given by name."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if bool(args) == bool(kwargs):
            raise ValueError("StackDataset needs datasets, either all by position or all by name")
        self.datasets: Any = args or kwargs
        lengths = [len(dataset) for dataset in self._parts()]
        if len(set(lengths)) > 1:
            raise ValueError(f"Size mismatch between datasets: their lengths are {lengths}")
        self._length = lengths[0]

    def _parts(self) -> Iterable[Any]:
        parts = self.datasets
        return parts.values() if isinstance(parts, dict) else tuple(parts)

    def _join(self, samples: Iterable[Any]) -> Any:
        parts = self.datasets
        return dict(zip(parts, samples, strict=True)) if isinstance(parts, dict) else tuple(samples)

    def __getitem__(self, index: Any) -> Any:
        return self._join([dataset[index] for dataset in self._parts()])

    def __getitems__(self, indices: list[int]) -> list[Any]:
        if type(self).__getitem__ is not StackDataset.__getitem__:
            return [self[index] for index in indices]
        columns = [read_samples(dataset, indices) for dataset in self._parts()]
        if any(len(column) != len(indices) for column in columns):
            raise ValueError(f"a dataset's __getitems__ did not give {len(indices)} samples")
        return [self._join(samples) for samples in zip(*columns, strict=True)]

    def __len__(self) -> int:
        return self._length


class Subset(Dataset[T_co]):
    """The samples of `dataset` at `indices`, in that order."""

    def __init__(self, dataset: Dataset[T_co], indices: Sequence[int]) -> None:
        self.dataset = dataset
        self.indices = indices

    def __getitem__(self, idx: Any) -> T_co:
        inner = [self.indices[i] for i in idx] if isinstance(idx, list) else self.indices[idx]
        return self.dataset[inner]

    def __getitems__(self, indices: list[int]) -> Any:
        if type(self).__getitem__ is not Subset.__getitem__:
            return [self[index] for index in indices]
        return read_samples(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


class ConcatDataset(Dataset[T_co]):
    """Indexed datasets, end to end."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise AssertionError("ConcatDataset needs at least one dataset")
        if any(isinstance(dataset, IterableDataset) for dataset in self.datasets):
            raise AssertionError("ConcatDataset does not support IterableDataset; use ChainDataset")
        self.cumulative_sizes = self.cumsum(self.datasets)

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        """Where each dataset ends."""
        return list(accumulate(map(len, sequence)))

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]

    def __getitem__(self, idx: int) -> T_co:
        if not -len(self) <= idx < len(self):
            error = ValueError if idx < 0 else IndexError
            raise error(f"index {idx} is out of range for a dataset of {len(self)} samples")
        position = idx % len(self)
        which = bisect_right(self.cumulative_sizes, position)
        start = self.cumulative_sizes[which - 1] if which else 0
        sample: T_co = self.datasets[which][position - start]
        return sample


class ChainDataset(IterableDataset[Any]):
    """Streams, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = datasets

    def _streams(self) -> Iterator[Any]:
        for dataset in self.datasets:
            if not isinstance(dataset, IterableDataset):
                raise AssertionError(
                    f"ChainDataset only supports IterableDataset, not {type(dataset).__name__}"
                )
            yield dataset

    def __iter__(self) -> Iterator[Any]:
        return (sample for stream in self._streams() for sample in stream)

    def __len__(self) -> int:
        return sum(map(len, self._streams()))


def _shares(fractions: Sequence[float], total: int) -> list[int]:
    """Round each share down, then deal out what is left from the first share on."""
    if not all(0 <= fraction <= 1 for fraction in fractions):
        raise ValueError(f"random_split: fractions must be between 0 and 1, got {list(fractions)}")
    counts = [math.floor(total * fraction) for fraction in fractions]
    for turn in range(total - sum(counts)):
        counts[turn % len(counts)] += 1
    if 0 in counts:
        warnings.warn(f"random_split: split {counts.index(0)} is empty", stacklevel=3)
    return counts


def random_split(
    dataset: Any, lengths: Sequence[Any], generator: Generator | None = None
) -> list[Subset[Any]]:
    """Deal a dataset into random parts, whose `lengths` are counts or fractions that sum to 1."""
    total = len(dataset)
    if math.isclose(sum(lengths), 1) and sum(lengths) <= 1:
        lengths = _shares(lengths, total)
    if sum(lengths) != total:
        raise ValueError(
            f"random_split: the lengths {list(lengths)} do not sum to the dataset's {total}"
        )
    order = glasstorch.randperm(total, generator=generator).tolist()
    return [Subset(dataset, order[start:end]) for start, end in pairwise([0, *accumulate(lengths)])]
