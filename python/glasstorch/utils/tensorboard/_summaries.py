"""The summaries that tensorboardX lacks, or makes otherwise than PyTorch does."""

import io
import wave
from typing import Any

import numpy

from glasstorch.utils.tensorboard._library import array, hparams, summaries, tensors, values

# The end of the name of a TensorProto's dtype, and the field that holds such elements.
_FIELDS = {
    "float32": ("FLOAT", "float_val"),
    "float64": ("DOUBLE", "double_val"),
    "complex64": ("COMPLEX64", "scomplex_val"),
    "complex128": ("COMPLEX128", "dcomplex_val"),
    "float16": ("HALF", "half_val"),
    "bool": ("BOOL", "bool_val"),
    "int64": ("INT64", "int64_val"),
    **{name: (name.upper(), "int_val") for name in ("uint8", "int8", "int16", "int32")},
}


def tensor(tag: str, data: Any, plugin: str) -> Any:
    """An array, for one of TensorBoard's plugins."""
    if data.dtype.name not in _FIELDS:
        raise ValueError(f"{tag} has the dtype {data.dtype}, which TensorBoard cannot show")
    kind, field = _FIELDS[data.dtype.name]
    flat = data.ravel()
    if kind == "HALF" or data.dtype.kind == "c":
        flat = flat.view(numpy.uint16 if kind == "HALF" else flat.real.dtype)
    shape = {"dim": [{"size": size} for size in data.shape]} if data.ndim else None
    elements = tensors.TensorProto(dtype=f"DT_{kind}", tensor_shape=shape, **{field: flat.tolist()})
    metadata = {"plugin_data": {"plugin_name": plugin}}
    return values.Summary(value=[{"tag": tag, "tensor": elements, "metadata": metadata}])


def scalar(tag: str, value: Any, new_style: bool = False, double_precision: bool = False) -> Any:
    """One number."""
    number = array(value)
    if number.size != 1:
        raise AssertionError(f"{tag} should be one number, but has the shape {number.shape}")
    if new_style:
        dtype = numpy.float64 if double_precision else numpy.float32
        return tensor(tag, number.astype(dtype).reshape(()), "scalars")
    return values.Summary(value=[{"tag": tag, "simple_value": float(number.item())}])


def audio(tag: str, samples: Any, rate: int) -> Any:
    """One channel of samples in [-1, 1], as a WAV file."""
    samples = array(samples).squeeze()
    if samples.ndim != 1:
        raise AssertionError(f"{tag} should be one channel, but has the shape {samples.shape}")
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, rate, len(samples), "NONE", ""))
        sound.writeframes((samples.clip(-1, 1) * 32767).astype(numpy.int16).tobytes())
    facts = {"sample_rate": rate, "num_channels": 1, "length_frames": len(samples)}
    clip = {**facts, "encoded_audio_string": file.getvalue(), "content_type": "audio/wav"}
    return values.Summary(value=[{"tag": tag, "audio": clip}])


def experiment(settings: Any, metrics: Any, domains: Any) -> Any:
    """The three summaries that describe a run's hyperparameters."""
    plain = {}
    for name, value in settings.items():
        plain[name] = value.item() if hasattr(value, "item") else value
        if not isinstance(plain[name], str | int | float | None):
            raise ValueError(f"{name} should be a number, a string, a bool or a tensor: {value!r}")
    description, *rest = summaries.hparams(plain, metrics)
    plugin_data = description.value[0].metadata.plugin_data
    content = hparams.HParamsPluginData.FromString(plugin_data.content)
    for setting in content.experiment.hparam_infos:
        if setting.name in domains:
            setting.domain_discrete.extend(domains[setting.name])
    plugin_data.content = content.SerializeToString()
    return description, *rest
