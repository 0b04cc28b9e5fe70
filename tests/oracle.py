"""Runs one call in glasstorch and in PyTorch, and compares everything that a program could see.

    Case(target, *args, **kwargs)

`target` is a name under the package ("softmax", "nn.functional.relu"), a method ("Tensor.add_"),
or a function `f(torch, *args, **kwargs)`. Among the arguments, and in lists and tuples, `T(...)`
stands for a tensor and `Named("float64")` for an attribute of the package. Both frameworks are
seeded alike before the call. These keywords belong to the case, and all others to the call:

    dtypes=WIDE     what each T without a dtype of its own becomes, in turn
    name=           the name of a case whose target is a function
    raises=         the exception type that both must raise
    terms=1         the length of the longest sum, forward or backward, which scales the tolerance
    order=1         how many derivatives to compare; 0 where PyTorch has none
    values=True     False for results that are uninitialised, or random in a way of our own
    strides=True    False, with a comment, where PyTorch's choice is an accident of its back end
    node=True       False, with a comment, where the grad_fn's name differs on purpose
    meta=True       False where the shape depends on data, or the call reads or makes data
"""

import functools
import math
import re
import zlib
from dataclasses import dataclass

import numpy as np
import pytest
import torch

import glasstorch

WIDE = ("float32", "float64")
HALVES = ("float16", "bfloat16")
FLOATS = WIDE + HALVES
INTEGERS = ("int64", "int32", "int16", "int8", "uint8")
NUMBERS = FLOATS + INTEGERS
ALL = (*NUMBERS, "bool")

# A few roundings of each format. float64 allows for PyTorch's own approximations of functions.
TOLERANCES = {"float64": 1e-11, "float32": 5e-6, "float16": 2e-3, "bfloat16": 1.6e-2}
TOLERANCES |= {"complex128": TOLERANCES["float64"], "complex64": TOLERANCES["float32"]}

# How the tensors lie in memory: in order, with the dimensions reversed, or with gaps and an offset.
LAYOUTS = ("contiguous", "reversed", "gaps")


@dataclass(frozen=True)
class Named:
    """An attribute of the framework, such as a dtype or a memory format."""

    name: str


class T:
    """A tensor of random elements in [low, high), or of the given `values`.

    It requires grad if it is floating, unless `grad=False`. `layout` pins it to one of LAYOUTS, or
    to "channels_last" or "expanded" (stride 0 in the first dimension).
    """

    def __init__(
        self, *shape, dtype=None, low=None, high=None, values=None, grad=True, layout=None
    ):
        self.shape = shape if values is None else np.shape(values)
        self.dtype, self.low, self.high, self.values = dtype, low, high, values
        self.grad, self.layout = grad, layout

    def __repr__(self):
        return "x".join(map(str, self.shape)) or "0d"

    def elements(self, dtype, rng):
        if self.values is not None:
            return np.array(self.values)
        if dtype == "bool":
            return np.asarray(rng.random(self.shape) < 0.5)
        if dtype in FLOATS:
            low = -2 if self.low is None else self.low
            return np.asarray(rng.uniform(low, 2 if self.high is None else self.high, self.shape))
        low = -9 if self.low is None else math.ceil(self.low)
        low = max(low, 0) if dtype.startswith("u") else low
        high = 10 if self.high is None else math.ceil(self.high)
        return np.asarray(rng.integers(low, max(high, low + 1), self.shape))

    def make(self, framework, dtype, layout, rng, device="cpu"):
        dtype, layout = self.dtype or dtype, self.layout or layout
        data = framework.tensor(self.elements(dtype, rng)).to(getattr(framework, dtype))
        order = list(range(data.ndim))[::-1]
        if layout == "reversed":
            order.reverse()
        elif layout == "channels_last" and data.ndim > 2:
            order = [1, *order[:-2], 0]
        strides, span = [0] * data.ndim, 2 if layout == "gaps" else 1
        for dim in order:
            strides[dim] = span
            span *= max(data.shape[dim], 1) + (layout == "gaps")
        offset = 3 if layout == "gaps" else 0
        memory = framework.zeros(span + offset, dtype=data.dtype)
        memory.as_strided(data.shape, strides, offset).copy_(data)
        tensor = memory.to(device).as_strided(data.shape, strides, offset)
        if layout == "expanded":
            tensor = tensor.narrow(0, 0, 1).expand(data.shape)
        return tensor.detach()


