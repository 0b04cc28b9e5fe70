"""nn.Module and its containers, scenario by scenario, against PyTorch."""

import copy
import gc
import pickle
import weakref
from collections import OrderedDict

import pytest

import glasstorch
from both import error_of, for_each_word, same_as_pytorch

pytestmark = pytest.mark.filterwarnings("ignore")


def make_model(torch):
    """Some of everything: shared members, empty slots and both kinds of buffer."""
    nn = torch.nn
    model = nn.Module()
    model.scale = nn.Parameter(torch.rand(2))
    model.body = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2), nn.Linear(2, 2))
    model.body[2].weight = model.body[0].weight
    model.again = model.body[0]
    model.count = nn.Buffer(torch.tensor(3))
    model.cache = nn.Buffer(torch.rand(1), persistent=False)
    model.register_parameter("no_parameter", None)
    model.register_buffer("no_buffer", None)
    model.add_module("no_child", None)
    return model


def names(pairs):
    return [name for name, _ in pairs]


def tables(module):
    members = [list(table) for table in (module._parameters, module._buffers, module._modules)]
    return members, module._non_persistent_buffers_set


@same_as_pytorch
def test_walks(torch):
    model = make_model(torch)
    for walk in (model.named_parameters, model.named_buffers):
        yield list(walk()), names(walk("top", False)), names(walk(remove_duplicate=False))
    yield names(model.named_children()), names(model.named_modules(prefix="top"))
    yield (
        names(model.named_modules(remove_duplicate=False)),
        names(model.named_modules({model.body})),
    )
    yield list(model.parameters()), list(model.buffers(False)), len(list(model.modules()))
    visited = []
    yield model.apply(lambda module: visited.append(repr(module))) is model, visited
    yield (
        [name in dir(model) for name in ("scale", "body", "cache", "train")],
        "0" in dir(model.body),
    )


@same_as_pytorch
def test_paths(torch):
    model = make_model(torch)
    yield model.get_submodule("") is model, model.get_submodule("body.0") is model.again
    yield model.get_parameter("body.1.bias"), model.get_buffer("body.1.running_var")
    for get in (model.get_submodule, model.get_parameter, model.get_buffer):
        yield [error_of(get, path) for path in ("nothing", "body.7.weight", "training", "scale.x")]
    model.set_submodule("body.1", torch.nn.ReLU(), strict=True)
    model.set_submodule("body.new", torch.nn.Tanh())
    yield repr(model)
    for arguments in (("", model), ("scale", model), ("a.b", model), ("other", model, True)):
        yield error_of(model.set_submodule, *arguments)


@pytest.mark.parametrize("name", ["scale", "body", "count", "cache", "plain", "new"])
@pytest.mark.parametrize("kind", ["parameter", "module", "buffer", "tensor", "none", "number"])
@same_as_pytorch
def test_assignment(torch, name, kind):
    model, tensor = make_model(torch), torch.ones(1)
    model.plain = 1
    value = {
        "parameter": torch.nn.Parameter(tensor),
        "module": torch.nn.ReLU(),
        "buffer": torch.nn.Buffer(tensor),
        "tensor": tensor,
        "none": None,
        "number": 2,
    }[kind]
    try:
        setattr(model, name, value)
    except (TypeError, KeyError) as error:
        yield type(error)
    else:
        yield getattr(model, name) is value, tables(model), name in vars(model)
        delattr(model, name)
        yield hasattr(model, name), tables(model)


@same_as_pytorch
def test_bad_registration(torch):
    model = make_model(torch)
    for register in (model.register_parameter, model.register_buffer, model.add_module):
        yield [error_of(register, name, None) for name in (1, "", "a.b", "train")]
        yield error_of(register, "fine", 3)
    unready = torch.nn.Module.__new__(torch.nn.Module)
    yield error_of(setattr, unready, "a", model), error_of(setattr, unready, "a", model.scale)
    yield error_of(torch.nn.Module, 1), error_of(model), error_of(model.train, "yes")


@same_as_pytorch
def test_attribute_lookup_order(torch):
    class Forwarding(torch.nn.Linear):
        @property
        def broken(self):
            raise AttributeError("from the property")

        def __getattr__(self, name):
            return "intercepted" if name in ("bias", "broken") else super().__getattr__(name)

    class Patched(torch.nn.Linear):
        pass

    layer = Forwarding.__new__(Forwarding)
    vars(layer).update(vars(torch.nn.Linear(1, 1)))
    yield layer.weight, layer.bias, layer.broken, error_of(getattr, layer, "nothing")

    layer = Patched(1, 1)
    layer._parameters["direct"] = "written to the table"
    yield layer.direct
    layer._parameters = {"weight": "a new table"}
    yield layer.weight, hasattr(layer, "bias")
    vars(layer)["weight"] = "the instance wins"
    yield layer.weight
    Patched.__getattr__ = lambda self, name: "patched"
    layer._buffers["late"] = 1
    yield layer.late


