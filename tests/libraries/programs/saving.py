"""`save_pretrained` and `from_pretrained` on tiny models."""

import torch

from libraries.programs import tiny


def describe(model):
    tensors = dict(model.named_parameters(remove_duplicate=False)) | dict(model.named_buffers())
    facts = {
        name: f"{type(each).__name__} {each.dtype} {each.device} {each.requires_grad}"
        for name, each in tensors.items()
    }
    tied = model.get_input_embeddings().weight is model.get_output_embeddings().weight
    return {"weights": model.state_dict(), "facts": facts, "tied": tied}


def save(folder, family, head, form, dtype="float32"):
    model = tiny.model(family, head).to(getattr(torch, dtype))
    if form == "bin":  # transformers still reads this form, but no longer writes it
        model.config.save_pretrained(folder)
        torch.save(model.state_dict(), folder / "pytorch_model.bin")
    else:
        model.save_pretrained(folder, max_shard_size="20KB" if form == "shards" else "1GB")
    return describe(model)


def load(folder, head, **options):
    model, report = tiny.auto(head).from_pretrained(folder, output_loading_info=True, **options)
    assert not any(report.values()), report
    inputs = tiny.batch()
    return describe(model), model(**inputs, labels=inputs["input_ids"]).loss.double()


def load_with_new_head(folder):
    torch.manual_seed(0)
    model = tiny.auto("SequenceClassification").from_pretrained(folder, num_labels=3)
    return model.state_dict(), torch.rand(3)


def run_offloaded(folder, scratch):
    """accelerate keeps one layer on disk, and hooks the model to fetch it for each call."""
    parts = ["model.embed_tokens", "model.rotary_emb", "model.layers.0", "model.norm", "lm_head"]
    places = dict.fromkeys(parts, "cpu") | {"model.layers.1": "disk"}
    model = tiny.auto("CausalLM").from_pretrained(folder, device_map=places, offload_folder=scratch)
    with torch.no_grad():
        return model(**tiny.batch()).logits, str(model.model.layers[1].mlp.up_proj.weight.device)