def to_numpy(tensor):
    tensor = tensor.detach().cpu()
    if isinstance(tensor, torch.Tensor):
        tensor = tensor.clone()  # PyTorch may give a gradient of zeros that has no memory
    return (tensor.float() if dtype_name(tensor) == "bfloat16" else tensor).numpy()


def dtype_name(tensor):
    return str(tensor.dtype).removeprefix("torch.")


def assert_values(actual, expected, what="the result", terms=1, precision=None):
    """Checks shape, dtype and elements. `precision` is the narrowest dtype on the way to them."""
    assert tuple(actual.shape) == tuple(expected.shape), f"the shape of {what}"
    assert dtype_name(actual) == dtype_name(expected), f"the dtype of {what}"
    ours, theirs = to_numpy(actual), to_numpy(expected)
    if dtype_name(expected) not in TOLERANCES:
        np.testing.assert_array_equal(ours, theirs, err_msg=what)
        return
    ours, theirs = (each.astype(np.promote_types(each.dtype, "float64")) for each in (ours, theirs))
    tolerance = max(TOLERANCES[dtype_name(expected)], TOLERANCES.get(precision, 0))
    finite = np.abs(theirs[np.isfinite(theirs)])
    scale = max(1.0, float(np.median(finite)) if finite.size else 0.0, math.sqrt(terms))
    with np.errstate(all="ignore"):
        close = np.isclose(ours, theirs, tolerance, tolerance * scale, equal_nan=True)
    if not close.all():
        np.testing.assert_allclose(ours, theirs, tolerance, tolerance * scale, err_msg=what)


def significant_strides(tensor):
    """Strides that no element depends on, those of sizes 0 and 1, are left out."""
    pairs = zip(tensor.shape, tensor.stride(), strict=True)
    return [stride if size > 1 and tensor.numel() else None for size, stride in pairs]


def flatten(value):
    if isinstance(value, tuple | list):
        return [leaf for item in value for leaf in flatten(item)]
    return [value]


def is_tensor(value):
    return isinstance(value, torch.Tensor | glasstorch.Tensor)


class Run:
    """One call of a case, in one framework."""

    def __init__(self, case, framework, dtype, layout, *, grad=False, device="cpu", tensors=None):
        self.framework = framework
        self.rng = np.random.default_rng(zlib.crc32(case.name.encode()))
        self.inputs, self.leaves = [], []

        def build(value):
            if isinstance(value, T) and tensors is not None:
                self.inputs.append(tensors[len(self.inputs)])
                return self.inputs[-1]
            if isinstance(value, T):
                tensor = value.make(framework, dtype, layout, self.rng, device)
                if grad and value.grad and tensor.is_floating_point():
                    self.leaves.append(tensor.requires_grad_())
                    if value.layout != "expanded":  # a result, which an op may write in place
                        copy = tensor.new_empty_strided(tensor.shape, tensor.stride())
                        tensor = copy.copy_(tensor)
                self.inputs.append(tensor)
                return tensor
            if isinstance(value, Named):
                return getattr(framework, value.name)
            return type(value)(map(build, value)) if type(value) in (list, tuple) else value

        args = build(case.args)
        kwargs = {key: build(value) for key, value in case.kwargs.items()}
        if callable(case.target):
            self.call = functools.partial(case.target, framework, *args, **kwargs)
        else:
            function = functools.reduce(getattr, case.target.split("."), framework)
            self.call = functools.partial(function, *args, **kwargs)

    def __call__(self):
        self.framework.manual_seed(1234)
        self.returned = self.call()
        self.results = flatten(self.returned)
        return self

    def gradients(self, outputs, *, create_graph):
        """The gradients of a random weighted sum of `outputs`, or zeros where there are none."""
        weights = [
            T(*out.shape).make(self.framework, dtype_name(out), "contiguous", self.rng, out.device)
            for out in outputs
        ]
        pairs = [pair for pair in zip(outputs, weights, strict=True) if pair[0].requires_grad]
        if not pairs:
            return [self.framework.zeros_like(leaf) for leaf in self.leaves]
        roots, grads = zip(*pairs, strict=True)
        return self.framework.autograd.grad(
            roots,
            self.leaves,
            grads,
            retain_graph=True,
            create_graph=create_graph,
            materialize_grads=True,
        )


