"""Random subscripts, read and written in both frameworks, must agree in every visible way."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import glasstorch

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
seeded = settings(max_examples=400, derandomize=True, deadline=None, database=None)


class AsTensor:
    """An index that each framework receives as a tensor of its own."""

    def __init__(self, array):
        self.array = array

    def __repr__(self):
        return f"AsTensor({self.array!r})"


def realise(framework, item):
    if isinstance(item, tuple):
        return tuple(realise(framework, part) for part in item)
    return framework.from_numpy(item.array.copy()) if isinstance(item, AsTensor) else item


@st.composite
def problems(draw):
    """A strided array, a subscript that is usually valid for it, and a seed."""
    seed = draw(st.integers(0, 2**32 - 1))
    random = np.random.default_rng(seed)
    shape = draw(st.lists(st.sampled_from([3, 4, 2, 5, 1, 3, 4, 0]), max_size=4))
    order = draw(st.permutations(range(len(shape))))
    common = draw(st.sampled_from([(2,), (3, 2), (1,), (0,)]))
    kinds = ["slice", "positions", "integer", "whole", "mask", "none", "ellipsis", "bool"]
    items, dim = [], 0
    for kind in draw(st.lists(st.sampled_from(kinds), max_size=len(shape) + 1)):
        size = shape[dim] if dim < len(shape) else 1
        reach = max(size, 1) + (random.random() < 0.05)
        if kind == "integer":
            wrap = draw(st.sampled_from([int, np.int32, lambda i: AsTensor(np.array(i))]))
            items.append(wrap(random.integers(-reach, reach)))
        elif kind == "slice":
            bound = st.none() | st.integers(-size - 2, size + 2)
            items.append(slice(draw(bound), draw(bound), draw(st.none() | st.integers(1, 3))))
        elif kind == "positions":
            sizes = [length if random.random() < 0.8 else 1 for length in common]
            array = random.integers(-reach, reach, sizes[random.integers(len(sizes)) :])
            narrow = AsTensor(array.astype(np.int32))
            items.append(draw(st.sampled_from([AsTensor(array), narrow, array, array.tolist()])))
        elif kind == "mask":
            mask = np.array(random.random(shape[dim : dim + draw(st.integers(1, 3))]) < 0.5)
            # PyTorch counts a mask as one dimension unless it is a tensor. We count as NumPy does.
            forms = [AsTensor(mask), mask, mask.tolist()] if mask.ndim == 1 else [AsTensor(mask)]
            items.append(draw(st.sampled_from(forms)))
            dim += mask.ndim
        elif kind == "ellipsis" and not any(item is ... for item in items):
            items.append(...)
            dim = draw(st.integers(min(dim, len(shape)), len(shape)))
        else:
            items.append({"whole": slice(None), "bool": random.random() < 0.8}.get(kind))
        dim += kind in ("integer", "slice", "positions", "whole")
    array = random.standard_normal([shape[axis] for axis in order]).transpose(np.argsort(order))
    return array, items[0] if len(items) == 1 else tuple(items), seed


def leaf(framework, array):
    return framework.from_numpy(np.array(array, order="K")).requires_grad_()


def observe(framework, result, leaves):
    """The facts that must match exactly, and the numbers."""
    weights = np.arange(result.numel(), dtype=float).reshape(result.shape)
    result.backward(framework.from_numpy(weights))
    strides = [s for s, size in zip(result.stride(), result.shape, strict=True) if size > 1]
    facts = [tuple(result.shape), strides if result.numel() else None, result._base is None]
    numbers = [result.tolist()] + [x.grad is not None and x.grad.tolist() for x in leaves]
    return facts, numbers


def agree(run):
    def outcome(framework):
        try:
            return run(framework)
        except (IndexError, RuntimeError, TypeError, ValueError) as error:
            return type(error)

    assert outcome(glasstorch) == outcome(torch)


@seeded
@given(problems())
def test_reading(problem):
    array, subscript, _ = problem

    def run(framework):
        x = leaf(framework, array)
        result = x[realise(framework, subscript)]
        return type(result.grad_fn).__name__, observe(framework, result, [x])

    agree(run)


@seeded
@given(problems(), st.sampled_from(["number", "whole", "broadcast", "leading ones"]))
def test_writing(problem, kind):
    array, subscript, seed = problem
    random = np.random.default_rng(seed)
    try:
        positions = torch.arange(array.size).view(array.shape)[realise(torch, subscript)]
    except IndexError:
        positions = torch.zeros(())
    shape = list(positions.shape)
    # Which of two writes to one element wins is not defined in PyTorch.
    if positions.unique().numel() < positions.numel():
        kind = "number"
    if kind == "broadcast":
        shape = [size if random.random() < 0.5 else 1 for size in shape[random.integers(2) :]]
    values = random.standard_normal([1, 1, *shape] if kind == "leading ones" else shape)

    def run(framework):
        x, value = leaf(framework, array), leaf(framework, values)
        target = x.clone()
        target[realise(framework, subscript)] = 2.5 if kind == "number" else value
        return observe(framework, target, [x, value])

    agree(run)
