"""`generate` and `pipeline` on tiny models."""

import torch
import transformers

from libraries.programs import tiny


def generate(family, **options):
    model = tiny.model(family, "Seq2SeqLM" if family == "t5" else "CausalLM")
    inputs = tiny.batch(padding_side="left")
    if options.pop("assisted", False):
        options["assistant_model"] = tiny.model(family, "CausalLM", seed=1)
    if options.keys() & {"assistant_model", "prompt_lookup_num_tokens"}:  # one prompt at a time
        inputs = {name: rows[:1] for name, rows in inputs.items()}
    torch.manual_seed(1)
    output = model.generate(
        **inputs, max_new_tokens=10, return_dict_in_generate=True, output_scores=True, **options
    )
    return output.sequences, torch.stack(output.scores).softmax(-1), output.get("sequences_scores")


def pipeline(task, family, head, inputs, **options):
    if family == "vit":
        processor = transformers.ViTImageProcessor(size={"height": 32, "width": 32})
        parts, inputs = {"image_processor": processor}, [tiny.picture(*size) for size in inputs]
    elif family == "wav2vec2":
        parts = {"feature_extractor": transformers.Wav2Vec2FeatureExtractor()}
        inputs = [tiny.sound(seconds) for seconds in inputs]
    else:
        parts = {"tokenizer": tiny.tokenizer(padding_side="left" if family == "gpt2" else "right")}
    run = transformers.pipeline(task, model=tiny.model(family, head), **parts)
    torch.manual_seed(1)
    return run(inputs, **options)
