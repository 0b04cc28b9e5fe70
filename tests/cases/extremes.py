"""The largest and smallest elements, and where they are."""

from math import inf, nan

from oracle import ALL, NUMBERS, Case, T

SPECIAL = [[1, 3, 3, 1], [2, nan, 5, nan], [-inf, -inf, -inf, -inf], [inf, 0, inf, -inf]]

CASES = [
    *(
        case
        for name in ("amax", "amin")
        for case in [
            Case(name, T(5, 37), dtypes=ALL),
            Case(name, T(5, 37), 0, True, dtypes=ALL),
            Case(name, T(3, 4, 5), (0, 2)),
            Case(name, T()),
            Case(name, T(0, 3), 1),
            Case(name, T(values=SPECIAL), 1),
            Case(name, T(0, 3), raises=RuntimeError),
            Case(name, T(0, 3), 0, raises=IndexError),
        ]
    ),
    *(
        case
        for name in ("max", "min")
        for case in [
            Case(name, T(5, 37), dtypes=ALL),
            Case(name, T(5, 37), 1, dtypes=ALL),
            Case(name, T(3, 5, 19), 1, True, order=2),
            Case(name, T(3, 301), -1),
            Case(name, T(), 0),
            Case(name, T(0, 3), 1),
            Case(name, T(3, 4), T(4), dtypes=ALL),
            Case(name, T(values=SPECIAL), 0),
            Case(name, T(values=SPECIAL), 1),
            Case(name, T(values=SPECIAL[0])),
            Case(name, T(values=SPECIAL[1])),
            Case(name, T(0), raises=RuntimeError),
            Case(name, T(0, 3), 0, raises=IndexError),
        ]
    ),
    *(
        case
        for name in ("argmax", "argmin")
        for case in [
            Case(name, T(5, 37), dtypes=NUMBERS),
            Case(name, T(5, 37), 0, dtypes=NUMBERS),
            Case(name, T(2, 3, 4), keepdim=True),
            Case(name, T()),
            Case(name, T(values=SPECIAL), 1, True),
            Case(name, T(0), raises=IndexError),
            Case(name, T(3, dtype="bool"), raises=RuntimeError),
        ]
    ),
    # A composite of amin and amax.
    Case("aminmax", T(5, 7), dtypes=ALL, node=False),
    Case("aminmax", T(5, 7), dim=1, keepdim=True, node=False),
]
