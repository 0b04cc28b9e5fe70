"""Parametrizations, pruning and the other tools of nn.utils; bags; and the attention switches."""

import copy
import importlib
import pickle

import pytest

import glasstorch
from both import error_of, for_each_word, same_as_pytorch

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")


def tools(torch):
    importlib.import_module(f"{torch.__name__}.nn.utils.prune")
    return {**vars(torch), **vars(torch.nn), **vars(torch.nn.utils)}


def trained(torch, module, *shape):
    output = module(torch.rand(shape))
    output.sin().sum().backward()
    return output, {name: each.grad for name, each in module.named_parameters()}


@for_each_word(
    "call",
    """
    weight_norm(Linear(4,3)) weight_norm(Conv1d(2,3,2),dim=None) weight_norm(Conv1d(2,3,2),dim=1)
    spectral_norm(Linear(4,3)) spectral_norm(ConvTranspose1d(2,3,2),n_power_iterations=2)
    spectral_norm(Linear(4,3),'bias') weight_norm(GRUCell(4,3),'weight_hh')
    orthogonal(Linear(4,4)) orthogonal(Linear(4,6)) orthogonal(Linear(4,3),'weight','cayley')
    orthogonal(Linear(4,3),use_trivialization=False) orthogonal(Conv1d(2,3,2))
    orthogonal(Linear(4,4),use_trivialization=False)
    orthogonal(Linear(4,4),'weight','householder',use_trivialization=False)
    """,
)
@same_as_pytorch
def test_parametrizations(torch, call):
    module = eval(f"parametrizations.{call}", tools(torch))
    yield repr(module), copy.deepcopy(module.state_dict())
    yield trained(torch, module, 2, 4), module.state_dict()
    (name,) = module.parametrizations
    yield getattr(copy.deepcopy(module), name), error_of(pickle.dumps, module)
    torch.nn.utils.parametrize.remove_parametrizations(module, name)
    yield repr(module), dict(module.named_parameters())


@same_as_pytorch
def test_a_parametrization_of_ones_own(torch):
    nn, parametrize, calls = torch.nn, torch.nn.utils.parametrize, []

    class Double(nn.Module):
        def forward(self, x):
            calls.append(x.shape)
            return 2 * x

        def right_inverse(self, x):
            return x / 2

    module = nn.Linear(3, 3)
    weight = module.weight
    parametrize.register_parametrization(module, "weight", Double())
    yield module.weight, module.parametrizations.weight.original is weight
    module.weight = torch.ones(3, 3)
    parametrize.register_parametrization(module, "weight", nn.Tanh())
    yield weight.clone(), module.weight, error_of(setattr, module, "weight", torch.ones(3, 3))
    with parametrize.cached():
        yield module.weight is module.weight, len(calls)
    other = parametrize.transfer_parametrizations_and_params(module, nn.Linear(3, 3))
    yield other.weight, parametrize.type_before_parametrizations(other) is nn.Linear
    yield error_of(parametrize.register_parametrization, module, "bias", nn.Unflatten(0, (1, 3)))
    yield error_of(parametrize.register_parametrization, module, "absent", Double())
    parametrize.remove_parametrizations(module, "weight", leave_parametrized=False)
    yield module.weight is weight, weight, parametrize.is_parametrized(module), other.weight


@same_as_pytorch
def test_the_older_weight_norm_loads(torch):
    utils = torch.nn.utils
    module = utils.parametrizations.weight_norm(torch.nn.Linear(3, 2))
    module.load_state_dict(utils.weight_norm(torch.nn.Linear(3, 2)).state_dict())
    yield module.weight


