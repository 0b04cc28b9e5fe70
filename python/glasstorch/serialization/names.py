"""Translates between glasstorch's classes and functions and the names that PyTorch has for them.

Files hold PyTorch's names. No translation goes through `sys.modules["torch"]`, which may be
PyTorch itself, or absent.
"""

import _compat_pickle
import contextlib
import functools
import importlib
import re
from typing import Any

import glasstorch
from glasstorch import _types
from glasstorch._version import Version
from glasstorch.serialization import rebuild

# Classes that PyTorch keeps in another module: ours, the start of their names, then theirs.
_MOVED = [
    ("nn.modules._state", "", "nn.modules.module"),
    ("nn.modules.attention", "", "nn.modules.activation"),
    ("nn.modules.lazy_layers", "LazyLinear", "nn.modules.linear"),
    ("nn.modules.lazy_layers", "LazyConv", "nn.modules.conv"),
    ("nn.modules.lazy_layers", "LazyBatchNorm", "nn.modules.batchnorm"),
    ("nn.modules.lazy_layers", "LazyInstanceNorm", "nn.modules.instancenorm"),
    ("nn.modules.likelihood_loss", "", "nn.modules.loss"),
    ("nn.modules.linear_loss", "", "nn.modules.loss"),
    ("nn.modules.loss_base", "", "nn.modules.loss"),
    ("nn.modules.margin_loss", "", "nn.modules.loss"),
    ("nn.modules.rnn_cells", "", "nn.modules.rnn"),
    ("utils.data.datapipes", "", "utils.data.datapipes.datapipe"),
    ("utils.tensorboard._events", "", "utils.tensorboard.writer"),
]
# Packages here that are one module in PyTorch.
_UNSPLIT = ("torch.distributions.transforms", "torch.optim.lr_scheduler", "torch.utils._pytree")
# A function is named by the first of these that exports it, whichever file defines it.
_NAMESPACES = ("", ".nn.functional", ".linalg", ".special", ".fft")

_RENAMED: dict[tuple[str, str], Any] = {
    ("torch._utils", "_rebuild_tensor"): rebuild._rebuild_tensor,
    ("torch._utils", "_rebuild_tensor_v2"): rebuild._rebuild_tensor_v2,
    ("torch._utils", "_rebuild_tensor_v3"): rebuild._rebuild_tensor_v3,
    ("torch._utils", "_rebuild_meta_tensor_no_storage"): rebuild._rebuild_meta_tensor_no_storage,
    ("torch._utils", "_rebuild_parameter"): rebuild._rebuild_parameter,
    ("torch._utils", "_rebuild_parameter_with_state"): rebuild._rebuild_parameter_with_state,
    ("torch._tensor", "_rebuild_from_type_v2"): rebuild._rebuild_from_type_v2,
    ("torch.serialization", "_get_layout"): rebuild._get_layout,
    ("torch.torch_version", "TorchVersion"): Version,
}
_RENAMED_BY_ID = {id(value): name for name, value in _RENAMED.items()}

_LACKING = {
    r"_rebuild_sparse": "sparse tensors",
    r"_rebuild_qtensor|QU?Int\w+Storage": "quantized tensors",
    r"_rebuild_nested_tensor|_rebuild_njt": "nested tensors",
    r"_rebuild_wrapper_subclass": "tensor subclasses that wrap other tensors",
    r"_rebuild_device_tensor": "the devices whose tensors have no storage, such as XLA",
}


def is_ours(module: object) -> bool:
    """Whether a module's name is within PyTorch or glasstorch."""
    return isinstance(module, str) and module.partition(".")[0] in ("torch", "glasstorch")


def name_in_pytorch(value: Any) -> tuple[str, str] | None:
    """The module and name under which to save one of our classes, functions or constants."""
    if id(value) in _RENAMED_BY_ID:
        return _RENAMED_BY_ID[id(value)]
    if isinstance(value, _types._Constant):
        return "torch", value._name
    name = getattr(value, "__qualname__", ".")
    if not is_ours(getattr(value, "__module__", None)) or "." in name:
        return None
    if not isinstance(value, type):
        for namespace in _NAMESPACES:
            with contextlib.suppress(ImportError):
                exports = vars(importlib.import_module("glasstorch" + namespace))
                for export in (name, *exports):
                    if exports.get(export) is value and not export.startswith("_"):
                        return "torch" + namespace, export
    if getattr(importlib.import_module(value.__module__), name, None) is not value:
        return None  # made at run time, and left to the pickler
    for ours, start, theirs in _MOVED:
        if value.__module__ == f"glasstorch.{ours}" and name.startswith(start):
            return f"torch.{theirs}", name
    module = value.__module__.removeprefix("glass")
    return next((each for each in _UNSPLIT if module.startswith(f"{each}.")), module), name


def modern(module: str, name: str) -> tuple[str, str]:
    """One spelling for a name, which protocol 2 writes as Python 2 did. It imports nothing."""
    if is_ours(module):
        module = module.removeprefix("glass")
        if module == "torch.cuda" and name.endswith(("Storage", "Tensor")):
            module = "torch"  # the device is in the storage's location too
        return module, name
    if module.startswith("numpy.core."):
        return module.replace(".core.", "._core."), name
    renamed = _compat_pickle.IMPORT_MAPPING.get(module, module), name
    return _compat_pickle.NAME_MAPPING.get((module, name), renamed)


def refuse_lacking(module: str, name: str) -> None:
    """Raises if the name stands for a kind of tensor that glasstorch does not have."""
    for pattern, feature in _LACKING.items():
        if is_ours(module) and re.match(pattern, name):
            raise NotImplementedError(f"the checkpoint needs {feature}, which glasstorch lacks")


def find(module: str, name: str) -> Any:
    """What stands here for one of PyTorch's names."""
    module, name = modern(module, name)
    if (module, name) in _RENAMED:
        return _RENAMED[module, name]
    if (module, name) == ("torch._C", "_VariableFunctionsClass"):
        return glasstorch  # PyTorch's ops are pickled as attributes of that class
    if module == "torch.return_types":
        # The class of an op's results may not exist until the op has run.
        cls = getattr(glasstorch.return_types, name, tuple)
        return lambda values, attributes=None: cls(values)
    refuse_lacking(module, name)
    homes = [
        module,
        *(f"torch.{ours}" for ours, _, theirs in _MOVED if module == f"torch.{theirs}"),
    ]
    if module.startswith("torch._C."):
        homes = ["torch.nn.functional", "torch._C"]
    elif module == "torch.functional":
        homes = ["torch"]
    for home in homes:
        with contextlib.suppress(ModuleNotFoundError, AttributeError):
            return functools.reduce(
                getattr, name.split("."), importlib.import_module("glass" + home)
            )
    raise NotImplementedError(f"the checkpoint needs {module}.{name}, which glasstorch lacks")
