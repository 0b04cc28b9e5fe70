"""Makes one call, and checks the promises of docs/reliability.md that a program can see."""

import gc
import math
import re
import weakref
from functools import partial

import numpy as np

import glasstorch as torch
from fuzz.calls import leaves_of, map_leaves
from fuzz.isolation import Fault, limit_time
from fuzz.tensors import MOST_ELEMENTS, T, as_array

# The C++ library's own messages, which would tell a user nothing.
UNCLEAR = re.compile(r"std::|vector::|basic_string|bad[_ ]optional|_M_|\{\}")
# Results that are uninitialised, or that are about the layout.
DEPENDS_ON_LAYOUT = re.compile(r"(new_)?empty|_?as_strided|resize|set_(storage|data)_|repr")
# Sums may be taken in another order. This is relative to the largest number in the call.
ROUNDING = {torch.float64: 1e-9, torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 8e-2}
# A sum of numbers beyond this, or of their reciprocals, may overflow in one order alone.
LARGEST_TAME = 1e4
FIRST_DRAW = torch.rand(1, generator=torch.Generator().manual_seed(0)).item()


def may_be_slow(call):
    """Whether it may ask for far more work than there is time for, and be right to."""
    largest = sorted(math.prod(recipe.shape) for recipe in call.recipes)[-2:]
    if call.name == "matrix_exp":  # each derivative takes that of a matrix with twice the side
        largest = [math.prod(recipe.shape) * 4**recipe.grad for recipe in call.recipes]
    return any(size > MOST_ELEMENTS for size in largest) or math.prod(largest) > 10**8


def check(call):
    """Says whether the call "returned" or "raised", or raises a Fault."""
    if may_be_slow(call):
        limit_time(0.03 if any(recipe.is_giant for recipe in call.recipes) else 0.3)
    watched = []
    with np.errstate(all="ignore"):
        outcome = make_and_compare(call, watched)
    if any(each() is not None for each in watched):
        gc.collect()
        if any(each() is not None for each in watched):
            raise Fault("leak", "an argument outlives the call")
    return outcome


def make_and_compare(call, watched):
    buffers = {}
    try:
        leaves = map_leaves(lambda recipe: recipe.make(buffers), call.arguments, T)
        values = {name: writable(value, name in call.written) for name, value in leaves.items()}
    except RuntimeError:
        return "impossible"  # such as a shape that overflows
    watched += map(weakref.ref, tensors_in(values))
    plain = plain_copies(call, leaves)
    sources = needing_grad(leaves)
    before = {name: states_of(value) for name, value in values.items()}

    torch.set_num_threads(3)
    returned, results = attempt(lambda: call.run(values))
    is_shared = any(recipe.shared is not None for recipe in call.recipes)
    for name, states in before.items():
        may_change = returned and (name in call.written or is_shared)
        if not may_change and states_of(values[name]) != states:
            raise Fault(
                "changed", f"'{name}', by a call that {'returned' if returned else results}"
            )
    if not returned:
        return "raised"
    has_drawn = torch.rand(1).item() != FIRST_DRAW  # draws may follow the order in memory
    found = observe(call, results, values, sources)

    if plain is not None and not has_drawn:
        # Like `.data`, HandOn hides a write from the version of another tensor on that memory.
        sources = [] if is_shared and (call.in_place or call.op.written) else needing_grad(plain)
        torch.set_num_threads(1)
        plain_values = {name: writable(each, name in call.written) for name, each in plain.items()}
        returned, results = attempt(lambda: call.run(plain_values, functional=True))
        if returned:
            expected = observe(call, results, plain_values, sources)
            try:
                compare(call, found, expected, plain, "with plain arguments on one thread")
            except Fault:
                if not is_ill_conditioned(call, found, expected, plain):
                    raise
            if call.op.is_pointwise:
                check_lanes(call, plain, expected)
    return "returned"


def is_ill_conditioned(call, found, expected, plain):
    """Whether only the threads made the difference, and rounding the inputs makes one too.

    OpenBLAS rounds by the number of threads, and a singular matrix's factors are all rounding.
    """

    def agrees(arguments, threads, other):
        torch.set_num_threads(threads)
        returned, results = attempt(lambda: call.run(arguments, functional=True))
        seen = observe(call, results, arguments, needing_grad(arguments)) if returned else {}
        try:
            compare(call, seen, other, plain, "")
        except Fault:
            return False
        return returned

    def nudge(leaf, seed):
        if leaf.dtype.to_real() not in ROUNDING:
            return leaf
        signs = torch.randint(-1, 2, leaf.shape, generator=torch.Generator().manual_seed(seed))
        moved = leaf.detach() + leaf.detach() * signs * torch.finfo(leaf.dtype).eps
        return moved.requires_grad_(leaf.requires_grad)

    if call.op.written or call.op.is_pointwise or not agrees(plain, 3, found):
        return False
    nudged = (map_leaves(partial(nudge, seed=seed), plain, torch.Tensor) for seed in range(8))
    return not all(agrees(arguments, 1, expected) for arguments in nudged)


def attempt(run):
    """Whether `run()` returned, and its result or its message."""
    try:
        return True, run()
    except Exception as error:
        message = f"{type(error).__name__}: {error}"
    if message.startswith("SystemError") or UNCLEAR.search(message):
        raise Fault("unclear", message)
    return False, message


def tensors_in(value):
    return [leaf for leaf in leaves_of(value) if isinstance(leaf, torch.Tensor)]


def needing_grad(value):
    return [tensor for tensor in tensors_in(value) if tensor.requires_grad]


