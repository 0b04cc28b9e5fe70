"""A small batch for any transformers model, chosen from its config and its forward's parameters."""

import inspect

import numpy
import torch

from libraries.tiny_configs import FIRST_SPECIAL_TOKEN, HEAD_WIDTH, IMAGE
from libraries.tiny_exceptions import UNLABELLED

BATCH, LENGTH, PADDING = 4, 24, 5
IGNORED = -100


def _text(config, rng, name):
    """Tokens with labels, and padding in the last row."""
    tokens = rng.integers(10, min(config.vocab_size, FIRST_SPECIAL_TOKEN), (BATCH, LENGTH))
    mask = numpy.ones_like(tokens)
    mask[-1, -PADDING:] = 0
    labels = numpy.where(mask, numpy.roll(tokens, 1), IGNORED)
    return {name: tokens, "attention_mask": mask, "labels": labels}


def _images(config, rng):
    size = getattr(config, "image_size", None) or IMAGE
    size = (size, size) if isinstance(size, int) else size
    return rng.standard_normal((BATCH, 3, *size), numpy.float32)


def _patches(config, rng):
    """Images that are already cut up, each on a grid of its own."""
    grids = numpy.resize([[4, 6], [3, 5]], (BATCH, 2))
    return {
        "pixel_values": rng.standard_normal((BATCH, 24, 3 * config.patch_size**2), numpy.float32),
        "pixel_attention_mask": (numpy.arange(24) < grids.prod(1, keepdims=True)).astype("int64"),
        "spatial_shapes": grids,
    }


def _draft(config, rng):
    """What a model that drafts tokens gets from the larger one: states, keys and values."""
    text = config.text_config
    states = rng.standard_normal((BATCH, 3, 2 * config.backbone_hidden_size), numpy.float32)
    shape = (2, BATCH, text.num_key_value_heads, LENGTH, HEAD_WIDTH)
    shared = {
        kind: torch.tensor(rng.standard_normal(shape, numpy.float32)).unbind()
        for kind in text.layer_types
    }
    return {"inputs_embeds": torch.tensor(states), "shared_kv_states": shared}


def inputs_for(task, model, rng):
    """The keywords of a call to the model."""
    config, main = model.config, model.main_input_name
    text, vision = config.get_text_config(decoder=True), getattr(config, "vision_config", config)
    parameters = inspect.signature(model.forward).parameters
    if "shared_kv_states" in parameters:
        return _draft(config, rng)
    if "spatial_shapes" in parameters and task == "image-classification":
        inputs = _patches(vision, rng)
    elif main == "input_ids" or task != "image-classification":
        inputs = _text(text, rng, main)
    else:
        inputs = {main: _images(vision, rng)}

    if task == "image-classification":
        inputs["labels"] = numpy.arange(BATCH) % config.num_labels
    # These want labels of another form, and get a loss made from their logits instead.
    if "labels" not in parameters or config.model_type in UNLABELLED:
        inputs.pop("labels", None)
    return {name: torch.tensor(array) for name, array in inputs.items()}
