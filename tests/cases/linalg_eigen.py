"""Vectors are fixed only up to a phase, so they appear in products where it cancels."""

from matrix_cases import matrix_cases, refusals

SQUARE = (2, 3, 3)

CASES = [
    *matrix_cases(
        """
        eigvalsh(positive(a)); eigh(positive(a), 'U').eigenvalues
        [(v * w.unsqueeze(-2).sin()) @ v.mH for w, v in [eigh(positive(a))]]
        """,
        SQUARE,
    ),
    # The complex arithmetic that follows runs on the parts, with its own nodes and strides.
    *matrix_cases(
        """
        eigvals(strong(a)).sin().sum(-1); eig(strong(a)).eigenvectors.abs().sum(-1)
        [(v * w.unsqueeze(-2).sin()) @ inv(v) for w, v in [eig(strong(a))]]
        """,
        SQUARE,
        node=False,
        strides=False,
    ),
    *matrix_cases(
        """
        eigvalsh(a); eigvalsh(a, 'U'); eigvals(a).abs().sum(-1); svdvals(a); eigh(a[:0])
        a.svd(compute_uv=False); svd(a[:, :0]); svd(a[..., :0], False); eigh(a[:, :0, :0])
        """,
        SQUARE,
        order=0,
    ),
    # Repeated values do no harm to a gradient that does not pass through the vectors.
    *matrix_cases(
        "eigvalsh(a.diag_embed() * 0 + a[0] * 0).sum(); svdvals(a.new_ones(2).diag() * a[0]).sum()",
        (3,),
        order=1,
    ),
    *refusals(
        """
        svd(a * torch.nan); eigh(a * torch.nan); eig(a * torch.inf); eigh(a, 'X'); eig(a[:, :2])
        svd(a, driver='gesvd'); svdvals(a.long()); torch.symeig(a); a.eig()
        """,
        SQUARE,
    ),
]
for shape in (SQUARE, (4, 2), (2, 2, 4)):
    CASES += matrix_cases(
        """
        svdvals(strong(a)); svd(strong(a)).S; [u @ vh for u, s, vh in [svd(strong(a), False)]]
        [(u * s.unsqueeze(-2).sin()) @ v.mH for u, s, v in [strong(a).svd()]]
        """,
        shape,
    )
