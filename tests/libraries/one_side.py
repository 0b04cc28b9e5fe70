"""Runs architectures of transformers in whichever framework `torch` is, and records the arrays.

    python -m libraries.one_side FOLDER PATTERN...

PyTorch goes first and chooses the weights, which glasstorch then loads. For each architecture the
folder gets NAME.weights.npz, and NAME.FRAMEWORK.npz or, after an error, NAME.FRAMEWORK.txt.
"""

import fnmatch
import gc
import math
import multiprocessing
import os
import signal
import sys
import traceback
import warnings
from pathlib import Path

import numpy
import torch

from libraries.processes import let_torchvision_import

os.environ["HF_HUB_OFFLINE"] = "1"  # some models would look for kernels to download
let_torchvision_import()

import transformers  # noqa: E402
import transformers.modeling_layers  # noqa: E402
import transformers.modeling_utils  # noqa: E402
from transformers.models.auto import modeling_auto  # noqa: E402

from libraries.tiny_configs import tiny_config  # noqa: E402
from libraries.tiny_inputs import inputs_for  # noqa: E402

FRAMEWORK = "pytorch" if torch.__name__ == "torch" else "glasstorch"
TASKS = {
    "causal-lm": modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    "masked-lm": modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    "image-classification": modeling_auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES,
}
MOST_PARAMETERS = 20_000_000
SECONDS_EACH = 120


def architectures():
    """The model type and the class name of each, by a name such as `causal-lm.gpt2`."""
    found = {}
    for task, mapping in TASKS.items():
        for model_type, classes in mapping.items():
            if isinstance(classes, str):
                found[f"{task}.{model_type}"] = model_type, classes
            else:
                found |= {f"{task}.{model_type}.{each}": (model_type, each) for each in classes}
    return found


def build(task, model_type, class_name):
    model_class = getattr(transformers, class_name)
    config = tiny_config(transformers.CONFIG_MAPPING[model_type])
    # The class may be the text part of a model that also sees or hears.
    parts = [getattr(config, name) for name in config.sub_configs]
    config = next((part for part in parts if type(part) is model_class.config_class), config)
    if task == "causal-lm" and hasattr(config, "is_decoder"):
        config.is_decoder = True
    with torch.device("meta"):
        sizes = {name: each.numel() for name, each in model_class(config).named_parameters()}
    if sum(sizes.values()) > MOST_PARAMETERS:
        raise ValueError(f"the config is not tiny: {max(sizes, key=sizes.get)} is still large")
    return model_class(config)


def normalizes_batch(module):
    return isinstance(module, torch.nn.modules.batchnorm._BatchNorm)


def to_numpy(tensor):
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).detach().numpy()


def lively_weights(model, rng):
    """The model's own initial state, plus enough noise that every part affects the result.

    As initialised, biases are zero, gates are shut, and attention and routing are nearly uniform.
    """
    for module in filter(normalizes_batch, model.modules()):
        module.reset_parameters()  # some start with a scale near zero
    state = model.state_dict(keep_vars=True)
    for name, tensor in {id(each): (name, each) for name, each in state.items()}.values():
        is_learned = isinstance(tensor, torch.nn.Parameter) or "running_" in name
        if tensor.is_floating_point() and is_learned:
            if tensor.ndim > 1:
                inputs = math.prod(tensor.shape[1:]) if tensor.ndim > 3 else max(tensor.shape[1:])
                spread = 0.5 / math.sqrt(inputs)
            else:
                spread = 0.1 * min(tensor.abs().mean().item() or 1, 1)
            tensor.data.add_(torch.tensor(rng.normal(0, spread, tuple(tensor.shape))))
    return {name: to_numpy(tensor) for name, tensor in state.items()}


def logits_of(outputs):
    return outputs.logits if "logits" in outputs else outputs[0]


def observe(model, inputs, rng):
    """The logits of inference, then the logits, loss, gradients and buffers of a training step."""
    torch.manual_seed(0)
    with torch.no_grad():
        seen = {"inference logits": logits_of(model.eval()(**inputs))}
    # Statistics of a handful of values amplify rounding, layer after layer, until PyTorch's own
    # float32 gradients are far from its float64 ones. So these train in the stricter dtype.
    if any(map(normalizes_batch, model.modules())):
        torch.set_default_dtype(torch.float64)
        model.double()
        inputs = {k: v.double() if v.is_floating_point() else v for k, v in inputs.items()}
    outputs = model.train()(**inputs)
    seen["training logits"] = logits = logits_of(outputs)
    loss = getattr(outputs, "loss", None)
    if loss is None:
        loss = (logits * torch.tensor(rng.standard_normal(logits.shape, numpy.float32))).mean()
    seen["loss"] = loss
    loss.mean().backward()
    for name, parameter in model.named_parameters():
        if parameter.grad is not None:
            seen[f"gradient of {name}"] = parameter.grad
    seen |= {f"buffer {name}": buffer for name, buffer in model.named_buffers()}
    return {name: to_numpy(tensor) for name, tensor in seen.items()}


def record(folder, name, model_type, class_name):
    signal.alarm(SECONDS_EACH)
    task, weights = name.partition(".")[0], folder / f"{name}.weights.npz"
    try:
        torch.manual_seed(0)
        model = build(task, model_type, class_name)
        if FRAMEWORK == "pytorch":
            numpy.savez(weights, **lively_weights(model, numpy.random.default_rng(0)))
        else:
            model.load_state_dict({k: torch.tensor(v) for k, v in numpy.load(weights).items()})
        rng = numpy.random.default_rng(1)
        seen = observe(model, inputs_for(task, model, rng), rng)
        numpy.savez(folder / f"{name}.{FRAMEWORK}.npz", **seen)
    except Exception as error:
        summary = " ".join(f"{type(error).__name__}: {error}".split())
        (folder / f"{name}.{FRAMEWORK}.txt").write_text(f"{summary}\n{traceback.format_exc()}")


def main(folder, *patterns):
    folder = Path(folder)
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    # A forked child could not use OpenMP threads that the parent had started.
    if FRAMEWORK == "pytorch":
        torch.set_num_threads(1)
    gc.freeze()  # or each child's collector would copy the libraries' pages
    chosen = {
        name: architecture
        for name, architecture in architectures().items()
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
    }
    (folder / "names.txt").write_text("\n".join(chosen))
    for name, architecture in chosen.items():
        arrays, error = (folder / f"{name}.{FRAMEWORK}.{kind}" for kind in ("npz", "txt"))
        if FRAMEWORK == "pytorch" and arrays.exists():
            continue
        if FRAMEWORK == "glasstorch" and not (folder / f"{name}.pytorch.npz").exists():
            continue
        arrays.unlink(missing_ok=True)
        error.unlink(missing_ok=True)
        # A process for each, so that a crash or a hang fails only its own.
        child = multiprocessing.get_context("fork").Process(
            target=record, args=(folder, name, *architecture)
        )
        child.start()
        child.join()
        if child.exitcode:
            arrays.unlink(missing_ok=True)
            error.write_text(f"the process ended with {child.exitcode}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
