"""Continue a text with a pretrained language model.

    glasstorch run examples/generate_text.py "The lighthouse keeper" [--model NAME_OR_FOLDER]

This is plain PyTorch and transformers. The default model is a 350 MB download, made once.
"""

import argparse
import sys
import time

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, TextStreamer


def parse_options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Continue a text with a pretrained model.")
    parser.add_argument("prompt", nargs="?", default="The lighthouse keeper", help="how it starts")
    parser.add_argument(
        "--model", default="distilbert/distilgpt2", help="a Hugging Face name, or a folder"
    )
    parser.add_argument("--tokens", type=int, default=60, help="the most tokens to write")
    parser.add_argument(
        "--temperature", type=float, default=0.8, help="higher is more random; 0 is not at all"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    if not options.prompt.strip():
        parser.error("the prompt is empty")
    if options.tokens < 1:
        parser.error(f"--tokens must be positive, not {options.tokens}")
    if not options.temperature >= 0:
        parser.error(f"--temperature must be at least 0, not {options.temperature}")
    return options


def main(arguments: list[str] | None = None) -> None:
    """Print the prompt, and each word as the model writes it."""
    options = parse_options(arguments)
    try:
        model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
        tokenizer = AutoTokenizer.from_pretrained(options.model)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot load {options.model} as a language model: {error}")

    inputs = tokenizer(options.prompt, return_tensors="pt")
    given = inputs.input_ids.shape[1]
    limit = getattr(model.config, "max_position_embeddings", None)
    if limit and given + options.tokens > limit:
        sys.exit(
            f"the model reads at most {limit} tokens, "
            f"but the prompt has {given} and --tokens adds {options.tokens}"
        )

    sampling = {"temperature": options.temperature} if options.temperature else {}
    torch.manual_seed(options.seed)
    start = time.perf_counter()
    tokens = model.generate(
        **inputs,
        max_new_tokens=options.tokens,
        do_sample=bool(sampling),
        **sampling,
        repetition_penalty=1.2,  # small models fall into loops without it
        pad_token_id=tokenizer.eos_token_id,
        streamer=TextStreamer(tokenizer, skip_special_tokens=True),
    )
    seconds = time.perf_counter() - start
    written = tokens.shape[1] - given
    print(f"\n{written} tokens in {seconds:.1f} s with torch {torch.__version__}", file=sys.stderr)


if __name__ == "__main__":
    main()
