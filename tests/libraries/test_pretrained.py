"""Published models, with their real weights, give PyTorch's results.

Only the smallest runs unless MODELS=all, as under `make test-models`, which downloads 1.5 GB.
"""

import os
import re

import numpy
import pytest

from libraries.workers import assert_agree

large = pytest.mark.skipif(os.environ.get("MODELS") != "all", reason="runs in `make test-models`")
LARGE = ("distilgpt2", "t5", "resnet", "vit", "whisper")


@pytest.mark.parametrize("name", ["minilm", *(pytest.param(name, marks=large) for name in LARGE)])
def test_tokens_are_equal_and_outputs_close(both, name):
    assert_agree(*both(f"pretrained.{name}"), 1e-3)


@large
def test_twenty_losses_of_a_fine_tune_in_float64(both):
    (ours, _), (theirs, _) = both("pretrained.fine_tune", "float64", steps=20)
    assert len(ours["loss"]) == 20
    assert_agree(ours["loss"], theirs["loss"], 1e-6)


@large
def test_a_fine_tune_starts_alike_and_ends_as_well_in_float32(both):
    (ours, our_gradients), (theirs, their_gradients) = both("pretrained.fine_tune", "float32", 40)
    assert_agree(ours["loss"][0], theirs["loss"][0], 1e-4)
    largest = max(numpy.abs(gradient).max() for gradient in their_gradients.values())
    assert_agree(our_gradients, their_gradients, 1e-4 * largest)
    start, end = theirs["loss"][0], numpy.mean(theirs["loss"][-8:])
    assert end < 0.7 * start
    assert abs(numpy.mean(ours["loss"][-8:]) - end) < 0.01 * (start - end)


@large
def test_the_generation_example_writes_what_it_does_in_pytorch(both):
    ours, theirs = both("examples.run", "generate_text", "Rain is expected on")
    assert ours == theirs
    assert ours[0].startswith("Rain is expected on ") and len(ours[0].split()) > 12


@large
def test_the_fine_tuning_example_learns_where_docstrings_come_from(both):
    output, _ = both.ours("examples.run", "fine_tune")
    accuracy, commonest = map(float, re.findall(r"([\d.]+)%", output))
    assert accuracy > 70 > 2 * commonest


def test_the_fine_tuning_example_learns_a_file_and_pytorch_loads_the_result(both, tmp_path):
    rows = [
        f'"{n}, {"größer" if n % 2 else "smaller"}",{"yes" if n % 2 else "no"}' for n in range(40)
    ]
    (tmp_path / "data.csv").write_text("\n".join(["text,label", *rows]), encoding="utf-8-sig")
    options = ["--steps", 8, "--batch-size", 8, "--output", tmp_path / "model"]
    output, _ = both.ours("examples.run", "fine_tune", tmp_path / "data.csv", *options)
    assert "8 held-out texts: 100.0%" in output
    texts = ["50, größer", "51, smaller"]
    assert both.theirs("examples.classify", tmp_path / "model", texts) == ["yes", "no"]
