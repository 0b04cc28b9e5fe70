"""Layers that find their own sizes, and those that stand in for others."""

import copy
import pickle

from both import error_of, for_each_word, same_as_pytorch


@for_each_word(
    "layer",
    """
    LazyLinear(3) LazyLinear(3,False) LazyConv2d(4,3,groups=2) LazyConv3d(3,1)
    LazyConvTranspose2d(6,2,2,groups=2) LazyBatchNorm2d() LazyBatchNorm2d(affine=False)
    LazyInstanceNorm2d() LazyInstanceNorm2d(track_running_stats=False)
    """,
)
@same_as_pytorch
def test_lazy_layers(torch, layer):
    module, loaded = (eval(layer, vars(torch.nn)).double() for _ in range(2))
    yield repr(module), repr(module.state_dict()), module.has_uninitialized_params()
    module.load_state_dict(loaded.state_dict())
    x, parameters = torch.rand(2, 4, 5, 5).double(), list(module.parameters())
    yield module(x), repr(module), module.state_dict(), parameters, len(module._forward_pre_hooks)
    loaded.load_state_dict(module.state_dict())
    if "Instance" in layer:
        loaded.num_features = 4  # PyTorch's does not find it after loading
    yield loaded(x), type(loaded).__name__


@same_as_pytorch
def test_copies_are_lazy_on_their_own(torch):
    module = torch.nn.LazyLinear(3)
    for twin in (copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
        yield twin(torch.rand(2, 5)), repr(twin), repr(module)


@same_as_pytorch
def test_a_lazy_module_of_ones_own(torch):
    class Scale(torch.nn.modules.lazy.LazyModuleMixin, torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.UninitializedParameter()
            self.seen = torch.nn.UninitializedBuffer(persistent=False)

        def initialize_parameters(self, x):
            for member in (self.weight, self.seen):
                member.materialize(x.shape)
                torch.nn.init.uniform_(member)

        def forward(self, x):
            return x * self.weight + self.seen

    module = Scale()
    yield module(x=torch.ones(3)), module.state_dict(), list(module.buffers())


@for_each_word(
    "call",
    """
    nn.LazyLinear(3).weight.shape nn.LazyLinear(3).weight+1 nn.LazyLinear(3).weight.numel()
    nn.LazyConv2d(4,3)(ones(2,2)) nn.LazyConv2d(4,3,groups=2)(ones(3,5,5))
    nn.SyncBatchNorm(3)(ones(3))
    """,
)
@same_as_pytorch
def test_errors(torch, call):
    yield error_of(eval, call, vars(torch))


@same_as_pytorch
def test_sync_batch_norm(torch):
    nn = torch.nn
    model = nn.Sequential(nn.Linear(3, 4), nn.Sequential(nn.BatchNorm1d(4, momentum=None)))
    weight = model[1][0].weight
    model = nn.SyncBatchNorm.convert_sync_batchnorm(model)
    yield repr(model), model[1][0].weight is weight, model(torch.rand(9, 3)), model.state_dict()
    yield nn.SyncBatchNorm.convert_sync_batchnorm(nn.BatchNorm2d(2).eval()).training


@same_as_pytorch
def test_lazy_layers_are_found_beside_the_ordinary_ones(torch):
    files = torch.nn.modules
    yield files.linear.LazyLinear is torch.nn.LazyLinear, repr(files.conv.LazyConv1d(2, 3))
