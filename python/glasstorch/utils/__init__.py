"""Data loading, hooks and other utilities."""

from typing import TYPE_CHECKING

from glasstorch._lazy import lazy_submodules

if TYPE_CHECKING:
    from glasstorch.utils import data, hooks
else:
    __getattr__ = lazy_submodules(__name__)
