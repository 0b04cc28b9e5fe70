"""Every case in tests/cases/ agrees with PyTorch, and every op has a case."""

import importlib
import json
import os
from pathlib import Path

import pytest

import glasstorch

FAMILIES = sorted(path.stem for path in (Path(__file__).parent / "cases").glob("[a-z]*.py"))
# FAMILIES=views,copy picks some, and spares importing the rest.
if "FAMILIES" in os.environ:
    FAMILIES = os.environ["FAMILIES"].split(",")
CASES = [
    pytest.param(case, id=f"{family}:{case.name}")
    for family in FAMILIES
    for case in importlib.import_module(f"cases.{family}").CASES
]
checked = set()


def setup_module():
    glasstorch._C._note_ops(True)


def teardown_module():
    glasstorch._C._note_ops(False)


@pytest.mark.parametrize("case", CASES)
def test_case(case):
    checked.add(case)
    case.check()


def test_every_op_has_a_case():
    for parameters in CASES:
        if parameters.values[0] not in checked:  # this test was picked out, and runs alone
            parameters.values[0].check()
    index = json.loads((Path(glasstorch._C.__file__).parent / "_op_index.json").read_text())
    picked = {f"ops/{family}.yaml" for family in FAMILIES}
    ops = {
        name
        for name, entry in index.items()
        if "FAMILIES" not in os.environ or entry["steps"][0]["file"] in picked
    }
    assert sorted(ops - set(glasstorch._C._noted_ops())) == []
