from oracle import ALL, Case, Named, T

CASES = [
    Case("empty", 2, 3, values=False),
    Case("empty", (2, 3, 4, 5), memory_format=Named("channels_last"), values=False),
    Case("empty_strided", (2, 3), (1, 4), values=False),
    Case("empty", 2, -3, raises=RuntimeError),
    Case("empty", 2**62, 4, raises=RuntimeError),
    Case("empty", 2**45, raises=RuntimeError),
    Case("empty", 2.0, raises=TypeError),
    Case("zeros", 2, 0),
    Case("zeros", (), dtype=Named("int8")),
    Case("zeros", size=[2], requires_grad=True),
    Case("zeros", 2, dtype=Named("int64"), requires_grad=True, raises=RuntimeError),
    Case("ones", 3, 5, dtype=Named("bfloat16"), device="cpu"),
    Case("ones", 3, out=T(0), dtypes=("float64", "int32"), order=0),
    *(Case("full", (2, 3), value) for value in (True, 7, 2.5)),
    Case("scalar_tensor", 3),
    Case("empty_like", T(2, 3), values=False),
    Case("zeros_like", T(2, 3, 4), dtypes=ALL),
    Case("ones_like", T(2, 3, layout="expanded"), dtype=Named("int32")),
    Case("full_like", T(2, 3), 2.5, dtypes=ALL, memory_format=Named("contiguous_format")),
    Case("Tensor.new_empty", T(1), 2, 3, values=False),
    Case("Tensor.new_zeros", T(1), (2, 3), dtypes=ALL),
    Case("Tensor.new_ones", T(1), 2, dtype=Named("bool")),
    Case("Tensor.new_full", T(1), (2,), 4),
]
CASES += [
    Case("empty_permuted", (2, 3, 4), (2, 0, 1), values=False),
    Case("empty_permuted", (2, 3), (0, 0), raises=RuntimeError),
    Case("empty_permuted", (2, 3), (-1, 0), raises=RuntimeError),
    Case("Tensor.new_empty_strided", T(2), (2, 3), (1, 4), values=False),
    # We fill a copy in place, and have that node.
    Case("fill", T(3, 4), 2.5, node=False),
    Case("fill", T(3, 4), T(), node=False),
]
