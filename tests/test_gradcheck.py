"""Every differentiable op passes gradcheck and gradgradcheck in float64.

The op cases supply the calls. Finite differences mean nothing at a kink or in a narrower dtype, so
this takes the cases whose floating inputs are all random and all float64.
"""

import json
from pathlib import Path

import glasstorch
from glasstorch.autograd import gradcheck, gradgradcheck
from oracle import FLOATS, Run, T, flatten, is_tensor
from test_ops import CASES

LARGEST_INPUT = 20_000


def specs_of(case):
    return [
        spec for spec in flatten([case.args, list(case.kwargs.values())]) if isinstance(spec, T)
    ]


def suits_finite_differences(case):
    floating = [spec for spec in specs_of(case) if spec.dtype is None or spec.dtype in FLOATS]
    is_smooth = all(
        spec.values is None and spec.dtype in (None, "float64") and spec.layout != "expanded"
        for spec in floating
    )
    return (
        is_smooth
        and case.order > 0
        and case.values
        and not case.raises
        and "float64" in case.dtypes
    )


def check(case):
    inputs = Run(case, glasstorch, "float64", "contiguous").inputs
    for spec, tensor in zip(specs_of(case), inputs, strict=True):
        tensor.requires_grad_(spec.grad and tensor.is_floating_point())

    def function(*tensors):
        copies = [tensor.clone() for tensor in tensors]  # the op may write to them
        results = Run(case, glasstorch, "float64", "contiguous", tensors=copies)().results
        return tuple(out for out in results if is_tensor(out) and out.requires_grad)

    if any(tensor.numel() > LARGEST_INPUT for tensor in inputs):
        return
    outputs = function(*inputs)
    if outputs and all(out.dtype == glasstorch.float64 for out in outputs):
        gradcheck(function, inputs, fast_mode=True)
        gradgradcheck(function, inputs, fast_mode=True)


def test_every_differentiable_op():
    failures = []
    glasstorch._C._note_ops(True)
    for case in (parameters.values[0] for parameters in CASES):
        try:
            if suits_finite_differences(case):
                check(case)
        except RuntimeError as error:
            failures.append(f"{case.name}: {str(error)[:200]}")
    glasstorch._C._note_ops(False)
    assert not failures, "\n".join(failures)

    index = json.loads((Path(glasstorch._C.__file__).parent / "_op_index.json").read_text())
    differentiable = {name for name, entry in index.items() if entry["node"]}
    assert sorted(differentiable - set(glasstorch._C._noted_ops())) == []