def writable(value, is_written):
    """Autograd forbids writes to a leaf, so one that is written hands on its memory."""

    def past_the_leaf(leaf):
        return HandOn.apply(leaf) if is_written and leaf.requires_grad else leaf

    return map_leaves(past_the_leaf, value, torch.Tensor)


class HandOn(torch.autograd.Function):
    @staticmethod
    def forward(context, leaf):
        return leaf.data

    @staticmethod
    def backward(context, grad):
        return grad


def states_of(value):
    def state(tensor):
        contents = tensor.is_meta or torch._C._storage_contents(tensor.untyped_storage()._anchor)
        return tensor.shape, tensor.stride(), tensor.storage_offset(), tensor.dtype, contents

    return [state(tensor) for tensor in tensors_in(value)]


def plain_copies(call, leaves):
    """The same elements, contiguous and apart. None if the results need not then be the same."""
    written = [leaves_of(call.arguments.get(name)) for name in call.written]
    written = [recipe for recipe in leaves_of(written) if isinstance(recipe, T)]
    # The items of written lists take turns, as in PyTorch's loops, and see each other's writes.
    in_turns = any(len(leaves_of(call.arguments[name])) > 1 for name in call.op.written)
    if (
        DEPENDS_ON_LAYOUT.match(call.name)
        or any(each.is_giant or each.state in ("meta", "shrunk") for each in call.recipes)
        or any(each.overlaps_itself for each in written)
        or sum(each.shared is not None for each in written) > 1
        or (in_turns and any(each.shared is not None for each in written))
    ):
        return None

    def copy(leaf):
        plain = leaf.detach().clone(memory_format=torch.contiguous_format)
        return plain.requires_grad_(leaf.requires_grad)

    return map_leaves(copy, leaves, torch.Tensor)


def observe(call, results, values, sources):
    """The results, the written arguments and the gradients, by name, as (dtype, array)."""
    outputs = tensors_in(results)
    if len(outputs) > 1000 or any(output.numel() > MOST_ELEMENTS for output in outputs):
        return {}
    if call.name.endswith("cholesky_ex") and not outputs[1].is_meta and outputs[1].any():
        return arrays_of({"info": outputs[1:]})  # the factor is as far as LAPACK had come
    groups = {"result": outputs} | {name: tensors_in(values[name]) for name in call.op.written}
    seen = arrays_of(groups)
    order = max((recipe.grad for recipe in call.recipes), default=0)
    for name in ("gradient", "second derivative")[:order]:
        roots = [output for output in outputs if output.requires_grad]
        if not roots or not sources or any(source.numel() > MOST_ELEMENTS for source in sources):
            break
        returned, outputs = attempt(lambda roots=roots: differentiate(roots, sources, order > 1))
        if not returned:
            break
        seen |= arrays_of({name: outputs})
    return seen


def differentiate(roots, sources, create_graph):
    weights = [
        torch.linspace(-1, 2, root.numel(), device=root.device).view(root.shape).to(root.dtype)
        for root in roots
    ]
    return torch.autograd.grad(
        roots, sources, weights, create_graph=create_graph, materialize_grads=True
    )


def arrays_of(groups):
    arrays = {}
    for name, tensors in groups.items():
        for index, tensor in enumerate(tensors):
            readable, array = attempt(lambda tensor=tensor: as_array(tensor))
            if readable:
                arrays[f"{name} {index}"] = tensor.dtype, array
    return arrays


def check_lanes(call, plain, expected):
    """Turning every operand round moves each element to another lane, or into the tail."""

    def turn(tensor):
        return tensor.detach().flip(list(range(tensor.dim())))

    def turned_back():
        result = call.run(map_leaves(turn, plain, torch.Tensor), functional=True)
        return [turn(result)] if 0 < result.numel() <= MOST_ELEMENTS else []

    returned, results = attempt(turned_back)
    if returned and not call.op.written:
        compare(call, arrays_of({"result": results}), expected, plain, "in other lanes")


def compare(call, found, expected, plain, how):
    for name, (dtype, array) in found.items():
        other_dtype, other = expected.get(name, (None, None))
        if other_dtype != dtype or np.array_equal(array, other, equal_nan=True):
            continue
        if array.shape != other.shape:
            raise Fault("differs", f"{name} has shape {array.shape}, but {other.shape} {how}")
        wrong = (array != other) & ~((array != array) & (other != other))
        is_exact = array.dtype.kind not in "fc" or (call.op.is_pointwise and "result" in name)
        if not is_exact:
            wrong &= ~within_rounding(call, array, other, dtype, plain)
        if wrong.any():
            at = tuple(np.argwhere(wrong)[0].tolist())
            raise Fault("differs", f"{name} at {at} is {array[at]}, but {other[at]} {how}")


def within_rounding(call, array, other, dtype, plain):
    inputs = [tensor for tensor in tensors_in(plain) if tensor.dtype.to_real() in ROUNDING]
    numbers = [np.array([x]) for x in leaves_of(call.arguments) if isinstance(x, float)]
    sizes = np.abs(
        np.concatenate([each.ravel() for each in (*map(as_array, inputs), *numbers, other)])
    )
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    largest = sizes.max(initial=1)
    asked = [each for each in leaves_of(call.arguments) if isinstance(each, torch.dtype)]
    dtypes = dtype, *asked, *(each.dtype for each in inputs)
    rounding = max(ROUNDING.get(each.to_real(), 0) for each in dtypes)
    are_close = np.abs(array - other) <= rounding * largest
    if largest > LARGEST_TAME:
        return are_close | ~np.isfinite(array) | ~np.isfinite(other)
    # Whether infinities meet, and so give NaN, depends on the order too.
    return are_close | (~np.isfinite(array) & ~np.isfinite(other))
