"""Embeddings and one-hot rows."""

from cases.indexing import at, below
from oracle import FLOATS, Case, T

EMBEDDING, ONE_HOT = "nn.functional.embedding", "nn.functional.one_hot"


def squared(torch, indices, weight, **options):
    return torch.nn.functional.embedding(indices, weight, **options) ** 2


def of_complex_rows(torch, indices, real, imaginary):
    return torch.view_as_real(
        torch.nn.functional.embedding(indices, torch.complex(real, imaginary))
    )


CASES = [
    Case(of_complex_rows, below(4, 6), T(4, 3), T(4, 3), order=0),  # PyTorch has no gradient
    Case(EMBEDDING, below(7, 3, 4), T(7, 5), dtypes=FLOATS, terms=12),
    Case(EMBEDDING, below(65, 16, 33, dtype="int32"), T(65, 131), terms=30),
    Case(EMBEDDING, below(7), T(7, 5)),
    Case(EMBEDDING, below(7, 0, 2), T(7, 5)),
    Case(EMBEDDING, below(3, 12), T(4, 5), scale_grad_by_freq=True, terms=12),
    *(
        Case(squared, below(3, 12), T(3, 5), padding_idx=i, terms=12, order=2)
        for i in (None, 0, -1)
    ),
    *(
        Case(EMBEDDING, below(5, 6), T(7, 3), max_norm=1.5, norm_type=order, terms=6)
        for order in (1.0, 2.0, 3.0, float("inf"))
    ),
    Case(EMBEDDING, at(0, 7), T(7, 5), raises=IndexError),
    Case(EMBEDDING, at(-1), T(7, 5), raises=IndexError),
    Case(EMBEDDING, at(0, 7), T(7, 5), max_norm=0.1, raises=IndexError),
    Case(EMBEDDING, T(2), T(7, 5), raises=RuntimeError),
    Case(EMBEDDING, at(0), T(7), raises=RuntimeError),
    Case(EMBEDDING, at(0), T(7, 5), 7, raises=AssertionError),
    Case(ONE_HOT, below(5, 3, 4), 6),
    Case(ONE_HOT, below(5, 3, 4), meta=False),
    Case(ONE_HOT, below(5, 0), num_classes=3),
    Case(ONE_HOT, below(5, 0), raises=RuntimeError),
    Case(ONE_HOT, at(-1), 3, raises=RuntimeError),
    Case(ONE_HOT, at(3), 3, raises=RuntimeError),
    Case(ONE_HOT, T(3), 3, raises=RuntimeError),
]
