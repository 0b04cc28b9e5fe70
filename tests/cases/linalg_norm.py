from matrix_cases import matrix_cases, refusals

SQUARE = (2, 3, 3)

CASES = [
    # The last step of each is some view or reduction, which need not be PyTorch's.
    *matrix_cases(
        """
        vector_norm(a, 3, (0, 2), True); norm(a); norm(a, 1, 1); norm(a[0], -1); norm(a[0], 'fro')
        matrix_norm(a); matrix_norm(a, torch.inf, (2, 0), True); matrix_norm(strong(a), -2)
        matrix_norm(strong(a), 'nuc', keepdim=True); torch.nuclear_norm(strong(a[0]))
        torch.nuclear_norm(strong(a), (1, 2)); cond(strong(a)); cond(strong(a), -2)
        cond(strong(a), 'nuc')
        """,
        SQUARE,
        node=False,
    ),
    *matrix_cases(
        "cond(a * 0, 1); cond(a[:, :0, :0]); matrix_norm(a[:, :0], 2); matrix_norm(a[..., :0], 1)",
        SQUARE,
        order=0,
    ),
    # PyTorch overwrites the inverse that their gradients need.
    *matrix_cases("cond(strong(a), 1); cond(strong(a), 'fro')", SQUARE, order=0),
    *refusals(
        """
        norm(a, 2); norm(a[0, 0], 'fro'); matrix_norm(a, 3); matrix_norm(a, dim=(0, -3))
        matrix_norm(a, 'max'); norm(a.long()); matrix_norm(a, dtype=torch.float32); cond(a, 3)
        cond(a[:, :2], 1); vector_norm(a, dtype=torch.complex128)
        """,
        SQUARE,
    ),
]
