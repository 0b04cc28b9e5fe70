from matrix_cases import matrix_cases, refusals
from oracle import HALVES, NUMBERS, Case, T

PAIR = (2, 3, 3), (1, 3, 3)

CASES = [
    *matrix_cases("matrix_exp(a / 2); matrix_power(a, 1); matrix_power(strong(a), -1)", *PAIR),
    # Each matrix is squared as often as its own norm asks.
    *matrix_cases("matrix_exp(torch.stack([b[0] / 100, (b - b.mH)[0] * 3]))", *PAIR, order=1),
    # These are composites, with other nodes than PyTorch's.
    *matrix_cases(
        """
        cross(a, b); a.cross(b, 1); torch.cross(a, b); vecdot(a, b, dim=1); diagonal(a, offset=1)
        vecdot(a[0, 0], b[0, 0]); multi_dot([a[0, 0], a[1], b[0, :, :2], a[0, :2], b[0, 1]])
        torch.chain_matmul(a[0], b[0]); matrix_power(a, 0); vander(a[0], N=4)
        (a / 2).matrix_power(5); matrix_power(strong(a), -2)
        """,
        *PAIR,
        node=False,
    ),
    Case("linalg.cross", T(4, 3), T(4, 3), dtypes=NUMBERS, order=0),
    Case("matrix_exp", T(1, 1), dtypes=HALVES, order=0),
    *matrix_cases("matrix_exp(a[:0]); matrix_exp(a * torch.nan)", *PAIR, order=0),
    *refusals(
        """
        cross(a, b[0]); cross(a, b, dim=0); vecdot(a.long(), b.long()); multi_dot([a[0]])
        multi_dot([a[0], b[0, 0], a[0]]); multi_dot([a[0], b[0, :2]]); vander(a, N=1)
        matrix_power(a[:, :2], 2); matrix_exp(a.long()); torch.chain_matmul(a, b)
        """,
        *PAIR,
    ),
]
