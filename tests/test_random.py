"""After the same seed, random ops draw what PyTorch draws and leave the stream where it does."""

import copy
import pickle
import threading

import numpy as np
import pytest
import torch

import glasstorch

FLOATS = ["float16", "bfloat16", "float32", "float64"]
INTEGERS = ["uint8", "int8", "int16", "int32", "int64"]
LAYOUTS = {
    "empty": lambda new: new(0, 3),
    "scalar": lambda new: new(()),
    "short": lambda new: new(15),
    "one_block": lambda new: new(16),
    "with_tail": lambda new: new(5, 9),
    "long": lambda new: new(40003),
    "transposed": lambda new: new(7, 9).t(),
    "gapped": lambda new: new(180).as_strided((4, 5, 3), (2, 30, 10), 7),
}


def values(tensor):
    floating = tensor.is_floating_point()
    return np.array((tensor.double() if floating else tensor).tolist())


def assert_same_draws(draw, ulps=0, seed=11):
    """Compares `draw(framework)`, and the stream after it. `ulps` counts from a magnitude of 1."""
    results = []
    for framework in (glasstorch, torch):
        framework.manual_seed(seed)
        results.append((draw(framework), framework.randint(1 << 40, (2,)).tolist()))
    (ours, our_next), (theirs, their_next) = results
    assert (str(ours.dtype), ours.stride()) == (str(theirs.dtype), theirs.stride())
    if ulps == 0:
        np.testing.assert_array_equal(values(ours), values(theirs))
    else:
        error = ulps * torch.finfo(theirs.dtype).eps
        np.testing.assert_allclose(values(ours), values(theirs), rtol=error, atol=error)
    assert our_next == their_next


def laid_out(framework, layout, dtype):
    return LAYOUTS[layout](lambda *size: framework.zeros(*size, dtype=getattr(framework, dtype)))


def chances(t, like):
    return t.arange(like.numel()).double().div(like.numel()).view(like.shape).to(like.dtype)


# Those that take a logarithm or a cosine agree to rounding, and the others exactly.
FILLS = {
    "uniform": (lambda t, x: x.uniform_(), 0),
    "uniform_range": (lambda t, x: x.uniform_(-0.3, 0.71), 0),
    "uniform_narrow": (lambda t, x: x.uniform_(1, 1 + 3 * t.finfo(x.dtype).eps), 0),
    "rand_like": (lambda t, x: t.rand_like(x), 0),
    "randint_like": (lambda t, x: t.randint_like(x, -5, 50), 0),
    "bernoulli": (lambda t, x: x.bernoulli_(0.3), 0),
    "bernoulli_like": (lambda t, x: t.bernoulli(x, 0.3), 0),
    "bernoulli_each": (lambda t, x: x.bernoulli_(chances(t, x)), 0),
    "bernoulli_of": (lambda t, x: t.bernoulli(x.copy_(chances(t, x))), 0),
    "geometric": (lambda t, x: x.geometric_(0.2), 0),
    "normal": (lambda t, x: x.normal_(0.5, 0.7), 4),
    "randn_like": (lambda t, x: t.randn_like(x), 4),
    "normal_means": (lambda t, x: t.normal(x.copy_(chances(t, x)), 0.5), 4),
    "normal_stds": (lambda t, x: t.normal(1.0, x.copy_(chances(t, x))), 4),
    "normal_both": (lambda t, x: t.normal(x, chances(t, x)), 4),
    "log_normal": (lambda t, x: x.log_normal_(0.1, 0.4), 4),
    "exponential": (lambda t, x: x.exponential_(1.5), 4),
    "cauchy": (lambda t, x: x.cauchy_(0.5, 0.01), 4),
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("fill", FILLS)
def test_fill(fill, dtype):
    function, ulps = FILLS[fill]
    for layout in LAYOUTS:
        assert_same_draws(lambda t, at=layout: function(t, laid_out(t, at, dtype)), ulps)


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS, *FLOATS])
@pytest.mark.parametrize("bounds", [(), (2,), (0, 2), (0, None)])
def test_integers_in_every_dtype(bounds, dtype):
    for layout in LAYOUTS:
        assert_same_draws(lambda t, at=layout: laid_out(t, at, dtype).random_(*bounds))


@pytest.mark.parametrize("low", [0, -7, -(2**63)])
@pytest.mark.parametrize("width", [1, 1000, 2**28 - 1, 2**28, 2**32, 2**63 - 1, None])
def test_integer_ranges(low, width):
    high = width and low + width
    assert_same_draws(lambda t: t.empty(700, dtype=t.int64).random_(low, high))


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("float32", 0, 2**30),
        ("float32", -(2**26) - 3, 9),
        ("float16", 0, 5000),
        ("bfloat16", 0, 512),
    ],
)
def test_integers_beyond_a_floats_precision(dtype, low, high):
    with pytest.warns(UserWarning, match="counts exactly|out of bounds"):
        assert_same_draws(lambda t: t.randint(low, high, (5000,), dtype=getattr(t, dtype)))


@pytest.mark.parametrize(
    ("count", "dtype"), [(0, "int64"), (1, "int64"), (60000, "int64"), (99, "int8"), (99, "half")]
)
def test_randperm(count, dtype):
    assert_same_draws(lambda t: t.randperm(count, dtype=getattr(t, dtype)))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("replacement", [False, True])
