"""The parts of tensorboardX that encode events, and the step from tensors to its NumPy arrays."""

import importlib
import sys
from typing import Any

import numpy

from glasstorch._tensor import Tensor


def _import_library() -> None:
    # It imports torch only for an annotation, and that could bring PyTorch into this process.
    hides_torch = "torch" not in sys.modules
    if hides_torch:
        sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        importlib.import_module("tensorboardX")
    except ImportError as error:
        raise ImportError(
            "torch.utils.tensorboard needs tensorboardX: pip install 'glasstorch[tensorboard]'"
        ) from error
    finally:
        if hides_torch:
            del sys.modules["torch"]


def _part(name: str) -> Any:
    return importlib.import_module(f"tensorboardX.{name}")


_import_library()
summaries, embeddings, images, records = map(
    _part, ("summary", "embedding", "utils", "record_writer")
)
events, values, tensors, graphs, hparams = (
    _part(f"proto.{name}_pb2") for name in ("event", "summary", "tensor", "graph", "plugin_hparams")
)


def array(value: Any) -> Any:
    """A tensor, a list of tensors or a number as a NumPy array. None stays None."""
    if isinstance(value, Tensor):
        value = value.detach()
        return (value.float() if str(value.dtype) == "torch.bfloat16" else value).numpy()
    if isinstance(value, list | tuple):
        return numpy.array([array(item) for item in value])
    return None if value is None else numpy.asarray(value)


def pixels(value: Any) -> Any:
    """Bytes as they are, and other numbers scaled from [0, 1] and clipped."""
    data = array(value)
    if data.dtype == numpy.uint8:
        return data
    return (data.astype(numpy.float32) * 255).clip(0, 255).astype(numpy.uint8)
