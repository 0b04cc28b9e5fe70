"""Splits a tree into its leaves and its structure, and joins the two again."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from glasstorch.utils._pytree.nodes import SUPPORTED_NODES, Context, KeyPath, PyTree, node_type

__all__ = [
    "LeafSpec", "PyTreeSpec", "TreeSpec", "arg_tree_leaves", "tree_flatten",
    "tree_flatten_with_path", "tree_is_leaf", "tree_iter", "tree_leaves", "tree_leaves_with_path",
    "tree_structure", "tree_unflatten", "treespec_leaf",
]  # fmt: skip

IsLeaf = Callable[[PyTree], bool] | None
_DICTS = (dict, OrderedDict, defaultdict)


class TreeSpec:
    """A tree without its leaves."""

    def __init__(self, type: Any, context: Context, children_specs: Iterable["TreeSpec"]) -> None:
        self.type, self.context, self.children_specs = type, context, list(children_specs)
        self.num_children = len(self.children_specs)
        self.num_nodes: int = 1 + sum(child.num_nodes for child in self.children_specs)
        leaves = sum(child.num_leaves for child in self.children_specs)
        self.num_leaves: int = 1 if type is None else leaves

    def is_leaf(self) -> bool:
        """Whether the whole tree is one leaf."""
        return self.type is None

    def children(self) -> list["TreeSpec"]:
        """The structures of the root's children."""
        return list(self.children_specs)

    def child(self, index: int) -> "TreeSpec":
        """The structure of one of them."""
        return self.children_specs[index]

    def unflatten(self, leaves: Iterable[Any]) -> PyTree:
        """The tree of this structure with these leaves."""
        leaves = list(leaves)
        if len(leaves) != self.num_leaves:
            raise ValueError(f"the tree has {self.num_leaves} leaves, but {len(leaves)} were given")
        return self._build(iter(leaves))

    def _build(self, leaves: Iterator[Any]) -> PyTree:
        if self.type is None:
            return next(leaves)
        children = [child._build(leaves) for child in self.children_specs]
        return SUPPORTED_NODES[self.type].unflatten_fn(children, self.context)

    def flatten_up_to(self, tree: PyTree) -> list[PyTree]:
        """The parts of `tree` that stand where this structure has its leaves."""
        if self.type is None:
            return [tree]
        if self.type in _DICTS and type(tree) in _DICTS:  # whose order does not matter
            keys = self.context[1] if self.type is defaultdict else self.context
            matches = set(keys) == set(tree)
            children: Any = [tree.get(key) for key in keys]
        elif matches := node_type(tree) is self.type:
            children, context = SUPPORTED_NODES[self.type].flatten_fn(tree)
            matches = len(children) == self.num_children and context == self.context
        if not matches:
            raise ValueError(f"expected a tree of the structure {self}, not {tree_structure(tree)}")
        pairs = zip(self.children_specs, children, strict=True)
        return [part for spec, child in pairs for part in spec.flatten_up_to(child)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TreeSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.type, *self.children_specs))

    def __repr__(self) -> str:
        if self.type is None:
            return "*"
        return f"TreeSpec({self.type.__name__}, {self.context}, {self.children_specs})"


PyTreeSpec = TreeSpec


class LeafSpec(TreeSpec):
    """The structure of a lone leaf."""

    def __init__(self) -> None:
        super().__init__(None, None, ())


_LEAF = LeafSpec()


def treespec_leaf() -> TreeSpec:
    """The structure of a lone leaf."""
    return _LEAF


def tree_is_leaf(tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    """Whether `tree` is no container, or one that `is_leaf` keeps whole."""
    return (is_leaf is not None and is_leaf(tree)) or node_type(tree) is None


def _split(tree: PyTree, is_leaf: IsLeaf, leaves: list[Any]) -> TreeSpec:
    if tree_is_leaf(tree, is_leaf):
        leaves.append(tree)
        return _LEAF
    node = SUPPORTED_NODES[node_type(tree)]
    children, context = node.flatten_fn(tree)
    return TreeSpec(node.type, context, [_split(child, is_leaf, leaves) for child in children])


def tree_flatten(tree: PyTree, is_leaf: IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    """The leaves from left to right, and the structure."""
    leaves: list[Any] = []
    return leaves, _split(tree, is_leaf, leaves)


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> PyTree:
    """The reverse of `tree_flatten`."""
    if not isinstance(treespec, TreeSpec):
        raise TypeError(f"the structure must be a TreeSpec, not {type(treespec).__name__}")
    return treespec.unflatten(leaves)


def tree_leaves(tree: PyTree, is_leaf: IsLeaf = None) -> list[Any]:
    """The leaves from left to right."""
    return tree_flatten(tree, is_leaf)[0]


def tree_iter(tree: PyTree, is_leaf: IsLeaf = None) -> Iterator[Any]:
    """An iterator over the leaves."""
    return iter(tree_leaves(tree, is_leaf))


def arg_tree_leaves(*args: PyTree, **kwargs: PyTree) -> list[Any]:
    """The leaves of all the arguments."""
    return tree_leaves((args, kwargs))


def tree_structure(tree: PyTree, is_leaf: IsLeaf = None) -> TreeSpec:
    """The tree without its leaves."""
    return tree_flatten(tree, is_leaf)[1]


def tree_leaves_with_path(tree: PyTree, is_leaf: IsLeaf = None) -> list[tuple[KeyPath, Any]]:
    """Each leaf, after the steps that lead to it from the root."""
    if tree_is_leaf(tree, is_leaf):
        return [((), tree)]
    with_keys = SUPPORTED_NODES[node_type(tree)].flatten_with_keys_fn
    if with_keys is None:
        raise ValueError(f"{type(tree)} was registered without a flatten_with_keys_fn")
    return [
        ((key, *path), leaf)
        for key, child in with_keys(tree)[0]
        for path, leaf in tree_leaves_with_path(child, is_leaf)
    ]


def tree_flatten_with_path(
    tree: PyTree, is_leaf: IsLeaf = None
) -> tuple[list[tuple[KeyPath, Any]], TreeSpec]:
    """`tree_flatten`, with the path to each leaf."""
    return tree_leaves_with_path(tree, is_leaf), tree_structure(tree, is_leaf)