@for_each_word(
    "conversion",
    """
    double() half() bfloat16().float() cpu() type(torch.float64) to(torch.float64)
    to('cpu',torch.float16,True) to(torch.ones(1,dtype=torch.float64)) to(device='meta')
    to(dtype=None) requires_grad_(False) eval()
    """,
)
@same_as_pytorch
def test_conversion(torch, conversion):
    model = make_model(torch)
    scale = model.scale
    scale.grad = torch.ones(2)
    yield eval(f"model.{conversion}") is model, model.scale is scale, model.scale.grad
    yield model.state_dict(keep_vars=True), [module.training for module in model.modules()]


@same_as_pytorch
def test_meta_device_and_memory_format(torch):
    layer = torch.nn.Conv2d(2, 3, 2, device="meta")
    yield error_of(layer.to, "cpu"), error_of(layer.to, torch.int64)
    layer.to_empty(device="cpu").reset_parameters()
    yield layer.to(memory_format=torch.channels_last).weight.stride(), layer.state_dict()


@same_as_pytorch
def test_zero_grad(torch):
    layer = torch.nn.Linear(2, 1)
    layer(torch.ones(2)).sum().backward()
    gradient = layer.weight.grad
    layer.zero_grad(set_to_none=False)
    yield layer.weight.grad is gradient, gradient
    layer.zero_grad()
    yield layer.weight.grad


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]
)
@same_as_pytorch
def test_copies_keep_sharing(torch, duplicate):
    model = make_model(torch)
    model.scale.requires_grad = False
    twin = duplicate(model)
    model.scale.data.zero_()
    yield twin.state_dict(keep_vars=True), tables(twin), twin.body[0].weight is twin.body[2].weight


@same_as_pytorch
def test_parameter(torch):
    data = torch.ones(2)
    parameter = torch.nn.Parameter(data)
    data.add_(1)
    yield parameter, parameter * 2, parameter.data, repr(parameter), torch.nn.Parameter()
    yield repr(torch.nn.Parameter(data, False)), isinstance(data, torch.nn.Parameter)
    yield error_of(torch.nn.Parameter, torch.ones(1, dtype=torch.int64))


@same_as_pytorch
def test_loading(torch):
    model, state = make_model(torch), make_model(torch).state_dict()
    yield str(model.load_state_dict(state)), copy.deepcopy(model.state_dict())
    partial = {**state, "extra": 1, "body.9.weight": 1, "body.0.weight.x": 1, "cache": 1}
    del partial["scale"], partial["body.1.num_batches_tracked"]
    yield (
        str(model.load_state_dict(partial, strict=False)),
        error_of(model.load_state_dict, partial),
    )
    for wrong in (torch.ones(3), "text"):
        yield error_of(model.load_state_dict, {"scale": wrong}, strict=False)
    yield error_of(model.load_state_dict, [])

    model.to("meta").scale.requires_grad = False
    model.load_state_dict(state, assign=True)
    state["scale"].zero_()
    yield model.state_dict(keep_vars=True)


@same_as_pytorch
def test_extra_state_and_state_hooks(torch):
    log = []

    class Noted(torch.nn.Linear):
        def get_extra_state(self):
            return {"note": 1}

        def set_extra_state(self, state):
            log.append(state)

    def rename(module, state, prefix, *_):
        state[prefix + "bias"] = state.pop(prefix + "shift")

    layer = Noted(1, 1)
    model = torch.nn.Sequential(layer)
    layer.register_state_dict_pre_hook(lambda _, *arguments: log.append(arguments))
    layer.register_state_dict_post_hook(
        lambda _, state, prefix, __: state.update({prefix + "shift": state.pop(prefix + "bias")})
    )
    layer.register_load_state_dict_pre_hook(rename)
    layer.register_load_state_dict_post_hook(lambda _, keys: keys.missing_keys.remove("0.weight"))
    state = model.state_dict()
    del state["0.weight"]
    yield state, str(copy.deepcopy(model).load_state_dict(state)), log

    state = torch.nn.DataParallel(model).state_dict()
    torch.nn.modules.utils.consume_prefix_in_state_dict_if_present(state, "module.")
    yield state, sorted(state._metadata)


@same_as_pytorch
def test_forward_hooks(torch):
    class Scale(torch.nn.Module):
        def forward(self, x, by=1):
            return x * by

    layer, log, every = Scale(), [], torch.nn.modules.module
    handles = [
        layer.register_forward_pre_hook(lambda _, args: args[0] + 1),
        layer.register_forward_pre_hook(
            lambda _, args, kwargs: ((args[0] * 2,), {"by": 10}), with_kwargs=True, prepend=True
        ),
        layer.register_forward_hook(lambda _, args, output: output + 0.5),
        layer.register_forward_hook(
            lambda _, *seen: log.append(seen), with_kwargs=True, prepend=True
        ),
        layer.register_forward_hook(lambda _, *seen: log.append(seen), always_call=True),
        every.register_module_forward_pre_hook(lambda _, args: log.append("global before")),
        every.register_module_forward_hook(lambda _, args, output: log.append("global after")),
    ]
    try:
        yield layer(3), error_of(layer, "text")
    finally:
        for handle in handles:
            handle.remove()
    yield layer(3), log, dict(layer._forward_hooks_with_kwargs)
    once = layer.register_forward_hook(lambda *_: once.remove() or "once")
    yield layer(1), layer(1)


