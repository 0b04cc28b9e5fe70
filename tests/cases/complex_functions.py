from math import inf

from oracle import Case, T

# complex.py has the ordinary cases. These are on the branch cuts, tiny, huge and infinite.
REAL = [-2.0, -2.0, 2.0, 0.0, -0.0, 1e-9, 80.0, -inf]
IMAG = [0.0, -0.0, -0.0, 2.0, -2.0, -1e-9, 0.0, 0.0]


def at_the_edges(torch, real, imag, name):
    return torch.view_as_real(getattr(torch.complex(real, imag), name)())


def tiny(torch, real, imag, name):
    return at_the_edges(torch, real * 1e-12, imag * 1e-12, name) * 1e12


CASES = [
    *(
        Case(at_the_edges, T(values=REAL), T(values=IMAG), name, order=0, strides=False)
        for name in ("sqrt", "exp", "log", "tanh", "atan", "acosh", "atanh")
    ),
    *(Case(tiny, T(9), T(9), name, order=0, strides=False) for name in ("expm1", "log1p")),
]
