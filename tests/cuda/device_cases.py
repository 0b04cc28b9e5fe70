"""Runs a `Case` of tests/oracle.py on CUDA tensors, against PyTorch on the CPU."""

import copy
import functools

import pytest

import glasstorch


def call_on_cuda(target, framework, *args, **kwargs):
    """Calls a case's target, and waits for any error that its kernels find."""
    if callable(target):
        function = functools.partial(target, framework)
    else:
        function = functools.reduce(getattr, target.split("."), framework)
    if framework is not glasstorch:
        return function(*args, **kwargs)
    with glasstorch.device("cuda"):
        results = function(*args, **kwargs)
    glasstorch.cuda.synchronize()
    return results


def on_cuda(case):
    case = copy.copy(case)
    case.target = functools.partial(call_on_cuda, case.target)
    case.device, case.meta = "cuda", False
    return case


def check_on_cuda(case):
    """Values, dtypes, strides and gradients must agree, and no op may run through the CPU."""
    case = on_cuda(case)
    case.node = False
    with glasstorch.cuda.forbid_fallbacks():
        case.check()


def each_case(quick, slow):
    """Parametrizes a test of `case`. Only the `quick` ones are part of `make test`."""
    cases = [*quick, *(pytest.param(case, marks=pytest.mark.slow) for case in slow)]
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)
