"""The names that public PyTorch code uses most all exist, and nearly all are exercised."""

import functools
import re

import pytest

import glasstorch
from conformance import names

KNOWN_MISSING = re.sub("#.*", "", (names.DATA / "api_missing.txt").read_text()).split()


def test_every_name_resolves_by_attribute():
    for name in names.NAMES:
        functools.reduce(getattr, name.removeprefix("torch.").split("."), glasstorch)


def test_every_use_is_of_a_name_that_counts():
    assert sorted(set(names.uses()) - set(names.COUNTED)) == []


def test_the_list_of_missing_names_only_shrinks():
    exercised, total, missing = names.coverage()
    assert {name: why for name, why in missing.items() if name not in KNOWN_MISSING} == {}
    assert [name for name in KNOWN_MISSING if name not in missing] == [], "take them off the list"
    assert exercised >= 0.97 * total


@pytest.mark.parametrize(
    ("fake", "complaint"),
    [
        (lambda x: x.cos(), "the outcome[0]"),
        (lambda x: x.sin().detach() + (x - x.detach()), "the outcome[2]"),
        (lambda x: x.sin_(), "the outcome[1]"),
        (glasstorch.fx.symbolic_trace, "placeholder"),
    ],
)
def test_a_wrong_function_is_not_counted(monkeypatch, fake, complaint):
    monkeypatch.setattr(glasstorch, "sin", fake)
    assert complaint in names.why_missing("torch.sin", scratch=None)


def test_a_name_that_its_use_leaves_out_is_not_counted(monkeypatch):
    monkeypatch.setitem(names.uses(), "torch.sin", "x.sin()")
    assert "does not use the name" in names.why_missing("torch.sin", scratch=None)
