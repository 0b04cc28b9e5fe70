"""Published models with their real weights, which are downloaded on first use."""

import torch
import transformers

from libraries.programs import tiny

TEXTS = ["The lighthouse keeper climbed the stairs and", "Rain is expected on"]


@torch.no_grad()
def minilm():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    inputs = transformers.AutoTokenizer.from_pretrained(name)(
        TEXTS, padding=True, return_tensors="pt"
    )
    return transformers.AutoModel.from_pretrained(name)(**inputs)


def greedy(name, head, texts, **padding):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **padding)
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    tokens = tiny.auto(head).from_pretrained(name).generate(**inputs, max_new_tokens=24)
    return tokens, tokenizer.batch_decode(tokens)


def distilgpt2():
    padding = {"pad_token": "<|endoftext|>", "padding_side": "left"}
    return greedy("distilbert/distilgpt2", "CausalLM", TEXTS, **padding)


def t5():
    texts = [f"translate English to German: {text}" for text in TEXTS]
    return greedy("google-t5/t5-small", "Seq2SeqLM", texts)


@torch.no_grad()
def resnet():
    import timm

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    return model(prepare(tiny.picture())[None])


@torch.no_grad()
def vit():
    name = "google/vit-base-patch16-224"
    prepare = transformers.AutoImageProcessor.from_pretrained(name)
    inputs = prepare(tiny.picture(), return_tensors="pt")
    return inputs, tiny.auto("ImageClassification").from_pretrained(name)(**inputs)


@torch.no_grad()
def whisper():
    name = "openai/whisper-tiny"
    prepare = transformers.AutoProcessor.from_pretrained(name)
    inputs = prepare(tiny.sound(3), sampling_rate=16000, return_tensors="pt")
    model = tiny.auto("SpeechSeq2Seq").from_pretrained(name)
    tokens = model.generate(**inputs, language="en", max_new_tokens=8)
    start = prepare.tokenizer.convert_tokens_to_ids(["<|startoftranscript|>", "<|en|>"])
    logits = model(**inputs, decoder_input_ids=torch.tensor([start])).logits
    return inputs, tokens, logits


def fine_tune(dtype, steps):
    """DistilBERT's log under `Trainer`, and a sample of each gradient of its first step."""
    from libraries.programs import training

    name = "distilbert/distilbert-base-uncased"
    shares = {"dropout": 0.0, "attention_dropout": 0.0, "seq_classif_dropout": 0.0}
    model = tiny.auto("SequenceClassification").from_pretrained(name, dtype=dtype, **shares)
    torch.manual_seed(0)
    for layer in (model.pre_classifier, model.classifier):  # normal draws agree only to rounding
        layer.weight.data.copy_((torch.rand(layer.weight.shape) - 0.5) / 16)
    gradients = {}
    for key, weight in model.named_parameters():

        def keep(weight, key=key):
            if key not in gradients:
                gradients[key] = weight.grad.flatten()[:: weight.numel() // 10**5 + 1].clone()

        weight.register_post_accumulate_grad_hook(keep)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    return training.fit(model, tokenizer, max_steps=steps, learning_rate=5e-5), gradients
