# tests/test_sampling.py covers the distributions, the derivatives and the hard parameters.
from oracle import FLOATS, Case, T


def slopes(torch, concentration, share):
    """PyTorch's derivatives are approximations, good to three or four digits."""
    of_gamma = torch._standard_gamma_grad(concentration, share)
    of_beta = torch._dirichlet_grad(share, concentration, concentration + 2)
    return of_gamma.bfloat16(), of_beta.bfloat16()


CASES = [
    Case("poisson", T(4, 9, low=0, high=30), dtypes=FLOATS),
    Case("poisson", T(0, 3)),
    Case("poisson", T(low=0)),
    Case("poisson", T(values=[1.0, -1.0]), raises=RuntimeError),
    Case("poisson", T(3, low=0), dtypes="int64", raises=NotImplementedError),
    Case("binomial", T(values=[[0.0, 1, 7, 30, 500]] * 9), T(9, 5, low=0, high=1), order=0),
    Case("binomial", T(3), T(3), dtypes="int64", raises=ValueError),
    Case("binomial", T(3), T(3, dtype="float64"), dtypes="float32", raises=RuntimeError),
    Case("_standard_gamma", T(4, 9, low=0.1, high=5), order=0),
    Case("_sample_dirichlet", T(4, 9, low=0.1, high=5), order=0),
    Case("_sample_dirichlet", T(3, 0), order=0),
    Case(slopes, T(9, low=0.5, high=5), T(9, low=0.1, high=0.9), order=0, strides=False),
]
