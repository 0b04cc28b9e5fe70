"""Copies of views, and copies with one view replaced. Our nodes are those of the plain copies."""

from functools import partial

from oracle import ALL, Case, Named, T

Copy = partial(Case, node=False)
# PyTorch's result keeps the gaps of its input.
Replace = partial(Case, node=False, strides=False)


def into_list(torch, x):
    out = [x.new_empty(0), x.new_empty(0)]
    assert torch.split_with_sizes_copy(x, [1, 3], out=out) is None
    return out


def shares_nothing(torch, x):
    torch.t_copy(x).zero_()
    torch.slice_scatter(x, x[:1] * 2, 0, 1, 2).zero_()
    return x + 0


CASES = [
    Copy("alias_copy", T(3, 4), dtypes=ALL),
    Copy("detach_copy", T(3, 4), order=0),
    Copy("as_strided_copy", T(12, layout="contiguous"), (2, 3), (2, 1), 1),
    Copy("diagonal_copy", T(3, 4, 2), 1),
    Copy("expand_copy", T(3, 1), (2, 3, 4)),
    Copy("Tensor.narrow_copy", T(3, 4), 1, 1, 2, order=0),
    Copy("permute_copy", T(2, 3, 4), (2, 0, 1)),
    Copy("select_copy", T(3, 4), 1, -1),
    Copy("slice_copy", T(3, 6), 1, 1, None, 2),
    Copy("squeeze_copy", T(1, 3, 1)),
    Copy("squeeze_copy", T(1, 3, 1), 2),
    Copy("t_copy", T(3, 4)),
    Copy("transpose_copy", T(2, 3, 4), 0, 2),
    Copy("unfold_copy", T(2, 7), 1, 3, 2),
    Copy("unsqueeze_copy", T(3, 4), 1),
    Copy("view_copy", T(3, 4), (2, -1)),
    Copy("view_copy", T(3, 4, dtype="int32"), Named("float32"), values=False),
    Copy(lambda torch, x: torch.view_as_real_copy(torch.view_as_complex_copy(x)),
         T(3, 2, layout="contiguous"), name="complex_copies", order=0),
    Copy("split_copy", T(5, 2), 2),
    Copy("split_with_sizes_copy", T(2, 5), [1, 4], 1),
    Copy("unbind_copy", T(3, 2), 1),
    Case(into_list, T(4, 2), order=0),
    Case(shares_nothing, T(3, 4), order=0),
    Replace("select_scatter", T(3, 4), T(3), 1, 2, dtypes=ALL),
    Replace("slice_scatter", T(3, 6), T(3, 3), 1, 1, None, 2, order=2),
    Replace("Tensor.diagonal_scatter", T(3, 4), T(2), -1),
    # PyTorch gives the input the gradient of the replaced part, which is no derivative.
    Replace("as_strided_scatter", T(3, 4, layout="contiguous", grad=False), T(2, 2),
            (2, 2), (5, 2), 1),
    Replace("as_strided_scatter", T(3, 4), T(2), (2,), (2,), order=0),
    Case("select_scatter", T(3, 4), T(1), 1, 2, raises=RuntimeError),
    Case("as_strided_scatter", T(4), T(2), (2,), (100,), raises=RuntimeError),
]  # fmt: skip
