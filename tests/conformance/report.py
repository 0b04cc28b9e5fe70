"""Writes the scores, the known failures and the placeholders into docs/compatibility.md."""

import re
import textwrap
from pathlib import Path

from torch.testing._internal.common_methods_invocations import op_db

from conformance import names, ops, rules
from glasstorch.compat.finder import placeholders

PAGE = Path(__file__).resolve().parents[2] / "docs/compatibility.md"
SCORED_BY_ENTRY = {
    **{f"`op_db` entries in {dtype}": ("ops", [dtype]) for dtype in ops.DTYPES},
    "`module_db` classes in training": ("modules", ["training"]),
    "`module_db` classes in evaluation": ("modules", ["evaluation"]),
    "`optim_db` optimizers": ("optimizers", None),
}
SCORED_BY_INPUT = {
    f"`{db}` error inputs": table for db, table in [("op_db", "ops"), ("module_db", "modules")]
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)


def scores(outcomes):
    rows = []
    for label, (source, columns) in SCORED_BY_ENTRY.items():
        passes = {}
        for check, outcome in outcomes.items():
            if (
                check.table == source
                and check.column in (columns or [check.column])
                and outcome.total
            ):
                passes[check.name] = passes.get(check.name, True) and not outcome.failures
        rows.append((label, sum(passes.values()), len(passes)))
    for label, source in SCORED_BY_INPUT.items():
        found = [
            o for check, o in outcomes.items() if (check.table, check.column) == (source, "errors")
        ]
        rows.append((label, sum(each.passed for each in found), sum(each.total for each in found)))
    rows.append(("Names that public code uses", *names.coverage()[:2]))
    left_out = [rules.why_outside(entry.full_name) for entry in op_db]
    counts = ", ".join(f"{left_out.count(why)} {why}" for why in rules.OUTSIDE)
    note = (
        f"Of `op_db`'s {len(op_db)} entries, these are left out: {counts}. Of the"
        f" {len(names.NAMES):,} names, the {len(names.NAMES) - len(names.COUNTED)} of these"
        f" subsystems are: {', '.join(names.LATER)}."
    )
    shares = [(*row, f"{row[1] / row[2]:.1%}") for row in rows]
    return f"{table(('Table', 'Pass', 'Of', 'Share'), shares)}\n\n{textwrap.fill(note, 100)}"


def failures(known):
    by_reason = {}
    for key, why in known.items():
        _, name, column = key.split()
        by_reason.setdefault(why, {}).setdefault(name, []).append(column)
    rows = [
        (", ".join(f"`{name}` ({', '.join(columns)})" for name, columns in entries.items()), why)
        for why, entries in by_reason.items()
    ]
    return table(("Entries", "Why they fail"), rows)


def missing():
    rows = []
    for feature, listed in placeholders().items():
        # A module stands for its names, which compat/missing.py lists.
        places = [
            ".".join(name.removeprefix("torch.").split(".")[:-1][:2]) or name for name in listed
        ]
        shown = list(dict.fromkeys(place.removeprefix("torch.") for place in places))
        examples = ", ".join(f"`{place}`" for place in shown[:6]) + ", …" * (len(shown) > 6)
        rows.append((feature[0].upper() + feature[1:], len(listed), examples))
    return table(("Missing", "Placeholders", "In"), rows)


def write_page(outcomes, known):
    text = PAGE.read_text()
    parts = {"scores": scores(outcomes), "failures": failures(known), "missing": missing()}
    for name, part in parts.items():
        between_marks = rf"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
        text, count = re.subn(between_marks, lambda _, part=part: f"{part}\n", text, count=1)
        assert count == 1, f"{PAGE} has no place for the {name}"
    PAGE.write_text(text)
