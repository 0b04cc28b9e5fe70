"""`nn.init` draws what PyTorch's draws, in every floating dtype and layout."""

import pytest

from both import for_each_word, same_as_pytorch

FILLS = """
    uniform_(x,-1,3) normal_(x,1,0.1) constant_(x,2.5) ones_(x) zeros_(x) xavier_uniform_(x,2)
    xavier_normal_(x) kaiming_uniform_(x,5**0.5) kaiming_normal_(x,0,'fan_out','relu')
    trunc_normal_(x) trunc_normal_(x,std=0.02) trunc_normal_(x,0,1,-0.7,0.7)
    trunc_normal_(x,0,1,1,1.5) trunc_normal_(x,0.5,2,-0.1,0.3) dirac_(x) dirac_(x,2) eye_(x[...,0])
    sparse_(x[...,0],0.4) sparse_(x[0],0.5,1,own) trunc_normal_(x,generator=own)
    kaiming_uniform_(x,generator=own) _no_grad_trunc_normal_(x,0,1,-1,1)
"""


def run(torch, call, x):
    return eval(f"torch.nn.init.{call}", {"torch": torch, "x": x, "own": torch.Generator()})


def weights(torch, dtype):
    for shape in [(2, 2, 3), (6, 5, 3), (40, 3, 2)]:
        yield torch.zeros(shape, dtype=getattr(torch, dtype), requires_grad=True)
    yield torch.zeros(3, 5, 6, dtype=getattr(torch, dtype)).permute(2, 1, 0)


@for_each_word("dtype", "float32 float64 float16 bfloat16")
@for_each_word("call", FILLS)
@same_as_pytorch
def test_fill(torch, call, dtype):
    for x in weights(torch, dtype):
        run(torch, call, x)
        yield x.float() if "16" in dtype else x  # which asks halves for the same bits


@for_each_word("dtype", "float32 float64")
@for_each_word("call", "orthogonal_(x) orthogonal_(x,2,own)")
@same_as_pytorch
def test_orthogonal(torch, call, dtype):
    yield [run(torch, call, x) for x in weights(torch, dtype) if x.is_contiguous()]


@for_each_word("call", "uniform(x) normal(x) xavier_normal(x) kaiming_normal(x) orthogonal(x)")
@same_as_pytorch
def test_old_names_warn(torch, call):
    with pytest.warns(FutureWarning, match="deprecated"):
        yield run(torch, call, torch.zeros(4, 5))