@pytest.mark.parametrize("count", [1, 4])
def test_multinomial(count, replacement, dtype):
    # With few categories, half precision makes no ties, whose order PyTorch leaves open.
    size = 6 if "16" in dtype else 3000
    for weights in (
        lambda t: t.rand(size),
        lambda t: t.rand(9, size) ** 2,
        lambda t: t.rand(size, 5).t(),
    ):
        assert_same_draws(
            lambda t, made=weights: made(t).to(getattr(t, dtype)).multinomial(count, replacement)
        )


def test_a_long_mixed_sequence():
    def draw(t):
        drawn = []
        for size in range(1, 120):
            drawn += [t.randn(size), t.randperm(size), t.rand(size, dtype=t.float64)]
            drawn += [t.randn(size % 7, dtype=t.float64), t.randint(size, (3,))]
            drawn += [t.normal(1, 0.5, (size % 20,))]
        return t.tensor([value for tensor in drawn for value in tensor.tolist()])

    assert_same_draws(draw, ulps=4)


@pytest.mark.parametrize("seed", [0, -1, -(2**63), 2**32 + 5, 2**64 - 1, np.int64(7)])
def test_seeds(seed):
    assert_same_draws(lambda t: t.rand(5), seed=seed)
    assert glasstorch.initial_seed() == torch.initial_seed()


@pytest.mark.parametrize("drawn", [0, 3, 624, 1001])
def test_states_pass_between_the_frameworks(drawn):
    for framework in (glasstorch, torch):
        framework.manual_seed(3)
        framework.rand(drawn)
        if drawn == 3:
            framework.randn(1)  # leaves a spare normal number in the state
    assert glasstorch.get_rng_state().tolist() == torch.get_rng_state().tolist()
    state = torch.get_rng_state().tolist()

    def draw(t):
        t.set_rng_state(t.tensor(state, dtype=t.uint8))
        return t.randn(3)

    assert_same_draws(draw, ulps=4)


def test_a_generator_is_separate_from_the_default():
    assert_same_draws(lambda t: t.rand(9, generator=t.Generator()))
    assert_same_draws(lambda t: t.randperm(9, generator=t.Generator("cpu").manual_seed(4)))


@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g)), lambda g: g.clone_state()],
)
def test_a_copied_generator_continues_alone(duplicate):
    original = glasstorch.Generator().manual_seed(8)
    glasstorch.rand(5, generator=original)
    twin = duplicate(original)
    expected = glasstorch.rand(4, generator=original).tolist()
    assert glasstorch.rand(4, generator=twin).tolist() == expected
    assert (twin.initial_seed(), twin.device) == (8, glasstorch.device("cpu"))


def test_seed_draws_from_entropy():
    assert glasstorch.seed() != glasstorch.seed() == glasstorch.initial_seed()


def test_fork_rng_restores_the_stream():
    assert glasstorch.manual_seed(1) is glasstorch.default_generator
    with glasstorch.random.fork_rng():
        inside = glasstorch.rand(3).tolist()
    assert glasstorch.rand(3).tolist() == inside


def test_threads_take_whole_stretches_of_the_stream():
    glasstorch.manual_seed(2)
    expected = [glasstorch.rand(100_000).sum().item() for _ in range(4)]
    glasstorch.manual_seed(2)
    sums = []
    threads = [
        threading.Thread(target=lambda: sums.append(glasstorch.rand(100_000).sum().item()))
        for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(sums) == sorted(expected)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda t: t.manual_seed(2**64),
        lambda t: t.Generator().manual_seed(1.5),
        lambda t: t.Generator("cuda"),
        lambda t: t.set_rng_state(t.zeros(5056)),
        lambda t: t.set_rng_state(t.zeros(5056, dtype=t.uint8)),
        lambda t: t.set_rng_state(t.zeros(10, dtype=t.uint8)),
        lambda t: t.empty(3).uniform_(1, 0),
        lambda t: t.empty(3).uniform_(-3e38, 3e38),
        lambda t: t.empty(3).uniform_(0, float("nan")),
        lambda t: t.zeros(1).expand(3).uniform_(),
        lambda t: t.rand(3, dtype=t.int64),
        lambda t: t.randn(-1),
        lambda t: t.empty(3).normal_(0, -1),
        lambda t: t.normal(0.0, t.tensor([1.0, -1.0])),
        lambda t: t.normal(t.zeros(2), t.ones(3)),
        lambda t: t.empty(3).exponential_(0),
        lambda t: t.empty(3).geometric_(1),
        lambda t: t.empty(3).bernoulli_(2),
        lambda t: t.bernoulli(t.tensor([0.5, 1.5])),
        lambda t: t.randint(3, 3, (2,)),
        lambda t: t.randint(0, 257, (2,), dtype=t.uint8),
        lambda t: t.randint(0, 500000, (2,), dtype=t.float16),
        lambda t: t.randperm(-1),
        lambda t: t.randperm(3000, dtype=t.float16),
        lambda t: t.multinomial(t.zeros(3), 1),
        lambda t: t.multinomial(t.tensor([1, float("nan")]), 2, True),
        lambda t: t.multinomial(t.tensor([1.0, -1.0]), 1),
        lambda t: t.multinomial(t.ones(3), 4),
        lambda t: t.multinomial(t.ones(2, 2, 2), 1),
    ],
)
def test_mistakes_raise_and_draw_nothing(mistake):
    with pytest.raises((RuntimeError, TypeError, ValueError)) as expected:
        mistake(torch)
    before = glasstorch.get_rng_state().tolist()
    with pytest.raises(expected.type):
        mistake(glasstorch)
    assert glasstorch.get_rng_state().tolist() == before