@pytest.mark.parametrize("input_needs_gradient", [False, True])
@same_as_pytorch
def test_backward_hooks(torch, input_needs_gradient):
    class Pair(torch.nn.Linear):
        def forward(self, x, label, y):
            return super().forward(x * y), label

    def halve(module, grad_input, grad_output):
        log.append((grad_input, grad_output))
        return tuple(None if gradient is None else gradient / 2 for gradient in grad_input)

    layer, log = Pair(2, 2), []
    layer.register_full_backward_hook(halve)
    layer.register_full_backward_pre_hook(lambda _, gradients: (gradients[0] * 3, None))
    x = torch.rand(2, requires_grad=input_needs_gradient)
    layer(x, "label", torch.rand(2))[0].sum().backward()
    with torch.no_grad():
        yield layer(x, "label", x)
    yield log, x.grad, layer.weight.grad, error_of(layer.register_backward_hook, halve)


@same_as_pytorch
def test_older_backward_hook(torch):
    layer, log, x = torch.nn.ReLU(), [], torch.tensor([-1.0, 2.0], requires_grad=True)
    layer.register_backward_hook(
        lambda _, *gradients: log.append(gradients) or (gradients[0][0] * 2,)
    )
    layer(x).sum().backward()
    yield log, x.grad


@same_as_pytorch
def test_registration_hooks(torch):
    every, log = torch.nn.modules.module, []
    with (
        every.register_module_parameter_registration_hook(lambda _, name, value: log.append(name)),
        every.register_module_buffer_registration_hook(lambda _, name, value: value + 1),
        every.register_module_module_registration_hook(lambda *_: torch.nn.ReLU()),
    ):
        yield (
            torch.nn.BatchNorm1d(1, affine=False).num_features,
            repr(torch.nn.Sequential(torch.nn.Linear(1, 1))),
        )
    yield log


@pytest.mark.parametrize("kind", ["Sequential", "ModuleList"])
@same_as_pytorch
def test_module_sequences(torch, kind):
    nn = torch.nn
    layers = [nn.ReLU(), nn.ReLU(), nn.Tanh(), nn.ELU()]
    items = nn.Sequential(*layers) if kind == "Sequential" else nn.ModuleList(layers)
    yield repr(items), repr(items[1:3]), repr(items[-1]), repr(items + items), len(items)
    yield error_of(lambda: items[4]), error_of(lambda: items[-5]), error_of(items.append, 3)
    items[0] = nn.GELU()
    items.insert(1, nn.SiLU())
    del items[2]
    items += items[:1]
    yield repr(items.pop(-2)), repr(items.append(nn.Mish()).extend(layers[:1]))
    del items[::2]
    yield repr(items)


@same_as_pytorch
def test_sequential(torch):
    model = torch.nn.Sequential(OrderedDict(first=torch.nn.Linear(2, 2), last=torch.nn.Tanh()))
    yield model(torch.ones(2)), repr(model[1:]), repr(model * 2), error_of(lambda: model * 0)
    model = torch.nn.Sequential(*model)
    model *= 2
    yield repr(model)


@same_as_pytorch
def test_module_dict(torch):
    items = torch.nn.ModuleDict({"b": torch.nn.ReLU(), "a": torch.nn.Tanh()})
    items.update([("c", torch.nn.ELU()), ("b", torch.nn.GELU())])
    yield repr(items.pop("a")), repr(items), list(items), "c" in items, len(items.values())
    yield error_of(items.update, 3), error_of(items.update, [("a",)]), error_of(items.pop, "z")


@same_as_pytorch
def test_parameter_containers(torch):
    items = torch.nn.ParameterList([torch.rand(2, 3), 4])
    items += [torch.nn.Parameter(torch.rand(1))]
    items[1] = torch.rand(2)
    yield (
        repr(items),
        list(items[1:]),
        items[-1],
        items.state_dict(),
        error_of(items.extend, items[0]),
    )
    table = torch.nn.ParameterDict({"b": torch.rand(2), "a": 3})
    table |= torch.nn.ParameterDict([("z", torch.rand(1)), ("c", torch.rand(1))])
    yield repr(table), table.setdefault("d", torch.ones(1)), table.get("e", 5), table.popitem()
    yield list(reversed(table)), list(table.copy().items()), table.pop("b"), table.state_dict()
    table.clear()
    yield len(table), table.state_dict()


def test_a_hooked_module_is_freed_without_the_cycle_collector():
    layer = glasstorch.nn.Linear(1, 1)
    layer.register_load_state_dict_pre_hook(print)
    layer.register_full_backward_hook(lambda *_: None)
    gc.disable()
    try:
        layer(glasstorch.ones(1, requires_grad=True)).sum().backward()
        reference = weakref.ref(layer)
        del layer
        assert reference() is None
    finally:
        gc.enable()
