"""Datasets, the samplers that order them, and the loader that batches them."""

from typing import TYPE_CHECKING

from glasstorch._lazy import lazy_submodules
from glasstorch.utils.data._fetch import get_worker_info
from glasstorch.utils.data._utils.collate import default_collate, default_convert
from glasstorch.utils.data.dataloader import DataLoader
from glasstorch.utils.data.datapipes import IterDataPipe, MapDataPipe, functional_datapipe
from glasstorch.utils.data.dataset import (
    ChainDataset,
    ConcatDataset,
    Dataset,
    IterableDataset,
    StackDataset,
    Subset,
    TensorDataset,
    random_split,
)
from glasstorch.utils.data.distributed import DistributedSampler
from glasstorch.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

__all__ = [
    "BatchSampler",
    "ChainDataset",
    "ConcatDataset",
    "DataLoader",
    "Dataset",
    "DistributedSampler",
    "IterDataPipe",
    "IterableDataset",
    "MapDataPipe",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "StackDataset",
    "Subset",
    "SubsetRandomSampler",
    "TensorDataset",
    "WeightedRandomSampler",
    "default_collate",
    "default_convert",
    "functional_datapipe",
    "get_worker_info",
    "random_split",
]


if not TYPE_CHECKING:
    __getattr__ = lazy_submodules(__name__)
