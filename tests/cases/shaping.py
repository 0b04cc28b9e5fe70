"""The ops that rearrange a tensor's elements."""

from cases.indexing import at
from oracle import ALL, Case, T

IMAGE = T(2, 8, 4, 6, layout="channels_last")

CASES = [
    Case("Tensor.repeat", T(2, 3), 2, 1, 3, dtypes=ALL, terms=6, order=2),
    Case("Tensor.repeat", T(2, 1), (1, 1)),
    Case("Tensor.repeat", T(3), 0, 2),
    Case("Tensor.repeat", T(), 3, terms=3),
    Case("Tensor.repeat", T(2, 3), 2, raises=RuntimeError),
    Case("Tensor.repeat", T(2), -1, raises=RuntimeError),
    Case("tile", T(2, 3), (2,)),
    Case("repeat_interleave", T(2, 3), 2),
    Case("Tensor.repeat_interleave", T(2, 3), 3, dim=0, output_size=6, terms=3),
    Case("repeat_interleave", T(2, 3), at(2, 0, 3), -1, meta=False, terms=3),
    Case("repeat_interleave", T(2, 3), at(2), meta=False),
    Case("repeat_interleave", at(2, 0, 3, dtype="int32"), meta=False),
    Case("repeat_interleave", T(2), at(1, -1), raises=RuntimeError),
    Case("repeat_interleave", T(2), at(1, 1, 1), raises=RuntimeError),
    Case("repeat_interleave", T(2), at(1, 1), output_size=3, raises=RuntimeError),
    Case("flip", T(3, 37), [1], dtypes=ALL),
    *(Case("flip", T(2, 3, 4), dims) for dims in [(), (0,), (0, -1), (0, 1, 2)]),
    Case("Tensor.flip", T(), 0),
    Case("Tensor.flip", T(200, 201), 0, 1),
    Case("flip", T(3), (0, 0), raises=RuntimeError),
    Case("fliplr", T(2, 3)),
    Case("flipud", T(2, 3)),
    Case("fliplr", T(2), raises=RuntimeError),
    Case("roll", T(3, 4), 5, dtypes=ALL),
    Case("roll", T(3, 4, 5), (-1, 7, 1), (0, 2, 0)),
    Case("roll", IMAGE, shifts=(1, 2), dims=(2, 3)),
    Case("roll", T(0, 2), 1, 0),
    Case("roll", T(3, 4), (1, 1), 0, raises=RuntimeError),
    *(Case("rot90", T(2, 3, 4), k, (2, 1)) for k in (-1, 0, 1, 2, 7)),
    Case("rot90", T(2, 3)),
    Case("rot90", T(2, 3), 1, (0, -2), raises=RuntimeError),
    Case("nn.functional.pixel_shuffle", T(18, 2, 3), 3, dtypes=ALL),
    Case("nn.functional.pixel_shuffle", IMAGE, 2),
    Case("nn.functional.pixel_unshuffle", T(2, 1, 2, 3, 6), 3),
    Case("nn.functional.pixel_unshuffle", IMAGE, 2),
    Case("pixel_shuffle", T(3, 2, 2), 2, raises=RuntimeError),
    Case("pixel_unshuffle", T(3, 2, 3), 2, raises=RuntimeError),
    Case("pixel_shuffle", T(3, 2, 2), 0, raises=RuntimeError),
    *(Case(name, T(2, 3, 5), k) for name in ("tril", "triu") for k in (-9, -1, 0, 2, 9)),
    Case("Tensor.tril_", T(5, 3), dtypes=ALL),
    Case("Tensor.triu_", T(5, 3), diagonal=1),
    Case("tril", T(3), raises=RuntimeError),
    Case("diag_embed", T(2, 3), dtypes=ALL),
    Case("diag_embed", T(2, 3), -1, 2, 0),
    Case("diag_embed", T(2, 3), 0, 1, 1, raises=RuntimeError),
    Case("diag", T(3), 1),
    Case("diag", T(3, 4), -1, node=False),  # a clone of the diagonal, with no node of its own
    Case("diag", T(2, 2, 2), raises=RuntimeError),
    Case("diagflat", T(2, 2), 1),
    Case("Tensor.fill_diagonal_", T(3, 5), 1, dtypes=ALL),
    Case("Tensor.fill_diagonal_", T(3, 3, 3), 1),
    Case("Tensor.fill_diagonal_", T(9, 3, layout="contiguous"), 1, wrap=True),
    Case("Tensor.fill_diagonal_", T(3, 3, 2), 1, raises=RuntimeError),
]
CASES += [Case("adjoint", T(2, 3, 4)), Case("Tensor.adjoint", T(3), raises=RuntimeError)]
CASES += [Case("flip", T(2, 1100, 3), dims) for dims in ((2,), (1,), (0, 2))]
CASES += [Case(name, T(2, 3, 4), axis0=0, axis1=-1) for name in ("swapaxes", "Tensor.swapaxes_")]
