"""The cases of tests/cases/ agree on CUDA with PyTorch on the CPU, as far as docs/cuda.md says."""

import re

import pytest
import torch

import glasstorch
from cuda.device_cases import on_cuda
from oracle import Run
from test_ops import CASES

pytestmark = [
    pytest.mark.slow,
    pytest.mark.needs("cublas", "cudnn"),
    pytest.mark.filterwarnings("ignore"),
]

# Among tied elements, or repeated indices, a GPU may pick another. NaN samples as zero there.
OTHER_VALUES = re.compile(r"topk|top_among_nans|scatter\(300x9|.*grid_sample\(1x2x4x4,1x1x4x2")
# The batch sizes of packed sequences must stay on the CPU. test_recurrent.py has such cases.
PACKED = re.compile(r"(lstm|gru|rnn_tanh|rnn_relu)\(\d+x\d+,\d+,")


def draws(case, dtype):
    Run(case, torch, dtype, "contiguous")()
    return not torch.get_rng_state().equal(torch.manual_seed(1234).get_state())


def is_raised_by_a_kernel(case, dtype):
    """Such an error is an IndexError whatever the op, and comes after the op's other writes."""
    with pytest.raises((case.raises, IndexError)) as caught:
        Run(case, glasstorch, dtype, "gaps", device="cuda")()
    return "by a kernel of" in str(caught.value)


@pytest.mark.parametrize("case", CASES)
def test_case(case):
    case = on_cuda(case)
    if case.name.startswith("get_device"):
        assert Run(case, glasstorch, "float32", "gaps", device="cuda")().returned == 0
        return
    if PACKED.match(case.name) and not case.raises:
        with pytest.raises(TypeError, match="on cuda"):
            Run(case, glasstorch, "float32", "gaps", device="cuda")()
        return
    for dtype in dict.fromkeys([case.dtypes[0], case.dtypes[-1]]):
        if case.raises and is_raised_by_a_kernel(case, dtype):
            continue
        if not case.raises and (OTHER_VALUES.match(case.name) or draws(case, dtype)):
            case.values = False
        with glasstorch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            case.check_one(dtype, "gaps", with_meta=False)
