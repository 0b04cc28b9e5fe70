"""Memory is shared with NumPy in both directions."""

import gc
import weakref

import numpy as np
import pytest
import torch

import glasstorch
from programs import raises_as_pytorch, same_as_pytorch


@pytest.mark.parametrize(
    "code", ["?", "u1", "i1", "i2", "i4", "i8", "u2", "u4", "u8", "f2", "f4", "f8"]
)
def test_round_trip_shares_memory(code):
    def program(torch):
        array = np.ones((4, 6), dtype=code)[1:, ::2].T
        tensor = torch.from_numpy(array)
        back = tensor.numpy()
        array[0, 1] = 0
        return tensor, back, back.strides, np.shares_memory(array, back)

    same_as_pytorch(program)()


@same_as_pytorch
def test_writes_show_on_both_sides(torch):
    tensor = torch.zeros(3)
    tensor.numpy()[0] = 1
    np.asarray(tensor)[1] = 2
    np.array(tensor.numpy())[2] = 3
    array = np.zeros(2)
    torch.as_tensor(array).add_(1)
    torch.tensor(array).add_(1)
    return tensor, array, torch.tensor(2.0).numpy(), torch.empty(0, 2).numpy(), np.sqrt(tensor)


def test_each_side_keeps_the_other_alive_and_no_longer():
    array = np.arange(1000.0)
    alive = weakref.ref(array)
    view = glasstorch.from_numpy(array)[10:]
    del array
    gc.collect()
    assert (alive() is not None, view[0].item()) == (True, 10)
    del view
    assert alive() is None

    exported = glasstorch.full((100_000,), 3.0).numpy()
    glasstorch.zeros(100_000)
    assert exported.sum() == 300_000


@pytest.mark.parametrize(
    ("error", "program"),
    [
        (ValueError, lambda torch: torch.from_numpy(np.arange(3)[::-1])),
        (ValueError, lambda torch: torch.from_numpy(np.arange(3, dtype=">i4"))),
        (TypeError, lambda torch: torch.from_numpy(np.array(["a"]))),
        (TypeError, lambda torch: torch.from_numpy(np.array([None]))),
        (TypeError, lambda torch: torch.from_numpy(np.zeros(1, dtype="datetime64[s]"))),
        (TypeError, lambda torch: torch.from_numpy([1])),
        (TypeError, lambda torch: torch.ones(1).bfloat16().numpy()),
        (TypeError, lambda torch: torch.ones(1, device="meta").numpy()),
        (RuntimeError, lambda torch: torch.ones(1, requires_grad=True).numpy()),
    ],
)
def test_what_cannot_be_shared(error, program):
    raises_as_pytorch(error)(program)()


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "bfloat16", "float32", "complex128"])
def test_dlpack_shares_memory_with_pytorch_both_ways(dtype):
    theirs = torch.ones(3, 4, dtype=getattr(torch, dtype))[1:].t()
    ours = glasstorch.from_dlpack(theirs)
    back = torch.from_dlpack(ours)
    ours[0, 1] = 0
    assert (ours.stride(), back.stride(), back.dtype) == ((1, 4), (1, 4), theirs.dtype)
    assert theirs.tolist() == ours.tolist() == back.tolist() != torch.ones(4, 2).tolist()


def test_dlpack_with_numpy_and_capsules():
    tensor = glasstorch.arange(3)
    assert np.shares_memory(np.from_dlpack(tensor), tensor.numpy())
    capsule = glasstorch.utils.dlpack.to_dlpack(tensor)
    assert glasstorch.from_dlpack(capsule).data_ptr() == tensor.data_ptr()
    with pytest.raises(RuntimeError, match="unused DLPack capsule"):
        glasstorch.from_dlpack(capsule)
    with pytest.raises(RuntimeError, match="read-only"):
        glasstorch.from_dlpack(np.frombuffer(bytes(8))).zero_()