class Case:
    device = "cpu"  # glasstorch's: PyTorch always runs on the CPU

    def __init__(
        self, target, *args, dtypes=WIDE, name=None, raises=None, terms=1, order=1, values=True,
        strides=True, node=True, meta=True, **kwargs,
    ):  # fmt: skip
        self.target, self.args, self.kwargs = target, args, kwargs
        self.dtypes = (dtypes,) if isinstance(dtypes, str) else dtypes
        self.raises, self.terms, self.order = raises, terms, order
        self.values, self.strides, self.node, self.meta = values, strides, node, meta
        words = [*map(repr, args), *(f"{key}={value!r}" for key, value in kwargs.items())]
        label = name or getattr(target, "__name__", target)
        # An address would differ from process to process.
        self.name = re.sub(r" at 0x\w+| ", "", f"{label}({','.join(words)})")[:120]

    def check(self):
        for index, dtype in enumerate(self.dtypes):
            # Layouts are handled alike for all dtypes, so the later ones take one each, in turn.
            for layout in LAYOUTS if index == 0 else [LAYOUTS[(index - 1) % len(LAYOUTS)]]:
                try:
                    self.check_one(dtype, layout, with_meta=index == 0)
                except Exception as error:
                    error.add_note(f"in {self.name}, with dtype {dtype} and layout {layout}")
                    raise

    def check_one(self, dtype, layout, with_meta):
        if self.raises:
            return self.check_error(dtype, layout)
        grad = self.order > 0 and self.values
        ours = Run(self, glasstorch, dtype, layout, grad=grad, device=self.device)()
        theirs = Run(self, torch, dtype, layout, grad=grad)()
        self.compare_results(ours, theirs, dtype)
        if ours.leaves:
            self.compare_gradients(ours, theirs, dtype)
        if self.meta and with_meta:
            shells = Run(self, glasstorch, dtype, layout, device="meta")().results
            for shell, result in zip(shells, ours.results, strict=True):
                if is_tensor(result):
                    assert (shell.shape, shell.dtype) == (result.shape, result.dtype), "on meta"
        return None

    def check_error(self, dtype, layout):
        for framework, device in ((torch, "cpu"), (glasstorch, self.device)):
            run = Run(self, framework, dtype, layout, device=device)
            before = [tensor.clone() for tensor in run.inputs]
            with pytest.raises(self.raises):
                run()
        for tensor, copy in zip(run.inputs, before, strict=True):
            np.testing.assert_array_equal(to_numpy(tensor), to_numpy(copy), "a failed call wrote")

    def compare_results(self, ours, theirs, dtype):
        assert len(ours.results) == len(theirs.results), "the number of results"
        assert isinstance(ours.returned, tuple | list) == isinstance(theirs.returned, tuple | list)
        for index, (actual, expected) in enumerate(zip(ours.results, theirs.results, strict=True)):
            what = f"result {index}"
            if not is_tensor(expected):
                assert actual == expected, what
                continue
            assert (actual.shape, dtype_name(actual)) == (expected.shape, dtype_name(expected)), (
                what
            )
            if self.values:
                assert_values(actual, expected, what, self.terms, dtype)
            if self.strides:
                assert significant_strides(actual) == significant_strides(expected), (
                    f"strides of {what}"
                )
            assert actual.requires_grad == expected.requires_grad, f"requires_grad of {what}"
            if self.node:
                assert type(actual.grad_fn).__name__ == type(expected.grad_fn).__name__, what
            for mine, other in zip(ours.inputs, theirs.inputs, strict=True):
                assert (actual is mine) == (expected is other), f"whether {what} is an input"
        for index, pair in enumerate(zip(ours.inputs, theirs.inputs, strict=True)):
            if self.values:
                assert_values(*pair, f"input {index} afterwards", self.terms, dtype)

    def compare_gradients(self, ours, theirs, dtype):
        def derivatives(run):
            outputs = [out for out in run.results if is_tensor(out) and out.is_floating_point()]
            found = [run.gradients(outputs, create_graph=False)]
            if self.order > 1 and dtype == "float64":
                found.append(run.gradients(outputs, create_graph=True))
                found.append(run.gradients(found[-1], create_graph=False))
            return found

        kinds = ("gradient", "gradient under create_graph", "second derivative")
        for kind, mine, other in zip(kinds, derivatives(ours), derivatives(theirs), strict=False):
            for index, pair in enumerate(zip(mine, other, strict=True)):
                assert_values(*pair, f"the {kind} of input {index}", self.terms, dtype)
