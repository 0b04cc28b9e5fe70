# tests/test_random.py covers the sizes, layouts and ranges, and the stream itself.
from oracle import FLOATS, NUMBERS, Case, Named, T

CHANCES = T(4, 9, low=0, high=1)

CASES = [
    Case("Tensor.uniform_", T(4, 9), -1, 2, dtypes=FLOATS),
    Case("Tensor.normal_", T(4, 9), mean=1, std=2, dtypes=FLOATS),
    Case("Tensor.log_normal_", T(4, 9)),
    Case("Tensor.exponential_", T(4, 9), lambd=2),
    Case("Tensor.cauchy_", T(4, 9)),
    Case("Tensor.geometric_", T(4, 9), 0.3, dtypes=NUMBERS),
    *(Case("Tensor.random_", T(4, 9), *bounds) for bounds in [(), (7,), (-3, 7)]),
    Case("Tensor.bernoulli_", T(4, 9)),
    Case("Tensor.bernoulli_", T(4, 9), T(9, low=0, high=1)),
    Case("bernoulli", CHANCES),
    Case("Tensor.bernoulli", T(4, 9, grad=False), 0.2),
    Case("normal", T(4, 1), T(9, low=0)),
    Case("normal", T(4, 9), 2.0),
    Case("normal", 1.0, CHANCES),
    Case("normal", 1, 2, size=(4, 9)),
    Case("rand", 4, 9, requires_grad=True),
    Case("rand", 5, out=T(0), order=0),
    Case("randn", (4, 9), dtype=Named("float64")),
    Case("randint", 7, (4, 9)),
    Case("randint", 7, size=(2,)),
    Case("randint", low=-7, high=7, size=(4, 9), dtype=Named("int8")),
    Case("rand_like", T(4, 9)),
    Case("randn_like", T(4, 9), memory_format=Named("contiguous_format")),
    Case("randint_like", T(4, 9), 7),
    Case("randint_like", T(4, 9), 2, 7, dtype=Named("int32")),
    Case("randperm", 30),
    Case("multinomial", CHANCES, 3),
    Case("multinomial", CHANCES, num_samples=20, replacement=True),
    Case("multinomial", T(0, 3), 2),
]
