"""Jacobians, Hessians, and their products with vectors, for a function of tensors.

Each takes one tensor or a tuple of them, and nests its results in the same way. With `strict`, an
output that does not depend on an input is an error, and not a block of zeros.
"""

from collections.abc import Callable, Sequence
from typing import Any

from glasstorch import _C
from glasstorch._tensor import Tensor
from glasstorch.autograd.grad_mode import enable_grad
from glasstorch.autograd.passes import grad

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

_Function = Callable[..., Any]
_Tensors = tuple[Tensor, ...]


def _nested_like(model: Any, values: Sequence[Any]) -> Any:
    return values[0] if isinstance(model, Tensor) else tuple(values)


def _tensors(value: Any, role: str) -> _Tensors:
    items = value if isinstance(value, tuple) else (value,)
    if not all(isinstance(item, Tensor) for item in items):
        raise TypeError(f"the {role} must be a Tensor or a tuple of Tensors")
    return items


class _Evaluation:
    """One recorded call of a function, on inputs that gradients can be taken for."""

    def __init__(self, func: _Function, inputs: Any, create_graph: bool, strict: bool) -> None:
        self.create_graph, self.strict = create_graph, strict
        self.inputs = tuple(
            x.view_as(x) if create_graph and x.requires_grad else x.detach().requires_grad_()
            for x in _tensors(inputs, "inputs")
        )
        self.returned = func(*self.inputs)
        self.outputs = _tensors(self.returned, "function's result")

    def pull_back(
        self, outputs: _Tensors, inputs: _Tensors, vectors: Sequence[Any], record: bool
    ) -> _Tensors:
        """The sum of each vector times its output's Jacobian, for each input."""
        pairs = [(out, v) for out, v in zip(outputs, vectors, strict=True) if out.requires_grad]
        found: Sequence[Tensor | None] = [None] * len(inputs)
        if pairs:
            roots, weights = zip(*pairs, strict=True)
            found = grad(roots, inputs, weights, True, record, allow_unused=True)
        if self.strict and (len(pairs) < len(outputs) or any(g is None for g in found)):
            raise RuntimeError("an output is independent of an input, which strict=True forbids")
        return tuple(
            _C.zeros_like(x) if g is None else g for g, x in zip(found, inputs, strict=True)
        )

    def push_forward(self, outputs: _Tensors, vectors: _Tensors) -> _Tensors:
        """A pull-back is linear in its vectors, so pulling back through it gives the transpose."""
        probes = tuple(_C.zeros_like(out, requires_grad=True) for out in outputs)
        pulled = self.pull_back(outputs, self.inputs, probes, record=True)
        return self.pull_back(pulled, probes, vectors, self.create_graph)

    def gradient(self) -> _Tensors:
        """Of a function with one number for a result."""
        if not isinstance(self.returned, Tensor) or self.returned.numel() != 1:
            raise RuntimeError("the function must return a Tensor with a single element")
        return self.pull_back(self.outputs, self.inputs, [None], record=True)

    def blocks(self, output: Tensor) -> _Tensors:
        """The Jacobian of one output, for each input. It takes a backward pass per element."""
        rows = [
            self.pull_back((y,), self.inputs, [None], self.create_graph) for y in output.reshape(-1)
        ]
        return tuple(
            (_C.stack([row[i] for row in rows]) if rows else x.new_empty(0)).reshape(
                output.shape + x.shape
            )
            for i, x in enumerate(self.inputs)
        )

    def deliver(self, model: Any, values: _Tensors) -> Any:
        return _nested_like(model, values if self.create_graph else [x.detach() for x in values])


def _vectors(v: Any, like: _Tensors) -> _Tensors:
    if v is None:
        if len(like) != 1 or like[0].numel() != 1:
            raise RuntimeError("v can be left out only where it would have a single element")
        return (_C.ones_like(like[0]),)
    vectors = _tensors(v, "vector v")
    shapes, expected = ([list(x.shape) for x in group] for group in (vectors, like))
    if shapes != expected:
        raise RuntimeError(f"v has the shapes {shapes}, but should have {expected}")
    return vectors


@enable_grad()
def vjp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The function's result, and `v` times its Jacobian."""
    call = _Evaluation(func, inputs, create_graph, strict)
    product = call.pull_back(call.outputs, call.inputs, _vectors(v, call.outputs), create_graph)
    return call.deliver(call.returned, call.outputs), call.deliver(inputs, product)


@enable_grad()
def jvp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The function's result, and its Jacobian times `v`."""
    call = _Evaluation(func, inputs, create_graph, strict)
    product = call.push_forward(call.outputs, _vectors(v, call.inputs))
    return call.deliver(call.returned, call.outputs), call.deliver(call.returned, product)


@enable_grad()
def vhp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The function's one number, and `v` times its Hessian."""
    call = _Evaluation(func, inputs, create_graph, strict)
    product = call.pull_back(call.gradient(), call.inputs, _vectors(v, call.inputs), create_graph)
    return call.deliver(call.returned, call.outputs), call.deliver(inputs, product)


@enable_grad()
def hvp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The function's one number, and its Hessian times `v`."""
    call = _Evaluation(func, inputs, create_graph, strict)
    product = call.push_forward(call.gradient(), _vectors(v, call.inputs))
    return call.deliver(call.returned, call.outputs), call.deliver(inputs, product)


def _check_strategy(vectorize: bool, strategy: str) -> None:
    if vectorize or strategy != "reverse-mode":
        raise NotImplementedError("only the reverse-mode strategy without vectorize is supported")


@enable_grad()
def jacobian(
    func: _Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """For each output and each input, the derivatives, shaped as the output and then the input."""
    _check_strategy(vectorize, strategy)
    call = _Evaluation(func, inputs, create_graph, strict)
    return _nested_like(call.returned, [call.deliver(inputs, call.blocks(y)) for y in call.outputs])


@enable_grad()
def hessian(
    func: _Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """For each pair of inputs, the second derivatives of a function that gives one number."""
    _check_strategy(vectorize, outer_jacobian_strategy)
    call = _Evaluation(func, inputs, create_graph, strict)
    return _nested_like(inputs, [call.deliver(inputs, call.blocks(g)) for g in call.gradient()])
