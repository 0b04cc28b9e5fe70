"""The examples follow PyTorch's losses from the same seed, and work from the command line."""

import builtins
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
import torch

import glasstorch

EXAMPLES = Path(__file__).parent.parent / "examples"
SMALL = {
    "digits": "--dropout 0",
    "char_gpt": "--dropout 0 --width 64 --layers 2 --context 32 --batch-size 8 --length 20",
    "gradient_penalty": "",
    "meta_learning": "",
}


def run_example(library, name, arguments):
    """Call an example's `main` in this process, with its own imports of torch giving `library`."""

    def redirected_import(module, *args):
        return builtins.__import__(re.sub(r"^torch\b", library.__name__, module), *args)

    scope = {"__builtins__": {**vars(builtins), "__import__": redirected_import}}
    example = runpy.run_path(str(EXAMPLES / f"{name}.py"), scope)
    assert example["torch"] is library
    try:
        return example["main"](arguments)
    finally:
        library.set_default_dtype(library.float32)


def run_both(name, options):
    arguments = f"{SMALL[name]} --seed 3 {options}".split()
    return [run_example(library, name, arguments) for library in (glasstorch, torch)]


@pytest.mark.parametrize("name", SMALL)
def test_twenty_losses_in_float64(name):
    (_, ours), (_, theirs) = run_both(name, "--dtype float64 --steps 20")
    assert len(ours) == 20
    numpy.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", SMALL)
def test_first_loss_and_gradients_in_float32(name):
    (our_model, ours), (their_model, theirs) = run_both(name, "--steps 1")
    numpy.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4)
    for (key, got), wanted in zip(
        our_model.named_parameters(), their_model.parameters(), strict=True
    ):
        error = numpy.abs(got.grad.numpy() - wanted.grad.numpy()).max()
        assert error <= 1e-4 * wanted.grad.abs().max().item(), key


@pytest.mark.parametrize("name", ["gradient_penalty", "meta_learning"])
def test_second_order_training_stays_close_in_float32(name):
    (_, ours), (_, theirs) = run_both(name, "--steps 100")
    assert abs(numpy.mean(ours[-20:]) - numpy.mean(theirs[-20:])) < 0.01 * numpy.ptp(theirs)


@pytest.mark.parametrize("name", ["digits", "char_gpt"])
def test_training_ends_as_well_in_float32(name):
    (_, ours), (_, theirs) = run_both(name, "--steps 100")
    start, end = theirs[0], numpy.mean(theirs[-20:])
    assert end < 0.7 * start
    # Rounding sends the two runs along different paths, so compare how far each has come.
    assert abs(numpy.mean(ours[-20:]) - end) < 0.01 * (start - end)


def test_digits_from_the_command_line(tmp_path):
    command = [sys.executable, "-m", "glasstorch", "run", EXAMPLES / "digits.py"]
    output = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    assert "glasstorch" in output
    assert float(re.search(r"held-out digits: ([\d.]+)%", output)[1]) >= 97


def test_gpt_learns_a_given_text(tmp_path, capsys):
    (tmp_path / "text").write_text("größe → 大きさ. " * 40, encoding="utf-8")
    arguments = [str(tmp_path / "text"), *SMALL["char_gpt"].split(), "--steps", "60"]
    run_example(glasstorch, "char_gpt", arguments)
    assert "größe → 大きさ. größe" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        (b"", "is empty"),
        (b"short", "too short"),
        (b"\xff" * 99, "not UTF-8"),
    ],
)
def test_gpt_refuses_an_unusable_file(tmp_path, content, message):
    if content is not None:
        (tmp_path / "text").write_bytes(content)
    with pytest.raises(SystemExit, match=message):
        run_example(glasstorch, "char_gpt", [str(tmp_path / "text")])
