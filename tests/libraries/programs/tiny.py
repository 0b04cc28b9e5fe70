"""Tiny models, a tokenizer and inputs, which are the same in both frameworks."""

import numpy
import torch
import transformers
from PIL import Image

WORDS = "a the one two red blue cat dog bird sees chases hears and or not near far here . ,"
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split()]
SENTENCES = ["the red cat sees a bird .", "one dog , not two"]

TOKENS = {"vocab_size": len(VOCABULARY), "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
LAYERS = {**SIZES, "intermediate_size": 48}
T5 = {"d_kv": 8, "d_ff": 48, "num_decoder_layers": 2, "decoder_start_token_id": 0}
CONFIGS = {
    "gpt2": {**TOKENS, **SIZES, "n_positions": 64},
    "llama": {**TOKENS, **LAYERS, "num_key_value_heads": 2},
    "mistral": {**TOKENS, **LAYERS, "num_key_value_heads": 2, "sliding_window": 4},
    "mixtral": {**TOKENS, **LAYERS, "num_key_value_heads": 2, "num_local_experts": 4},
    "mamba": {**TOKENS, "hidden_size": 16, "num_hidden_layers": 2, "state_size": 4},
    "t5": {**TOKENS, **SIZES, **T5},
    "bert": {**TOKENS, **LAYERS, "max_position_embeddings": 64},
    "vit": {**LAYERS, "image_size": 32, "patch_size": 8, "num_labels": 5},
    "wav2vec2": {
        **LAYERS,
        "conv_dim": (16, 16),
        "conv_kernel": (10, 3),
        "conv_stride": (5, 2),
        "num_conv_pos_embeddings": 8,
        "num_conv_pos_embedding_groups": 2,
    },
}


def auto(head):
    return getattr(transformers, f"AutoModelFor{head}" if head else "AutoModel")


def model(family, head, seed=0, **settings):
    config = transformers.AutoConfig.for_model(family, **CONFIGS[family] | settings)
    built = auto(head).from_config(config)
    # Uniform draws agree to the bit. Wide ones make the output depend on the input.
    torch.manual_seed(seed)
    with torch.no_grad():
        for weight in built.parameters():
            weight.copy_(torch.rand(weight.shape) - 0.5)
        for name, weight in built.named_parameters():
            if name.endswith("weight") and weight.dim() == 1:
                weight.add_(1)
    return built.eval()


def tokenizer(**settings):
    vocabulary = {word: token for token, word in enumerate(VOCABULARY)}
    names = ["input_ids", "attention_mask"]
    return transformers.BertTokenizer(vocab=vocabulary, model_input_names=names, **settings)


def batch(**settings):
    return tokenizer(**settings)(SENTENCES, padding=True, return_tensors="pt")


def picture(height=240, width=300):
    """An orange disc on coloured stripes."""
    y, x = numpy.mgrid[:height, :width]
    pixels = numpy.stack([numpy.sin(x / 9), numpy.cos(y / 14), numpy.sin((x + y) / 23)], axis=-1)
    pixels[numpy.hypot(y - height / 2, x - width / 2) < height / 3] = (1, 0.1, -0.9)
    return Image.fromarray((127.5 * (pixels + 1)).astype("uint8"))


def sound(seconds):
    """A rising tone in noise, at 16,000 samples a second."""
    time = numpy.arange(int(16000 * seconds)) / 16000
    noise = numpy.random.default_rng(0).normal(0, 0.02, time.shape)
    return (0.3 * numpy.sin(2 * numpy.pi * (200 + 300 * time) * time) + noise).astype("float32")
