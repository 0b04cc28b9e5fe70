"""Softmax and its relatives."""

from math import inf, nan

from cases.complex import on_complex
from oracle import FLOATS, Case, T

SPECIAL = [[1000, 999, -1000], [-inf, 0, 1], [-inf, -inf, -inf], [inf, 0, 1], [0, nan, 1]]


def backward_data(torch, grad, output):
    holder = torch if hasattr(torch, "_softmax_backward_data") else torch._C
    return holder._softmax_backward_data(grad, output, 1, output.dtype)


CASES = [
    *(
        case
        for name in ("softmax", "log_softmax")
        for case in [
            Case(name, T(3, 37), -1, dtypes=FLOATS),
            *(Case(name, T(3, length), 1, terms=length) for length in (0, 1, 7, 16, 1100)),
            Case(name, T(2, 5, 19), 1, order=2),
            Case(name, T(70, 3), 0, terms=70),
            Case(name, T(3, 300), 0),
            Case(name, T(), 0),
            Case(lambda torch, x, n=name: getattr(x, n)(0, torch.float64), T(5), name=name),
            Case(name, T(values=SPECIAL), 1),
            Case(name, T(values=[list(column) for column in zip(*SPECIAL, strict=True)]), 0),
            Case(name, T(3), 2, raises=IndexError),
            Case(name, T(3, dtype="int64"), 0, raises=NotImplementedError),
        ]
    ),
    *(
        Case(f"nn.functional.{name}", T(*shape), dim)
        for name in ("softmax", "log_softmax", "softmin")
        for shape, dim in [((2, 5), 0), ((2, 5), None), ((2, 3, 4), None)]
    ),
    Case(
        backward_data,
        T(3, 5, layout="contiguous"),
        T(3, 5, layout="contiguous"),
        node=False,
        terms=5,
    ),
    *(on_complex(f"a.{name}(1, x.dtype)") for name in ("softmax", "log_softmax")),
]
