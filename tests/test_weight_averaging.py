"""Averaged models follow PyTorch."""

import pickle

import pytest

import glasstorch
from both import for_each_word, same_as_pytorch


def new_model(torch):
    return torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4, momentum=0.3))


@pytest.mark.parametrize("use_buffers", [False, True])
@for_each_word(
    "options",
    """
    dict() dict(avg_fn=get_swa_avg_fn()) dict(avg_fn=get_ema_avg_fn(0.7))
    dict(multi_avg_fn=get_ema_multi_avg_fn(0.7)) dict(avg_fn=lambda*each:each[0]+each[1]*each[2])
    """,
)
@same_as_pytorch
def test_averaged_model(torch, options, use_buffers):
    utils, model = torch.optim.swa_utils, new_model(torch)
    averaged = utils.AveragedModel(
        model, use_buffers=use_buffers, **eval(options, dict(vars(utils)))
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(4):
        model(torch.rand(8, 3)).pow(3).sum().backward()
        optimizer.step()
        averaged.update_parameters(model)
    yield {name: value.clone() for name, value in averaged.state_dict().items()}
    utils.update_bn([(torch.rand(8, 3), "label"), torch.rand(5, 3)], averaged.eval())
    yield averaged(torch.rand(2, 3)), averaged.training, averaged.module[1].momentum


def test_an_averaged_model_can_be_pickled():
    utils, model = glasstorch.optim.swa_utils, new_model(glasstorch)
    averaged = utils.AveragedModel(model, multi_avg_fn=utils.get_ema_multi_avg_fn(0.75))
    averaged.update_parameters(model)
    twin = pickle.loads(pickle.dumps(averaged))
    glasstorch.nn.init.constant_(model[1].weight, 5)
    twin.update_parameters(model)
    assert twin.module[1].weight.tolist() == [2] * 4
