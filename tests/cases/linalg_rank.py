from matrix_cases import matrix_cases, refusals

SYSTEM = (2, 4, 3), (2, 4, 2)

CASES = [
    *matrix_cases(
        """
        pinv(strong(a)); pinv(strong(a.mT), rtol=1e-3); strong(a).pinverse(); pinv(strong(a), 1e-3)
        pinv(positive(a.mT), hermitian=True); pinv(strong(a)[..., :2] @ strong(a[:, :2]), atol=1e-3)
        """,
        *SYSTEM,
    ),
    # Residuals are computed from the solution, by ordinary ops.
    *matrix_cases(
        """
        lstsq(strong(a), b)[0]; lstsq(strong(a.mT), b[:, :3])[0]; lstsq(strong(a[0]), b[0, :, 0])[0]
        lstsq(strong(a), b, driver='gelsd'); lstsq(strong(a), b, driver='gels')
        """,
        *SYSTEM,
        node=False,
    ),
    *matrix_cases(
        """
        lstsq(strong(a), b); lstsq(strong(a[:1]), b, driver='gelss'); lstsq(a[:, :0], b[:, :0])
        matrix_rank(a); matrix_rank(a @ a.mH, hermitian=True); matrix_rank(a, atol=1.5, rtol=0.1)
        matrix_rank(a, 2.0); matrix_rank(a, rtol=b[:, 0, 0].abs() / 2); matrix_rank(a[:, :0])
        pinv(a, atol=b[:, 0, 0].abs() + 1); pinv(a[..., :0])
        """,
        *SYSTEM,
        order=0,
    ),
    *matrix_cases("lstsq(strong(a), b, 0.5, driver='gelsd')", *SYSTEM, order=0, meta=False),
    *refusals(
        """
        lstsq(a, b.mT); lstsq(a[0], b); lstsq(a, b, driver='none'); lstsq(a, b.float())
        pinv(a, hermitian=True); matrix_rank(a[0, 0]); torch.matrix_rank(a); torch.lstsq(b, a)
        """,
        *SYSTEM,
    ),
]
