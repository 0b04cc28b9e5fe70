"""Shrinks the default config of any transformers model, by rules over the names of its fields.

A shrunk model keeps a layer of each kind that it has, several experts, grouped key heads, and
windows and chunks that are shorter than the input.
"""

import dataclasses
import re

import transformers

from libraries.tiny_exceptions import EXCEPTIONS

VOCABULARY, WIDTH, HEADS, LAYERS, EXPERTS, WINDOW, IMAGE = 128, 64, 4, 2, 8, 8, 64
HEAD_WIDTH = WIDTH // HEADS
FIRST_SPECIAL_TOKEN = 100

DEPTH = r"(num|n)_((hidden|encoder|decoder|global)_)?layers?|(en|de)coder_layers|depth|num_blocks"

# The most that an integer field may be. The first pattern that matches the whole name counts.
CEILINGS = {
    r"(\w+_)?vocab_size(_\w+)?|\w+_vocab|codebook_size": VOCABULARY,
    DEPTH: LAYERS,
    r"num_self_attends_per_block|conf_num_hidden_layers|\w+_layer_period": LAYERS,
    r"first_k_dense_replace|num_dense_layers|max_window_layers|\w+_layer_offset": 1,
    r"mamba_(n|num)_heads": 2 * HEADS,
    r"(\w+_)?(heads|n_head)|num_query_groups|num_groups": HEADS,
    r"qk_(no|ro)pe_head_dim|rotary_dim": HEAD_WIDTH // 2,
    r"(\w+_)?(head_dim|headdim|d_head|head_size)|dim_head|kv_channels": HEAD_WIDTH,
    r"(\w+_)?(state_size|d_state|rank|lowrank)": 16,
    r"\w*(intermediate_size|ffn_dim|ffn_hidden_size)\w*|d_inner|dff|dim_ff|mlp_dim": 96,
    r"feed_forward_size|hidden_dim": 96,
    r"\w*hidden_size\w*|d_model|n_embd|dim|(\w+_)?emb(ed|edding)?_(dim|size)|d_latents": WIDTH,
    r"lru_width|word_embed_proj_dim|\w+_(in|out|input|output|mid)_(dim|size)": WIDTH,
    r"projection_(dim|size)|prediction_head_size": WIDTH,
    r"(num|num_local|n_routed|moe_num)_experts|zero_expert_num": EXPERTS,
    r"num_experts_per_tok(en)?|moe_(k|topk|top_k)|n_groups?|num_expert_group": 2,
    r"topk_group|n_shared_experts": 1,
    r"sliding_window(_size)?|\w*attention_window\w*|local_attention|keep_window_size": WINDOW,
    r"(attention_|mamba_)?chunk_size|\w+_attn_chunk_length|index_topk|indexer_budget": WINDOW,
    r"window_size": 4,
    r"(\w+_)?max_position_embeddings|max_seq_len|n_positions|n_ctx|max_\w+_positions": 128,
    r"image_size": IMAGE,
    r"num_latents": 16,
}
# Fields that a default config may leave as None, though its model needs them.
REQUIRED = {
    "vocab_size": VOCABULARY,
    "head_dim": HEAD_WIDTH,
    "num_key_value_heads": HEADS // 2,
    "n_routed_experts": EXPERTS,
    "n_shared_experts": 1,
    "num_experts_per_tok": 2,
}
# Fields that make a training step random.
RANDOM = r"\w*(dropout|pdrop|layerdrop|jitter|drop_path|drop_rate|drop_connect)\w*"
# Fields that have a width, or a number of blocks, for each stage of a vision model.
STAGE_WIDTHS = r"(neck_)?hidden_sizes|embed_dims?|base_attn_unit_dims|stage_\w+_channels"
STAGE_DEPTHS = r"depths|num_block_repeats|n_attn_blocks|block_sizes|stage_num\w+"


def _layers_to_keep(lists):
    """The first and last layers, and the first of each kind."""
    kinds = list(zip(*(each for each in lists if isinstance(each[0], str)), strict=True))
    return sorted({kinds.index(kind) for kind in kinds} | {0, len(lists[0]) - 1})


def _shrunk(name, value, tokens):
    """The small value of one field. `tokens` renumbers the special tokens."""
    if isinstance(value, transformers.PreTrainedConfig):
        return tiny_config(type(value), value, tokens)
    if isinstance(value, list | tuple):
        if re.fullmatch(STAGE_WIDTHS, name):
            return [max(each // 4, 8) for each in value]
        if re.fullmatch(STAGE_DEPTHS, name):
            return [min(each, LAYERS) for each in value]
        if re.fullmatch(RANDOM + r"|\w+_token_id|image_size", name):
            return [_shrunk(name, each, tokens) for each in value]
    if type(value) in (int, float) and re.fullmatch(RANDOM, name):
        return type(value)(0)
    if type(value) is not int:
        return REQUIRED.get(name) if value is None else value
    if re.fullmatch(r"\w+_token_(id|index)", name) and value >= FIRST_SPECIAL_TOKEN:
        return tokens.setdefault(value, FIRST_SPECIAL_TOKEN + len(tokens))
    ceilings = (most for pattern, most in CEILINGS.items() if re.fullmatch(pattern, name))
    return min(value, next(ceilings, value))


def _changes(config, tokens):
    """The fields in which a small config differs from this one."""
    stored = {f.name: config.attribute_map.get(f.name, f.name) for f in dataclasses.fields(config)}
    values = {name: vars(config)[key] for name, key in stored.items() if key in vars(config)}
    small = {name: _shrunk(name, value, tokens) for name, value in values.items()}

    if "window_size" in values and "depths" in values:  # the last stage must fill a window
        small["patch_size"] = 2

    for name, value in values.items():
        if type(value) is not int:
            continue
        if value < (values.get(name.replace("key_value", "attention")) or 0):
            small[name] = min(value, HEADS // 2)
        if name == "embed_dim" and "depths" in values:  # each later stage doubles it
            small[name] = value // 4
        lists = {k: v for k, v in values.items() if isinstance(v, list | tuple) and len(v) == value}
        if re.fullmatch(DEPTH, name) and value > LAYERS and lists:
            kept = _layers_to_keep(list(lists.values()))
            small[name] = len(kept)
            for key, each in lists.items():
                small[key] = [_shrunk(key, each[layer], tokens) for layer in kept]

    return {
        name: value
        for name, value in small.items()
        if isinstance(value, transformers.PreTrainedConfig) or value != values[name]
    }


def tiny_config(config_class, large=None, tokens=None):
    """A small config of this class, made from `large` or else from its defaults."""
    exceptions = EXCEPTIONS.get(config_class.__name__.removesuffix("Config"), {})
    # A config that is given its parts may not accept their defaults.
    parts = {
        name: dict(exceptions[name]) for name in config_class.sub_configs if name in exceptions
    }
    changes = _changes(large or config_class(**parts), {} if tokens is None else tokens)
    return config_class(**changes | exceptions)
