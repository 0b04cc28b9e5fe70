from matrix_cases import matrix_cases, refusals

SYSTEM = (2, 1, 3, 3), (2, 3, 2)

CASES = [
    *matrix_cases(
        """
        solve(strong(a), b); solve_ex(strong(a), b); inv(strong(a)); strong(a).inverse()
        solve_triangular(positive(a), b, upper=True)
        solve_triangular(positive(a), b.mT, upper=False, left=False)
        solve_triangular(a.mT, b, upper=False, unitriangular=True)
        lu_solve(*lu_factor(strong(a)), b); lu_solve(*lu_factor(strong(a)), b, adjoint=True)
        b.lu_solve(*lu_factor(strong(a))); b.cholesky_solve(cholesky(positive(a)))
        torch.cholesky_solve(b, cholesky(positive(a), upper=True), upper=True)
        cholesky(positive(a)).cholesky_inverse()
        cholesky(positive(a), upper=True).cholesky_inverse(True)
        """,
        *SYSTEM,
    ),
    *matrix_cases("solve(strong(a), b)", (13, 13), (2, 13, 2)),
    # These end in views here, and so have other nodes. A batch of vectors is contiguous.
    *matrix_cases(
        """
        solve(strong(a), b.mT, left=False); solve(strong(a), b[0, :, 0])
        solve(strong(a), a[..., 0]).contiguous(); lu_solve(*lu_factor(strong(a)), b.mT, left=False)
        torch.triangular_solve(b, positive(a), transpose=True)[0]
        tensorinv(strong(a[0, 0]).view(3, 1, 3), ind=2)
        tensorsolve(strong(a[0, 0]).view(1, 3, 3), b[0, :, 0], dims=[0, 2])
        """,
        *SYSTEM,
        node=False,
    ),
    *matrix_cases(
        """
        ldl_solve(*ldl_factor(positive(a), hermitian=True), b, hermitian=True)
        ldl_solve(*ldl_factor(strong(a) + strong(a).mT), b); inv_ex(a * 0).info
        torch.triangular_solve(b, positive(a)); solve(a, b[..., :0]); inv(a[..., :0, :0])
        """,
        (2, 3, 3),
        (2, 3, 2),
        order=0,
    ),
    *refusals(
        """
        inv(a * 0); solve(a * 0, b); solve(a, b.mT); solve(a, b.float()); inv(b); inv(a.long())
        lu_solve(a, lu_factor(a)[1] * 0, b); lu_solve(a, lu_factor(a)[1].long(), b)
        ldl_solve(a, lu_factor(a)[1] + 3, b); torch.cholesky_inverse(a * 0); tensorinv(b, 1)
        tensorsolve(b, a); torch.solve(b, a)
        """,
        *SYSTEM,
    ),
]
