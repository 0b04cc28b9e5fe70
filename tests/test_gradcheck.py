"""Every differentiable op passes gradcheck and gradgradcheck in float64.

The op cases supply the calls. Finite differences mean nothing at a kink or in a narrower dtype, so
this takes the cases whose floating inputs are all random and all float64.
"""

import json
import math
from pathlib import Path

import torch

import glasstorch
from oracle import FLOATS, Case, Run, T, flatten, is_tensor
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
        and all(math.prod(spec.shape) <= LARGEST_INPUT for spec in specs_of(case))
        and case.order > 0
        and not case.raises
        and "float64" in case.dtypes
    )


def passes(case, framework):
    inputs = Run(case, framework, "float64", "contiguous").inputs
    for spec, tensor in zip(specs_of(case), inputs, strict=True):
        tensor.requires_grad_(spec.grad and tensor.is_floating_point())

    def function(*tensors):
        copies = [tensor.clone() for tensor in tensors]  # the op may write to them
        results = Run(case, framework, "float64", "contiguous", tensors=copies)().results
        return tuple(out for out in results if is_tensor(out) and out.requires_grad)

    outputs = function(*inputs)
    if not outputs or any(out.dtype != framework.float64 for out in outputs):
        return True
    checks = framework.autograd.gradcheck, framework.autograd.gradgradcheck
    return all(check(function, inputs, fast_mode=True, raise_exception=False) for check in checks)


def test_every_differentiable_op():
    cases = [parameters.values[0] for parameters in CASES]
    # It has no float64 case, because PyTorch rounds its slope to float32.
    cases.append(Case("nn.functional.hardsigmoid", T(37, low=-4, high=4)))
    reached = set()
    for case in filter(suits_finite_differences, cases):
        glasstorch._C._note_ops(True)
        is_right = passes(case, glasstorch)
        glasstorch._C._note_ops(False)
        if is_right:
            reached.update(glasstorch._C._noted_ops())
        else:
            # Some gradients are no derivative, by definition: an embedding's padding row gets none.
            assert not passes(case, torch), case.name

    index = json.loads((Path(glasstorch._C.__file__).parent / "_op_index.json").read_text())
    differentiable = {name for name, entry in index.items() if entry["node"]}
    # As in PyTorch, a draw from `normal` has a gradient of zero by definition.
    constant = {"normal.means", "normal.stds", "normal.tensors"}
    # A gamma draw moves as its quantile does, not as its rejection loop: see test_sampling.py.
    implicit = {"_sample_dirichlet", "_standard_gamma"}
    assert differentiable - reached == constant | implicit
