"""Scaled dot-product attention."""

import numpy as np

from oracle import FLOATS, Case, T

ATTENTION = "nn.functional.scaled_dot_product_attention"


def heads(batch, count, queries, keys, width, value_width=None, shared=None, layout=None):
    return (
        T(*batch, count, queries, width, layout=layout),
        T(*batch, shared or count, keys, width, layout=layout),
        T(*batch, shared or count, keys, value_width or width, layout=layout),
    )


def fused(*args, terms=64, **kwargs):
    """PyTorch fuses in fewer cases than we do, and in the others its last node is another."""
    return Case(ATTENTION, *args, terms=terms, node=False, **kwargs)


def from_one_projection(torch, projection):
    query, key, value = (part.view(2, 37, 3, 8).transpose(1, 2) for part in projection.split(24, 2))
    return torch.nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)


def with_hidden_rows(queries, keys, hidden):
    """A mask under which query 0 sees nothing, and query 1 only the last key."""
    mask = np.zeros((queries, keys))
    mask[0], mask[1, :-1] = hidden, hidden
    return T(values=mask, grad=False)


CASES = [
    Case(ATTENTION, *heads([2], 3, 17, 21, 8, layout="contiguous"), dtypes=FLOATS, terms=64),
    Case(from_one_projection, T(2, 37, 72, layout="contiguous"), terms=64),
    *[
        fused(
            *heads([1], 2, queries, keys, width),
            is_causal=causal,
            terms=4 * max(queries, keys, width),
        )
        for queries, keys, width in [
            (1, 1, 1),
            (1, 300, 40),
            (4, 9, 5),
            (45, 7, 16),
            (33, 70, 67),
            (290, 530, 16),
        ]
        for causal in (False, True)
    ],
    fused(*heads([2], 2, 5, 7, 4, value_width=19), scale=-0.3, order=2),
    fused(
        *heads([2], 6, 5, 7, 4, value_width=3, shared=2), enable_gqa=True, is_causal=True, order=2
    ),
    fused(*heads([2], 6, 1, 7, 4, shared=2), T(2, 6, 1, 7, grad=False), enable_gqa=True),
    fused(T(2, 4, 5, 3), T(2, 2, 7, 3), T(2, 1, 7, 3), enable_gqa=True),
    fused(T(5, 4), T(7, 4), T(7, 3), T(5, 7, dtype="bool"), order=2),
    fused(*heads([], 3, 5, 7, 4), T(3, 1, 7, grad=False)),
    fused(*heads([2, 2], 3, 5, 7, 4), T(2, 1, 5, 7, dtype="bool")),
    fused(T(2, 3, 5, 4, layout="contiguous"), T(1, 1, 7, 4), T(7, 4)),
    *[
        fused(*heads([2], 3, 14, 21, 8), T(*shape, dtype=dtype, grad=False))
        for shape in [(14, 21), (2, 1, 1, 21), (2, 3, 14, 21), (14, 1)]
        for dtype in ("bool", None)
    ],
    fused(*heads([2], 3, 14, 21, 8), T(14, 21, dtype="bool"), dtypes=FLOATS[2:]),
    fused(*heads([2], 3, 5, 5, 8, layout="contiguous"), T(5, 5, grad=False), is_causal=True),
    fused(*heads([1], 2, 6, 300, 4), with_hidden_rows(6, 300, -np.inf), terms=300),
    fused(*heads([1], 2, 6, 9, 4, value_width=3), with_hidden_rows(6, 9, -np.inf), order=2),
    fused(*heads([1], 2, 6, 9, 4, value_width=3), with_hidden_rows(6, 9, -1e30)),
    fused(*heads([2], 3, 5, 7, 4), T(3, 5, 7), order=2),
    fused(*heads([2], 3, 5, 7, 4, layout="contiguous"), dropout_p=1.0),
    fused(*heads([2], 3, 5, 7, 4), T(5, 7), dropout_p=1.0),
    *[fused(*heads([2], 3, *sizes, value_width=2)) for sizes in [(0, 7, 4), (5, 0, 4), (5, 7, 0)]],
    *[
        Case(ATTENTION, *args, raises=RuntimeError, **kwargs)
        for args, kwargs in [
            ((T(4), T(4), T(4)), {}),
            ((T(5, 4), T(7, 3), T(7, 4)), {}),
            ((T(5, 4), T(7, 4), T(6, 4)), {}),
            ((T(5, 4), T(7, 4), T(7, 4, dtype="float16")), {}),
            (heads([2], 4, 5, 7, 4, shared=2), {}),
            (heads([2], 4, 5, 7, 4, shared=3), {"enable_gqa": True}),
            ((*heads([2], 3, 5, 7, 4), T(5, 6)), {}),
            ((*heads([2], 3, 5, 7, 4), T(5, 7, dtype="int64")), {}),
            (heads([2], 3, 5, 7, 4), {"dropout_p": 1.5}),
        ]
    ],
    # Dropout's masks are our own: tests/test_attention.py checks them.
    Case(ATTENTION, *heads([2], 3, 5, 7, 4, layout="contiguous"), dropout_p=0.5, values=False),
]
