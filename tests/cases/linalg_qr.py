from matrix_cases import matrix_cases, refusals

TALL = (2, 4, 3)
REFLECTIONS = TALL, (2, 3), (2, 4, 2)
PRODUCTS = """
householder_product(a / 2, b[:, :2] / 2); torch.orgqr(a / 2, b / 2); torch.ormqr(a / 2, b / 2, c)
torch.ormqr(a / 2, b / 2, c.mT, left=False); torch.ormqr(a / 2, b / 2, c, transpose=True)
"""

CASES = [
    *matrix_cases("qr(strong(a)); qr(strong(a.mT), 'complete'); strong(a[0, 1:]).qr()", TALL),
    *matrix_cases(
        "qr(a, 'complete'); qr(a, 'r'); a.geqrf(); qr(a[..., :0], 'complete'); qr(a[:0])",
        TALL,
        order=0,
    ),
    *matrix_cases(PRODUCTS, *REFLECTIONS, order=0),
    # With a gradient, the plain form runs.
    *matrix_cases(PRODUCTS, *REFLECTIONS, node=False),
    *refusals(
        """
        qr(a, 'thin'); qr(b[0]); householder_product(a.mT, b); householder_product(a, b[0])
        torch.ormqr(a, b, c.mT); qr(a.requires_grad_(), 'r').R.sum().backward()
        qr(a.requires_grad_(), 'complete').R.sum().backward()
        """,
        *REFLECTIONS,
    ),
]
