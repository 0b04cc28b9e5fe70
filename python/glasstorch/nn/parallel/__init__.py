"""Running a module on several devices."""

from typing import TYPE_CHECKING

from glasstorch._lazy import lazy_submodules
from glasstorch.nn.parallel.data_parallel import DataParallel, data_parallel
from glasstorch.nn.parallel.parallel_apply import parallel_apply
from glasstorch.nn.parallel.replicate import replicate
from glasstorch.nn.parallel.scatter_gather import gather, scatter

__all__ = ["DataParallel", "data_parallel", "gather", "parallel_apply", "replicate", "scatter"]

if not TYPE_CHECKING:
    __getattr__ = lazy_submodules(__name__)
