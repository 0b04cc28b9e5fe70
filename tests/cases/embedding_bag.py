"""Bags of embeddings."""

from cases.indexing import at, below
from oracle import FLOATS, Case, T

BAG = "nn.functional.embedding_bag"
MODES = ("sum", "mean", "max")


def bag(*args, **options):
    # Means and maxima are made of other ops, whose nodes they show.
    return Case(BAG, *args, node=options.get("mode") == "sum", terms=40, **options)


def with_maxima(torch, weight, indices, offsets):
    output, bags, sizes, rows = torch.embedding_bag(weight, indices, offsets, False, 2)
    return output, bags.contiguous(), sizes, rows


CASES = [
    *(
        case
        for mode in MODES
        for case in (
            bag(below(7, 3, 4), T(7, 5), mode=mode, dtypes=FLOATS),
            bag(below(50, 70, 30, dtype="int32"), T(50, 67), mode=mode),
            bag(below(4, 9), T(4, 3), at(0, 2, 2, 8), mode=mode, padding_idx=-2),
            bag(below(4, 9), T(4, 3), at(0, 4, 9), mode=mode, include_last_offset=True),
            bag(below(4, 0), T(4, 3), at(0, 0), mode=mode),
            bag(at(0, 4), T(4, 3), at(0), mode=mode, raises=RuntimeError),
        )
    ),
    bag(below(5, 3, 4), T(5, 7), mode="sum", per_sample_weights=T(3, 4), padding_idx=1),
    bag(below(5, 3, 4), T(5, 7), mode="sum", max_norm=1.5),
    Case(with_maxima, T(5, 3), below(5, 6), at(0, 2, 2), node=False),
    bag(at(0, 1), T(4, 3), at(1), raises=RuntimeError),
    bag(at(0, 1), T(4, 3), at(0, 3), raises=RuntimeError),
    bag(at(0, 1), T(4, 3), raises=ValueError),
    bag(below(4, 2, 2), T(4, 3), padding_idx=4, raises=RuntimeError),
    bag(below(4, 2, 2), T(4, 3), per_sample_weights=T(2, 2), raises=NotImplementedError),
]
