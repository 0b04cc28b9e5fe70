"""Helpers at the private paths from which programs import them."""

from typing import TYPE_CHECKING

from glasstorch._lazy import lazy_submodules

if not TYPE_CHECKING:
    __getattr__ = lazy_submodules(__name__)
