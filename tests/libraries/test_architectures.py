"""A few architectures of each family in transformers agree with PyTorch, forward and backward.

`make test-architectures` runs all of them.
"""

import numpy
import pytest

from libraries import architectures
from libraries.architectures import AGREES, DIFFERS, UNRUN, Outcome

FAMILIES = {
    "decoders": ["causal-lm.gpt2", "causal-lm.llama"],
    "encoders": ["masked-lm.bert"],
    "mixtures of experts": ["causal-lm.mixtral"],
    "sparse attention": ["causal-lm.deepseek_v32"],
    "state spaces": ["causal-lm.mamba", "causal-lm.mamba2"],
    "linear attention": ["causal-lm.qwen3_next"],
    "relative attention": ["masked-lm.deberta-v2", "causal-lm.xlnet"],
    "windowed vision": ["image-classification.swin"],
    "other vision": ["image-classification.siglip2", "image-classification.resnet"],
}
NAMES = [name for names in FAMILIES.values() for name in names]
GPT2 = "causal-lm.gpt2"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("architectures")


@pytest.fixture(scope="module")
def outcomes(folder):
    return architectures.sweep(folder, NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_an_architecture_agrees(outcomes, name):
    assert outcomes[name] == Outcome(AGREES)


def test_a_small_fault_in_any_one_array_is_seen(folder, outcomes):
    record = architectures.load(folder, GPT2, "pytorch")
    for name, array in record.items():
        for wrong in (array * 1.01, array * numpy.nan, array.astype("float64"), array[None]):
            assert name in architectures.difference(record | {name: wrong}, record)
        assert name in architectures.difference(
            {k: record[k] for k in set(record) - {name}}, record
        )


def test_the_score_counts_only_what_runs_in_pytorch():
    found = {"a.x": Outcome(AGREES), "a.y": Outcome(DIFFERS, "why"), "b.z": Outcome(UNRUN, "how")}
    lines = architectures.score_table(found, {}).splitlines()
    assert {"| all | 3 | 2 | 1 (50.0%) |", "- `a.y`: why", "- `b.z`: how"} <= set(lines)


def test_the_score_replaces_only_what_is_between_the_marks(tmp_path, monkeypatch):
    monkeypatch.setattr(architectures, "PAGE", tmp_path / "page.md")
    page = "<!-- end -->\n<!-- architectures -->\n{}<!-- end -->\nmore\n<!-- end -->\n"
    architectures.PAGE.write_text(page.format("old\n"))
    architectures.write(r"new \1")
    assert architectures.PAGE.read_text() == page.format("new \\1\n")
