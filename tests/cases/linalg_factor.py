from matrix_cases import matrix_cases, refusals

SQUARE = (2, 3, 3)

CASES = [
    *matrix_cases("cholesky(positive(a)); cholesky_ex(positive(a), upper=True)", SQUARE),
    *matrix_cases("det(strong(a)); slogdet(strong(a)); a.det(); strong(a).slogdet()", SQUARE),
    *matrix_cases("det(a); slogdet(a); cholesky_ex(a); lu_factor_ex(a)", (2, 0, 0), order=0),
    # Beyond twelve rows, real matrices go to LAPACK too.
    *matrix_cases(
        "lu_factor(strong(a)); cholesky(positive(a)); slogdet(strong(a))", (13, 13), order=0
    ),
    # A singular matrix, beside a regular one, has cofactors and so a gradient.
    *matrix_cases(
        "det(a * torch.arange(6.0).view(2, 3, 1).clamp(max=1))", SQUARE, order=1, meta=False
    ),
    # These are composites here, and have nodes of their own in PyTorch.
    *matrix_cases("positive(a).cholesky(); positive(a).logdet()", SQUARE, node=False),
    *matrix_cases("a.logdet()", (6, 2, 2), order=0),
    *matrix_cases(
        """
        ldl_factor(a + a.mT); ldl_factor_ex(a + a.mH, hermitian=True); cholesky_ex(a + a.mH).info
        lu_factor_ex(a * 0); slogdet(a * 0); torch.lu(a, get_infos=True); a.lu()
        torch.lu_unpack(*lu_factor(a), unpack_data=False)
        """,
        (2, 5, 5),
        order=0,
    ),
    *refusals("cholesky(-positive(a)); cholesky(a * torch.nan); lu_factor(a * 0)", SQUARE),
    *refusals("lu(a, pivot=False); det(a[0, 0]); det(a[:, :2]); cholesky(a.half())", SQUARE),
    *refusals("torch.lu_unpack(a, lu_factor(a)[1] + 3); torch.lu_unpack(a, a[0].int())", SQUARE),
]
for shape in (SQUARE, (4, 2), (2, 2, 4)):
    CASES += matrix_cases("lu_factor(strong(a))", shape)
    CASES += matrix_cases("lu(strong(a))", shape, node=False)
