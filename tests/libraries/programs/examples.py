"""Runs the examples that use transformers, in a process that has imported it already."""

import contextlib
import io
import runpy

import transformers

from libraries.processes import TESTS
from libraries.programs import tiny


def run(name, *arguments):
    """What the example printed, and what it exited with, if it did."""
    example = runpy.run_path(str(TESTS.parent / "examples" / f"{name}.py"))
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            example["main"]([str(argument) for argument in arguments])
        except SystemExit as stop:
            return output.getvalue(), str(stop.code)
    return output.getvalue(), None


def save_language_model(folder):
    tiny.model("gpt2", "CausalLM").save_pretrained(folder)
    tiny.tokenizer().save_pretrained(folder)


def classify(folder, texts):
    answers = transformers.pipeline("text-classification", model=str(folder))(texts)
    return [answer["label"] for answer in answers]