@for_each_word(
    "call",
    """
    identity(m,'weight') l1_unstructured(m,'weight',0.3) l1_unstructured(m,'bias',2)
    random_unstructured(m,'weight',7) random_structured(m,'weight',0.4,0)
    ln_structured(m,'weight',1,2,1) ln_structured(m,'weight',1,1,-1,rand(5,4,3))
    custom_from_mask(m,'weight',rand(5,4,3)>0.5)
    global_unstructured([(m,'weight'),(m,'bias')],prune.L1Unstructured,amount=0.4)
    """,
)
@same_as_pytorch
def test_pruning_twice(torch, call):
    names = tools(torch)
    module, prune = torch.nn.Conv1d(4, 5, 3), names["prune"]
    for _ in range(2):
        eval(f"prune.{call}", names | {"m": module})
        yield copy.deepcopy(module.state_dict()), trained(torch, module, 4, 6)
    yield [type(hook).__name__ for hook in module._forward_pre_hooks.values()]
    prune.remove(module, "bias" if "bias" in call else "weight")
    yield module.state_dict(), prune.is_pruned(module)


@for_each_word(
    "call",
    """
    l1_unstructured(m,'weight',7) l1_unstructured(m,'weight',1.5) l1_unstructured(m,'weight','1')
    ln_structured(m,'bias',1,2,0) random_structured(m,'weight',1,2) remove(m,'weight')
    """,
)
@same_as_pytorch
def test_refused_pruning_changes_nothing(torch, call):
    module = torch.nn.Linear(3, 2)
    yield error_of(eval, f"prune.{call}", tools(torch) | {"m": module})
    yield dict(sorted(module.state_dict().items()))


@for_each_word(
    "call",
    """
    fuse_conv_bn_eval(Conv1d(2,3,2).eval(),norm) fuse_linear_bn_eval(Linear(2,3).eval(),norm)
    fuse_conv_bn_eval(ConvTranspose1d(2,3,2,bias=False).eval(),norm,True)
    convert_conv2d_weight_memory_format(Sequential(Conv2d(2,3,2)),channels_last)
    convert_conv3d_weight_memory_format(ConvTranspose3d(2,3,2),channels_last_3d)
    skip_init(Linear,2,3).apply(Linear.reset_parameters)
    """,
)
@same_as_pytorch
def test_conversions(torch, call):
    norm = torch.nn.BatchNorm1d(3).eval()
    for member in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
        torch.nn.init.uniform_(member)
    module = eval(call, tools(torch) | {"norm": norm})
    yield [(each, each.stride()) for each in module.parameters()]


@same_as_pytorch
def test_stateless_calls(torch):
    call = torch.nn.utils.stateless.functional_call
    yield call(torch.nn.Linear(2, 3), {"weight": torch.ones(3, 2)}, torch.rand(2))


@for_each_word(
    "layer",
    """
    EmbeddingBag(5,3) EmbeddingBag(5,3,1.0,mode='max',padding_idx=-1)
    EmbeddingBag.from_pretrained(rand(5,3),False,mode='sum',include_last_offset=True)
    """,
)
@same_as_pytorch
def test_embedding_bags(torch, layer):
    module = eval(layer, tools(torch))
    output = module(torch.tensor([1, 4, 2, 2, 0]), torch.tensor([0, 3, 5]))
    output.sin().sum().backward()
    yield repr(module), output, module.weight, module.weight.grad


def test_a_bags_gradient_is_scaled_as_an_embeddings_is():
    functional, indices = glasstorch.nn.functional, glasstorch.tensor([[3, 1, 1, 0], [3, 3, 2, 0]])
    weight = glasstorch.rand(5, 2, requires_grad=True)
    bags = functional.embedding_bag(indices, weight, scale_grad_by_freq=True)
    means = functional.embedding(indices, weight, scale_grad_by_freq=True).mean(1)
    ours, expected = (glasstorch.autograd.grad(out.sin().sum(), weight) for out in (bags, means))
    glasstorch.testing.assert_close(ours, expected)


@same_as_pytorch
def test_choosing_an_attention_kernel(torch):
    attention, x = torch.nn.attention, torch.rand(1, 2, 3, 4)
    with attention.sdpa_kernel([attention.SDPBackend.MATH]):
        yield torch.backends.cuda.flash_sdp_enabled(), torch.backends.cuda.math_sdp_enabled()
        yield torch.nn.functional.scaled_dot_product_attention(x, x, x)
    yield torch.backends.cuda.flash_sdp_enabled()
