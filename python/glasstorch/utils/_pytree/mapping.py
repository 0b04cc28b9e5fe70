"""Applies a function to the leaves of trees."""

import functools
from collections.abc import Callable
from types import UnionType
from typing import Any

from glasstorch.utils._pytree.nodes import PyTree
from glasstorch.utils._pytree.structure import (
    IsLeaf,
    tree_flatten,
    tree_flatten_with_path,
    tree_leaves,
)

__all__ = [
    "map_only", "tree_all", "tree_all_only", "tree_any", "tree_any_only", "tree_map", "tree_map_",
    "tree_map_only", "tree_map_only_", "tree_map_with_path",
]  # fmt: skip

_Function = Callable[..., Any]


def tree_map(func: _Function, tree: PyTree, *rests: PyTree, is_leaf: IsLeaf = None) -> PyTree:
    """A tree of `func`'s results for each leaf, and for what stands in its place in `rests`."""
    leaves, spec = tree_flatten(tree, is_leaf)
    return spec.unflatten(map(func, leaves, *map(spec.flatten_up_to, rests)))


def tree_map_(func: _Function, tree: PyTree, *rests: PyTree, is_leaf: IsLeaf = None) -> PyTree:
    """Calls `func` as `tree_map` does, for its effects, and returns `tree`."""
    leaves, spec = tree_flatten(tree, is_leaf)
    for arguments in zip(leaves, *map(spec.flatten_up_to, rests), strict=True):
        func(*arguments)
    return tree


def tree_map_with_path(
    func: _Function, tree: PyTree, *rests: PyTree, is_leaf: IsLeaf = None
) -> PyTree:
    """`tree_map`, which gives `func` the path to the leaf first."""
    pairs, spec = tree_flatten_with_path(tree, is_leaf)
    rows = zip(pairs, *map(spec.flatten_up_to, rests), strict=True)
    return spec.unflatten(func(*pair, *others) for pair, *others in rows)


def map_only(kinds: Any, /) -> Callable[[_Function], _Function]:
    """A decorator that passes a value by, unless it is of these types or meets this predicate."""
    are_types = isinstance(kinds, type | tuple | UnionType)

    def restrict(func: _Function) -> _Function:
        @functools.wraps(func)
        def restricted(value: Any) -> Any:
            return (
                func(value) if (isinstance(value, kinds) if are_types else kinds(value)) else value
            )

        return restricted

    return restrict


def tree_map_only(kinds: Any, /, func: _Function, tree: PyTree, is_leaf: IsLeaf = None) -> PyTree:
    """`tree_map` over the leaves that `map_only(kinds)` chooses."""
    return tree_map(map_only(kinds)(func), tree, is_leaf=is_leaf)


def tree_map_only_(kinds: Any, /, func: _Function, tree: PyTree, is_leaf: IsLeaf = None) -> PyTree:
    """`tree_map_` over the leaves that `map_only(kinds)` chooses."""
    return tree_map_(map_only(kinds)(func), tree, is_leaf=is_leaf)


def tree_all(pred: _Function, tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    """Whether `pred` holds for every leaf."""
    return all(map(pred, tree_leaves(tree, is_leaf)))


def tree_any(pred: _Function, tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    """Whether `pred` holds for some leaf."""
    return any(map(pred, tree_leaves(tree, is_leaf)))


def tree_all_only(kinds: Any, /, pred: _Function, tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    """Whether `pred` holds for every leaf of these types."""
    return all(pred(leaf) for leaf in tree_leaves(tree, is_leaf) if isinstance(leaf, kinds))


def tree_any_only(kinds: Any, /, pred: _Function, tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    """Whether `pred` holds for some leaf of these types."""
    return any(pred(leaf) for leaf in tree_leaves(tree, is_leaf) if isinstance(leaf, kinds))
