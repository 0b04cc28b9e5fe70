"""Further ways to cut a tensor into views."""

from oracle import ALL, Case, T


def written_piece(torch, x):
    first, second = x.clone().unsafe_chunk(2, 1)
    return first.sigmoid_() + second


CASES = [
    *(Case(name, T(4, 6, 2), 2, dtypes=ALL) for name in ("hsplit", "vsplit", "dsplit")),
    *(Case(name, T(4, 6, 3), [1, 2]) for name in ("hsplit", "vsplit", "Tensor.dsplit")),
    Case("hsplit", T(6), 3),
    Case("hsplit", T(5), 2, raises=RuntimeError),
    Case("hsplit", T(4), 0, raises=RuntimeError),
    Case("vsplit", T(4), 2, raises=RuntimeError),
    Case("dsplit", T(4, 2), [1], raises=RuntimeError),
    Case("tensor_split", T(7, 2), T(values=[1, 5], dtype="int64"), meta=False),
    Case("tensor_split", T(2, 7), T(values=3, dtype="int64"), 1, meta=False),
    Case("tensor_split", T(7), T(values=[1], dtype="int32"), raises=RuntimeError),
    Case("narrow", T(3, 7), 1, T(values=2, dtype="int32"), 4, meta=False),
    Case("narrow", T(7), 0, T(values=[1, 2], dtype="int64"), 4, raises=RuntimeError),
    # Our pieces are slices, each with a node of its own.
    Case("unsafe_chunk", T(3, 7), 3, 1, node=False),
    Case("unsafe_split", T(5, 2), 2, node=False),
    Case("Tensor.unsafe_split_with_sizes", T(5, 2), [1, 0, 4], node=False),
    Case(written_piece, T(3, 4)),
]
