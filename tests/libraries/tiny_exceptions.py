"""What the rules of tiny_configs.py cannot work out, by the name of a config class.

Both frameworks get the same configs, and nothing here changes how their results are compared.
"""

_SLIDING = ["sliding_attention", "full_attention"]
_DRAFTER = {
    "vocab_size": 128, "hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2,
    "layer_types": _SLIDING, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16,
    "global_head_dim": 16, "sliding_window": 8, "hidden_size_per_layer_input": 0,
    "vocab_size_per_layer_input": 0,
}  # fmt: skip

EXCEPTIONS = {
    # ---- Kinds of layer that the default config, or its first two layers, would leave out
    "Bamba": {"attn_layer_indices": [1]},
    "Dory": {
        "num_hidden_layers": 3, "layer_types": [*_SLIDING, "full_attention"], "n_input_layers": 1,
        "n_recurrent_layers": 1, "n_output_layers": 1,
    },
    "Gemma3nText": {
        "num_hidden_layers": 4, "num_kv_shared_layers": 2, "layer_types": _SLIDING * 2,
        "intermediate_size": 96, "activation_sparsity_pattern": [0.95, 0.95, 0.0, 0.0],
    },
    "GPTNeo": {"attention_types": [[["global", "local"], 1]]},
    "GraniteMoeHybrid": {"layer_types": ["linear_attention", "full_attention"]},
    "Lfm2Moe": {"layer_types": ["conv", "full_attention"]},
    "RecurrentGemma": {"num_hidden_layers": 3},
    "Zamba": {
        "num_hidden_layers": 3, "layers_block_type": ["linear_attention", "hybrid", "hybrid"],
        "attention_hidden_size": 128, "attention_head_dim": 32,
    },
    # ---- Sizes that must fit each other
    "Cvt": {"depth": [1, 2, 3]},
    "Dots3NoteText": {
        "swa_num_attention_heads": 2, "swa_num_key_value_heads": 2, "swa_q_lora_rank": 16,
        "swa_kv_lora_rank": 16, "swa_head_dim": 24, "swa_qk_nope_head_dim": 16,
        "swa_v_head_dim": 16,
    },
    "EfficientNet": {"width_coefficient": 0.25, "depth_coefficient": 1.0, "hidden_dim": 320},
    "Gemma4Assistant": {"text_config": _DRAFTER},
    "Gemma4Text": {"global_head_dim": 32},
    "Gemma4UnifiedAssistant": {"text_config": _DRAFTER},
    "Gemma4UnifiedText": {"global_head_dim": 32},
    "HGNetV2": {"stem_channels": [3, 8, 12]},
    "HrmText": {"num_layers_per_stack": None},
    "Kolibri1_1": {
        "kv_source_layers": None, "index_num_heads": 2, "index_pool_size": 16,
        "index_compression": 4, "index_num_local_tokens": 2, "index_num_sink_tokens": 2,
    },
    "LongcatFlash": {"head_dim": 8},
    "Mamba2": {"num_heads": 8},
    "MusicgenDecoder": {"num_codebooks": 1},
    "MusicgenMelodyDecoder": {"num_codebooks": 1},
    "Perceiver": {"num_cross_attention_heads": 1, "max_position_embeddings": 24},
    "Reformer": {
        "axial_pos_embds_dim": [16, 48], "axial_pos_shape": [4, 6], "max_position_embeddings": 24,
        "hash_seed": 0,  # or it seeds itself from the system
    },
    "TextNet": {"stem_out_channels": 16},
    "xLSTM": {"hidden_size": 128, "embedding_dim": 128, "use_cache": False},
    # ---- Models from timm, which are chosen by name
    "Gemma3nVision": {"architecture": "test_convnext"},
    "TimmWrapper": {"architecture": "test_resnet"},
    # ---- Fields that have no usable default
    "Blt": {"num_hidden_layers": 2},
    "CohereCompassText": {
        "rope_parameters": {"full_attention": {"rope_type": "default", "rope_theta": 1e4}},
    },
    "DbrxAttention": {"rope_theta": 1e4, "clip_qkv": 8.0},
    "Esm": {"pad_token_id": 1, "mask_token_id": 2},
    "Qwen4ExpText": {
        "indexer_n_heads": 4, "indexer_kv_heads": 1, "indexer_head_dim": 16, "indexer_budget": 8,
        "indexer_compress_ratio": 4,
    },
    "ShieldGemma2": {"yes_token_index": 3, "no_token_index": 4},
    "Xmod": {"default_language": "en_XX"},
}  # fmt: skip

# Model types that want labels of another form. They get a loss made from their logits instead.
UNLABELLED = {"git", "musicgen_decoder", "musicgen_melody_decoder", "shieldgemma2"}
