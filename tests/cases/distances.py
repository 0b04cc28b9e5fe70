"""The distances between all pairs of vectors."""

from math import inf

from oracle import Case, T

REPEATED = T(values=[[1, 2], [1, 2], [4, 2]])


def to_itself(torch, x, **options):
    return torch.cdist(x, x, **options)


CASES = [
    case
    for p in (0, 0.5, 1, 2, 3, inf)
    for case in [
        Case("cdist", T(2, 1, 3, 5), T(3, 21, 5), p, terms=63),
        Case("nn.functional.pdist", T(11, 4), p, terms=11),
        Case(to_itself, REPEATED, p=p),
        Case("pdist", REPEATED, p),
    ]
]
CASES += [
    Case("cdist", T(3, 300), T(70, 300), compute_mode="donot_use_mm_for_euclid_dist", terms=300),
    # PyTorch ends this path with a view.
    Case("cdist", T(2, 30, 8), T(7, 8), terms=60, node=False),
    Case(to_itself, REPEATED, compute_mode="use_mm_for_euclid_dist", node=False),
    Case("cdist", T(3, 0), T(2, 0)),
    Case("cdist", T(0, 3), T(2, 3)),
    Case("pdist", T(1, 3)),
    Case("cdist", T(3), T(2, 3), raises=RuntimeError),
    Case("cdist", T(3, 2), T(2, 3), raises=RuntimeError),
    Case("cdist", T(3, 2), T(2, 2), -1, raises=RuntimeError),
    Case("cdist", T(3, 2), T(2, 2), compute_mode="fast", raises=ValueError),
    Case("pdist", T(3, 2), dtypes="int64", raises=RuntimeError),
]
