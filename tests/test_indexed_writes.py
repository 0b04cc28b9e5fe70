"""What writes through an index promise beyond PyTorch's behaviour."""

import numpy as np
import pytest

import glasstorch as torch
from glasstorch.nn import functional as F


@pytest.fixture
def restore_threads():
    before = torch.get_num_threads()
    yield
    torch.set_num_threads(before)


def embedding_gradient(table, index, rows):
    weight = table.requires_grad_()
    return torch.autograd.grad(F.embedding(index, weight), weight, rows)[0]


def spread(index, rows):
    return index[:, None].expand_as(rows).contiguous()


@pytest.mark.parametrize(
    ("write", "adds"),
    [
        (lambda table, index, rows: table.index_put((index,), rows), False),
        (lambda table, index, rows: table.scatter(0, spread(index, rows), rows), False),
        (lambda table, index, rows: table.index_put((index,), rows, accumulate=True), True),
        (lambda table, index, rows: table.index_add(0, index, rows), True),
        (lambda table, index, rows: table.scatter_add(0, spread(index, rows), rows), True),
        (embedding_gradient, True),
    ],
)
@pytest.mark.parametrize("threads", [1, 2, 3])
def test_repeated_indices_apply_in_order(write, adds, threads, restore_threads):
    random = np.random.default_rng(0)
    index, rows = random.integers(0, 7, 200), random.standard_normal((200, 1500), np.float32)
    expected = np.zeros((7, 1500), np.float32)
    for position, row in zip(index, rows, strict=True):
        expected[position] = expected[position] + row if adds else row
    torch.set_num_threads(threads)
    actual = write(torch.zeros(7, 1500), torch.from_numpy(index), torch.from_numpy(rows))
    np.testing.assert_array_equal(actual.numpy(), expected)


def test_an_index_may_be_the_tensor_that_is_written():
    x = torch.tensor([1, 2, 0])
    x[x] = torch.tensor([100, 200, 300])
    assert x.tolist() == [300, 100, 200]


def test_second_derivative_of_an_embedding_scaled_by_frequency():
    weight = torch.ones(2, 1, requires_grad=True)
    grad = torch.ones(3, 1, requires_grad=True)
    looked_up = F.embedding(torch.tensor([0, 1, 0]), weight, scale_grad_by_freq=True)
    (first,) = torch.autograd.grad(looked_up, weight, grad, create_graph=True)
    (second,) = torch.autograd.grad(first, grad, torch.tensor([[4.0], [3.0]]))
    assert second.tolist() == [[2.0], [3.0], [2.0]]


def test_sparse_gradients_are_refused():
    with pytest.raises(NotImplementedError, match="sparse"):
        F.embedding(torch.tensor([0]), torch.ones(2, 1), sparse=True)
    with pytest.raises(NotImplementedError, match="sparse"):
        torch.gather(torch.ones(2), 0, torch.tensor([0]), sparse_grad=True)


def test_subscripts_keep_a_subclass():
    class Marked(torch.Tensor):
        pass

    x = torch.zeros(3, 2).as_subclass(Marked)
    x[1:, [0]] = 5
    assert type(x[1]) is Marked
    assert x[[1]].tolist() == [[5, 0]]
