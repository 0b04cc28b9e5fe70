"""Times each `op_db` entry among the 300 most used names on large inputs, beside PyTorch.

A call is timed without autograd, and then, if it has a gradient, together with its backward pass.
The frameworks take turns in one process, with a pause in which the other's threads go to sleep.
"""

import argparse
import fnmatch
import importlib
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from op_calls import CALLS, INPUTS

USAGE = Path(__file__).resolve().parent.parent / "tests/data/api_usage.tsv"
MOST_USED = 300
SLOWEST_ALLOWED = 1.5
PAUSE = 0.01


class Inputs(dict[str, Any]):
    """The names that a call may use, in one framework."""

    def __init__(self, framework: str, with_grad: bool) -> None:
        torch = importlib.import_module(framework)
        super().__init__(torch=torch, nn=torch.nn, F=torch.nn.functional)
        self.with_grad = with_grad

    def __missing__(self, name: str) -> Any:
        self["torch"].manual_seed(list(INPUTS).index(name))
        value = self[name] = eval(INPUTS[name], {}, self)
        if not isinstance(value, self["torch"].Tensor):
            return value.requires_grad_(self.with_grad)
        is_leaf = self.with_grad and value.is_floating_point() and name != "target"
        return value.requires_grad_(is_leaf)


def prepare(source: str, inputs: Inputs) -> Callable[[], object] | None:
    """What to time, or None if gradients are wanted and the call has none."""
    code = compile(source, source, "eval")
    torch = inputs["torch"]

    def forward() -> Any:
        result = eval(code, {}, inputs)
        return result[0] if isinstance(result, tuple) else result

    result = forward()
    if not inputs.with_grad:
        return forward
    if not getattr(result, "requires_grad", False):
        return None
    used = [inputs[name] for name in code.co_names if name in INPUTS]
    used = [leaf for each in used for leaf in getattr(each, "parameters", lambda x=each: [x])()]
    leaves = [leaf for leaf in used if leaf.requires_grad]
    grad = torch.ones_like(result)
    return lambda: torch.autograd.grad(forward(), leaves, grad, allow_unused=True)


def turn(function: Callable[[], object], seconds: float) -> float:
    """The median time of a call."""
    time.sleep(PAUSE)
    function()
    times, end = [], time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def compare(
    theirs: Callable[[], object], ours: Callable[[], object], rounds: int, seconds: float
) -> tuple[float, float]:
    """The two median times. Where ours is not the shorter, there are five times the rounds."""
    turns: list[tuple[float, float]] = []
    for count in (rounds, 4 * rounds):
        turns += [(turn(theirs, seconds), turn(ours, seconds)) for _ in range(count)]
        first, second = map(statistics.median, zip(*turns, strict=True))
        if second < first:
            break
    return first, second


def untimed_entries() -> list[str]:
    """The `op_db` entries among the most used names that op_calls.py has no line for."""
    from torch.testing._internal.common_methods_invocations import op_db

    rows = USAGE.read_text().splitlines()[1 : MOST_USED + 1]
    names = {row.split("\t")[0].split(".", 1)[-1] for row in rows}
    names |= {name.removesuffix("_") for name in names}
    return sorted({entry.name for entry in op_db} & names - CALLS.keys())


def main() -> int:
    """Prints a line for each call, and fails if any is too slow."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="entries, by glob pattern; default: all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.03, help="the length of a turn")
    options = parser.parse_args()
    if not options.patterns and (untimed := untimed_entries()):
        sys.exit(f"op_calls.py has no calls of {', '.join(untimed)}")

    ratios = {}
    print(f"{'PyTorch, ms':>12}{'glasstorch':>12}{'ours/theirs':>12}")
    for with_grad in (False, True):
        scopes = [Inputs(framework, with_grad) for framework in ("torch", "glasstorch")]
        for name, sources in CALLS.items():
            if not any(fnmatch.fnmatchcase(name, each) for each in options.patterns or ["*"]):
                continue
            for source in sources:
                functions = [prepare(source, scope) for scope in scopes]
                if functions[0] is None or functions[1] is None:
                    continue
                theirs, ours = compare(functions[0], functions[1], options.rounds, options.seconds)
                label = f"{source}, with backward" if with_grad else source
                ratios[label] = ours / theirs
                line = f"{theirs * 1e3:12.3f}{ours * 1e3:12.3f}{ours / theirs:12.2f}  {label}"
                print(line, flush=True)
    slow = [label for label, ratio in ratios.items() if ratio > SLOWEST_ALLOWED]
    print(f"{len(ratios)} timings; geometric mean {statistics.geometric_mean(ratios.values()):.2f}")
    print(f"{len(slow)} take over {SLOWEST_ALLOWED} times PyTorch's time:", *slow, sep="\n  ")
    return int(bool(slow))


if __name__ == "__main__":
    sys.exit(main())
