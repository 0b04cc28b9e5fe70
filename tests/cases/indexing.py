"""Subscripts, and the ops that pick slices or elements by position."""

import numpy as np

from oracle import ALL, FLOATS, Case, T

S = np.s_
SUMS = ("float32", "float64", "float16", "int64", "int32", "uint8", "bool")


def at(*positions, dtype="int64"):
    return T(values=positions, dtype=dtype)


def below(high, *shape, low=0, dtype="int64"):
    return T(*shape, dtype=dtype, low=low, high=high)


def mask(*shape):
    return T(*shape, dtype="bool")


def get(torch, x, subscript):
    return x[subscript]


def assign(torch, x, subscript, value):
    x[subscript] = value
    return x


def increase(torch, x, subscript):
    x[subscript] += 1
    return x


BASIC = [
    1, -1, np.int64(2), S[:], S[...], (), None, S[1:], S[::2], S[:, :], S[5:1], S[: 2**70],
    S[:, 1], S[..., -2], S[1, None, :3, ...], S[-9:9, ..., 1::3], S[0, 1, 2], np.array(1),
]  # fmt: skip
ADVANCED = [
    True, False, S[:, True], [2, 0], [], range(2), S[[0, 2], :, [1, -1]], S[:, [[0], [3]], [1, 2]],
    S[1, :, (0, 4)], S[None, [1], None], np.array([[0], [2]], dtype="int16"),
    at(2, 0, dtype="int32"),
]  # fmt: skip
MASKED = [
    mask(3),
    mask(3, 4),
    mask(3, 4, 5),
    S[:, mask(4, 5)],
    S[..., mask(5)],
    [True, False, True],
]
WRONG = [
    (3, IndexError), (-4, IndexError), (S[0, 0, 0, 0], IndexError), ([0, 3], IndexError),
    (S[[0, 1], [0, -5]], IndexError), (S[[0, 1], [0, 1, 2]], IndexError), (mask(2), IndexError),
    (1.0, IndexError), (T(2), IndexError), (at(0, dtype="int8"), IndexError), (2**70, ValueError),
    (S[::-1], ValueError), (S[::0], ValueError), (S[1.0:], TypeError), (S[:, "a"], TypeError),
]  # fmt: skip

