"""Linear algebra beyond the op cases: large, non-finite and random input, out=, and threads."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import glasstorch
from glasstorch import linalg
from oracle import assert_values

FACTORISATIONS = [
    "cholesky",
    "cholesky_ex",
    "cond",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "ldl_factor",
    "lu",
    "matrix_exp",
    "matrix_rank",
    "pinv",
    "qr",
    "slogdet",
    "svd",
    "svdvals",
]


def random_matrices(*shape, dtype=glasstorch.float64):
    return glasstorch.randn(shape, dtype=dtype, generator=glasstorch.Generator().manual_seed(0))


@pytest.mark.parametrize("dtype", [glasstorch.float32, glasstorch.complex128])
@pytest.mark.parametrize("value", [math.nan, math.inf])
@pytest.mark.parametrize("side", [3, 70])
def test_a_non_finite_matrix_raises_or_spares_its_neighbours(side, value, dtype):
    roots = random_matrices(2, side, side, dtype=dtype)
    good = roots @ roots.mH + glasstorch.eye(side)
    bad = good.clone()
    bad[0, -1, 1] = value
    for name in FACTORISATIONS:
        try:
            results = getattr(linalg, name)(bad)
        except RuntimeError as error:
            assert isinstance(error, linalg.LinAlgError) or "infs or NaNs" in str(error), name
            continue
        expected = getattr(linalg, name)(good)
        if not isinstance(results, tuple):
            results, expected = [results], [expected]
        for result, other in zip(results, expected, strict=True):
            assert result[1].isclose(other[1], 1e-3, 1e-3, equal_nan=True).all(), name


def test_an_error_names_the_matrix():
    matrices = glasstorch.eye(3).repeat(2, 2, 1, 1)
    matrices[1, 0, 1, 1] = 0
    with pytest.raises(linalg.LinAlgError, match=r"Batch element 2\).*singular"):
        linalg.inv(matrices)
    with pytest.raises(linalg.LinAlgError, match=r"not positive-definite.*order 2"):
        linalg.cholesky(matrices)


def test_pivots_that_lapack_would_follow_out_of_bounds_are_refused():
    for pivots in ([1, 2, -3], [-1, 2, 3], [-2, -4, 3], [1, 2, 2**32 + 1]):
        with pytest.raises(RuntimeError, match="pivots"):
            linalg.ldl_solve(glasstorch.eye(3), glasstorch.tensor(pivots), glasstorch.eye(3))


def test_a_loss_that_depends_on_a_phase_has_no_gradient():
    matrix = random_matrices(3, 3, dtype=glasstorch.complex128).requires_grad_()
    for vectors in (linalg.eigh(matrix)[1], linalg.eig(matrix)[1], linalg.svd(matrix).U):
        with pytest.raises(RuntimeError, match="phase"):
            vectors.imag.sum().backward()


def test_a_large_matrix_from_several_threads():
    matrix = random_matrices(260, 260)

    def rebuilt(_):
        u, values, vh = linalg.svd(matrix)
        return linalg.inv(linalg.inv(u * values @ vh))

    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(rebuilt, range(3)):
            assert_values(result, matrix, terms=260**2)


def test_out_may_be_the_input():
    matrix = random_matrices(2, 4, 4)
    expected = linalg.lu_factor(matrix)
    pivots = glasstorch.empty(0, dtype=glasstorch.int32)
    assert glasstorch.lu(matrix, out=(matrix, pivots))[0] is matrix
    assert_values(matrix, expected.LU)
    assert_values(pivots, expected.pivots)


@pytest.mark.parametrize("name", ["svd_lowrank", "pca_lowrank"])
@pytest.mark.parametrize("shape", [(2, 12, 7), (7, 12)])
def test_low_rank_estimates_follow_pytorch_from_the_same_seed(name, shape):
    def estimate(framework):
        matrices = framework.tensor(random_matrices(*shape).numpy())
        framework.manual_seed(0)
        u, values, v = getattr(framework, name)(matrices, q=3)
        return u * values.unsqueeze(-2) @ v.mH

    assert_values(estimate(glasstorch), estimate(torch), terms=144)
