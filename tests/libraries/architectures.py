"""Compares every causal-LM, masked-LM and image-classification architecture of transformers with
PyTorch, forward and backward, from a tiny config.

    python -m libraries.architectures                     everything
    python -m libraries.architectures '*mamba*' '*.swin'  some, by glob pattern
    python -m libraries.architectures --write             and put the score in docs/compatibility.md

It fails unless the architectures that do not agree are exactly those of known_architectures.txt.
"""

import argparse
import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy

from libraries.processes import TESTS, run

KNOWN = Path(__file__).with_name("known_architectures.txt")
PAGE = TESTS.parent / "docs" / "compatibility.md"

# For a whole model, as a share of the largest element of each array.
TOLERANCES = {"float32": 1e-4, "complex64": 1e-4, "float64": 1e-8}
# Some gradients are zero but for rounding, such as that of a bias before a softmax. So none is
# measured against less than this share of the model's largest.
SMALLEST_SCALE = 1e-2

AGREES, DIFFERS, UNRUN = "agrees", "differs", "unrun"


@dataclass(frozen=True)
class Outcome:
    verdict: str
    reason: str = ""


def _largest(array):
    return float(numpy.abs(array).max(where=numpy.isfinite(array), initial=0))


def difference(ours, theirs):
    """How two records of a model differ, or None if they agree."""
    if unmatched := sorted(set(ours) ^ set(theirs)):
        return f"only one framework has the {unmatched[0]}"
    gradients = [array for name, array in theirs.items() if name.startswith("gradient")]
    floor = SMALLEST_SCALE * max(map(_largest, gradients))
    for name, expected in theirs.items():
        actual = ours[name]
        if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
            return f"{name}: {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
        if expected.dtype.name not in TOLERANCES:
            if not numpy.array_equal(actual, expected):
                return f"{name}: not equal"
            continue
        scale = max(_largest(expected), floor if name.startswith("gradient") else 0)
        if not numpy.allclose(
            actual, expected, rtol=0, atol=TOLERANCES[expected.dtype.name] * scale
        ):
            return f"{name}: off by {numpy.abs(actual - expected).max():.1e} in {scale:.1e}"
    return None


def _emptiness(record):
    """Why PyTorch's record could not tell right from wrong, or None if it can."""
    gradients = [array for name, array in record.items() if name.startswith("gradient")]
    if any(numpy.isnan(array).any() for array in record.values()):
        return "its results have NaN"
    first, *_, last = record["training logits"]
    if _largest(first - last) < 10 * TOLERANCES[first.dtype.name] * _largest(first):
        return "its logits hardly depend on its input"
    if not any(map(_largest, gradients)):
        return "its gradients are zero"
    return None


def load(folder, name, framework):
    """The arrays that a framework recorded, or its error."""
    error = folder / f"{name}.{framework}.txt"
    if error.exists():
        return error.read_text().partition("\n")[0][:300]
    return dict(numpy.load(folder / f"{name}.{framework}.npz"))


def judge(folder, name):
    theirs = load(folder, name, "pytorch")
    if reason := theirs if isinstance(theirs, str) else _emptiness(theirs):
        return Outcome(UNRUN, reason)
    ours = load(folder, name, "glasstorch")
    reason = ours if isinstance(ours, str) else difference(ours, theirs)
    return Outcome(DIFFERS, reason) if reason else Outcome(AGREES)


def sweep(folder, patterns):
    """The outcome of each architecture that matches. PyTorch's results in `folder` are reused."""
    for framework in ("pytorch", "glasstorch"):
        run(framework, "libraries.one_side", folder, *patterns)
    return {name: judge(folder, name) for name in (folder / "names.txt").read_text().split()}


def known_outcomes():
    lines = [line for line in KNOWN.read_text().splitlines() if line[:1] not in "#"]
    rows = [(*head.split(), why.strip()) for head, _, why in (x.partition("#") for x in lines)]
    return {name: Outcome(verdict, why) for name, verdict, why in rows}


def score_table(outcomes, known):
    counts = Counter((name.partition(".")[0], each.verdict) for name, each in outcomes.items())
    tasks = list(dict.fromkeys(task for task, _ in counts))
    lines = [
        f"| transformers {version('transformers')} | Architectures | Run in PyTorch | Agree |",
        "|---|--:|--:|--:|",
    ]
    for label, members in [*((task, [task]) for task in tasks), ("all", tasks)]:
        agree, differ, unrun = (
            sum(counts[task, verdict] for task in members) for verdict in (AGREES, DIFFERS, UNRUN)
        )
        share = f"{agree} ({agree / max(agree + differ, 1):.1%})"
        lines.append(f"| {label} | {agree + differ + unrun} | {agree + differ} | {share} |")
    for verdict, title in [(DIFFERS, "These differ:"), (UNRUN, "These do not run in PyTorch:")]:
        if names := [name for name, each in outcomes.items() if each.verdict == verdict]:
            reasons = [f"- `{name}`: {known.get(name, outcomes[name]).reason}" for name in names]
            lines += ["", title, "", *reasons]
    return "\n".join(lines)


def write(table):
    marked = re.compile(r"(?<=<!-- architectures -->\n).*?(?=<!-- end -->)", re.DOTALL)
    page, found = marked.subn(lambda _: table + "\n", PAGE.read_text(), count=1)
    if not found:
        sys.exit(f"{PAGE} lacks the marks <!-- architectures --> and <!-- end -->")
    PAGE.write_text(page)


def main():
    parser = argparse.ArgumentParser(
        "libraries.architectures",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--write", action="store_true", help="put the score in the docs")
    parser.add_argument(
        "--keep", type=Path, help="a folder for arrays and tracebacks; PyTorch's there are reused"
    )
    options = parser.parse_args()
    if options.write and options.patterns:
        parser.error("--write needs the whole sweep")

    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        outcomes = sweep(folder, options.patterns or ["*"])
    if not outcomes:
        parser.error("no architecture matches")

    known, surprises = known_outcomes(), 0
    for name, outcome in outcomes.items():
        if outcome.verdict != known.get(name, Outcome(AGREES)).verdict:
            surprises += 1
            advice = outcome.reason or f"take it off {KNOWN.name}"
            print(f"{outcome.verdict.upper()} {name}: {advice}")
    table = score_table(outcomes, known)
    print(table)
    if options.write and not surprises:
        write(table)
    return int(surprises > 0)


if __name__ == "__main__":
    sys.exit(main())