CASES = [
    *(Case(get, T(3, 4, 5), subscript, order=2) for subscript in BASIC + ADVANCED),
    *(Case(get, T(3, 4, 5), subscript, meta=False, order=2) for subscript in MASKED),
    *(Case(get, T(3, 4, 5), subscript, raises=error) for subscript, error in WRONG),
    *(Case(assign, T(3, 4, 5), subscript, 1, raises=error) for subscript, error in WRONG),
    *(Case(assign, T(3, 4, 5), subscript, 2.5, order=0) for subscript in BASIC),
    *(Case(assign, T(3, 4, 5), subscript, 2.5) for subscript in ADVANCED + MASKED),
    *(Case(assign, T(3, 4, 5), subscript, T(1, 1, 1, 1, 1)) for subscript in BASIC + ADVANCED),
    *(Case(increase, T(3, 4, 5), subscript, meta=False) for subscript in [1, [0, 0], *MASKED]),
    Case(get, T(5, 3), below(5, 4, 2, low=-5), dtypes=ALL, terms=8),
    Case(get, T(300, 257), below(300, 500), terms=8),
    Case(get, T(9, 2000), below(9, 40), terms=16),
    Case(get, T(300, 257), mask(300, 257), meta=False),
    Case(get, T(2, 3, 4, 5, layout="channels_last"), S[:, :, [0, 1]]),
    Case(get, T(3, 4), T(values=1, dtype="int64"), meta=False),
    Case(get, T(3, 4), [[0, 1], [1, 2]]),
    Case(get, T(3, 4), at(1, 0, 1, dtype="uint8"), meta=False),
    Case(get, T(2, 2, 3), np.eye(2, dtype=bool), meta=False),
    Case(get, T(3, 0), [1, 2]),
    Case(get, T(0, 3), [0], raises=IndexError),
    Case(get, T(), 0, raises=IndexError),
    Case(get, T(), True),
    Case(assign, T(5, 3), at(4, -5), T(2, 3), dtypes=ALL, order=2),
    Case(assign, T(300, 257), mask(300, 257), 1, dtypes=ALL),
    Case(assign, T(4, 3), mask(4, 3), T(dtype="float64")),
    Case(assign, T(4, 3), S[1:3], T(3, dtype="int32")),
    Case(assign, T(4), 0, 1e9, dtypes=FLOATS),
    Case(assign, T(4), [0], 300, dtypes="uint8", raises=RuntimeError),
    Case(assign, T(4), [0], T(1, dtype="int64"), raises=RuntimeError),
    Case(assign, T(4, 3), [0], T(2), raises=RuntimeError),
    Case(assign, T(4), at(True, False, True, True, dtype="bool"), T(2), raises=RuntimeError),
    Case(assign, T(4, 2), 0, [1, 2], raises=TypeError),
    Case("index_put", T(5, 3), (at(4, 1), at(0, 2)), T(2), order=2),
    Case("index_put", T(5, 3), (below(5, 6),), T(6, 3), True, dtypes=SUMS, terms=16, order=2),
    Case("Tensor.index_put_", T(9, 700), (below(9, 90),), T(700), accumulate=True, terms=90),
    Case("Tensor.index_put_", T(5, 3), (mask(5),), T(3), accumulate=True),
    Case("Tensor.index_put_", T(5), (at(0, 5),), T(2), True, dtypes=SUMS, raises=IndexError),
    *(Case("index_select", T(4, 5, 3), dim, below(3, 6), order=2, terms=6) for dim in (0, 1, -1)),
    Case("index_select", T(4, 5), 1, at(4, 0, dtype="int32"), dtypes=ALL),
    Case("index_select", T(4, 5), 0, below(4)),
    Case("index_select", T(4, 5), 0, below(4, 0)),
    Case("index_select", T(), 0, at(0)),
    Case("index_select", T(4, 5), 0, at(-1), raises=IndexError),
    Case("index_select", T(4, 5), 1, at(5), raises=RuntimeError),
    Case("index_select", T(4, 5), 0, below(4, 2, 2), raises=IndexError),
    Case("index_add", T(4, 5), 0, below(4, 6), T(6, 5), dtypes=SUMS, terms=16, order=2),
    Case("Tensor.index_add_", T(4, 5), 1, below(5, 3), T(4, 3), alpha=-2, terms=3),
    Case("index_add", T(), 0, at(0), T()),
    Case("Tensor.index_add_", T(4), 0, at(0, 4), T(2), raises=IndexError),
    Case("index_add", T(4, 5), 0, at(0), T(1, 1), raises=RuntimeError),
    Case("index_copy", T(4, 5), 1, at(3, 0), T(4, 2), dtypes=ALL, order=2),
    Case("Tensor.index_copy_", T(4), 0, at(3), T()),
    Case("Tensor.index_copy_", T(4), 0, at(0, -1), T(2), raises=IndexError),
    Case("index_copy", T(4, 5), 0, at(0), T(1, 4), raises=RuntimeError),
    Case("index_fill", T(4, 5), 1, at(-1, 0), 1, dtypes=ALL),
    Case("Tensor.index_fill_", T(4, 5), 0, at(1, 1, 3), T(), terms=10, order=2),
    Case("Tensor.index_fill_", T(4), 0, at(0, 4), 1, raises=IndexError),
    Case("take", T(4, 5), below(20, 2, 3, low=-20), dtypes=ALL, order=2),
    Case("take", T(4), at(4), raises=IndexError),
    Case("Tensor.put", T(4, 5), at(7, -1), T(2, 1), dtypes=ALL, order=2),
    Case("Tensor.put_", T(2, 2), below(4, 9), T(9), accumulate=True, terms=9),
    Case("Tensor.put_", T(2, 2), at(0, 4), T(2), raises=IndexError),
]
