"""Runs workloads.py under PyTorch and under glasstorch, in turns, and compares them.

Each workload gets a process in each framework. The one whose turn it is not is stopped, so that
its waiting threads take no time from the other.
"""

import argparse
import ast
import json
import os
import platform
import signal
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
WORKLOADS = HERE / "workloads.py"
LAUNCHERS = {"torch": [sys.executable], "glasstorch": [sys.executable, "-m", "glasstorch", "run"]}
# As a share of the largest value. Rounding grows on its way back through a model, and then
# through the optimizer's step.
TOLERANCES = {"first result": 1e-4, "gradient norms": 1e-3, "second result": 1e-3}


@dataclass
class Limits:
    """The most that this machine can do."""

    flops_per_second: float
    bytes_per_second: float


@dataclass
class Comparison:
    """What was measured of one workload. The dictionaries have an item for each framework."""

    name: str
    is_training: bool
    seconds: dict[str, float]
    ratio: float  # PyTorch's time over ours
    memory: dict[str, int]
    flops: float
    bytes: float
    limited_by: str
    share_of_limit: dict[str, float]


class Worker:
    """A process that runs one workload in one framework, and only while it is being asked."""

    def __init__(self, framework: str, workload: str, threads: int) -> None:
        self.name = f"{workload} under {framework}"
        command = [*LAUNCHERS[framework], str(WORKLOADS), workload, "--serve"]
        self.process = subprocess.Popen(
            [*command, f"--threads={threads}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, *request: object) -> Any:
        """Sends a request to `serve` in workloads.py, and waits for its answer."""
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        try:
            os.write(self.process.stdin.fileno(), f"{json.dumps(request)}\n".encode())
            answer = self.process.stdout.readline()
        except BrokenPipeError:
            answer = ""
        if not answer:
            sys.exit(f"{self.name} failed with exit status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(answer)

    def close(self) -> None:
        """Ends the process."""
        self.process.kill()
        self.process.communicate()


def workload_names() -> list[str]:
    """The keys of the table in workloads.py, which would be slow to import."""
    for node in ast.parse(WORKLOADS.read_text(encoding="utf-8")).body:
        match node:
            case ast.AnnAssign(target=ast.Name(id="WORKLOADS"), value=ast.Dict(keys=keys)):
                return [ast.literal_eval(key) for key in keys if key]
    sys.exit(f"{WORKLOADS} has no table named WORKLOADS")


def measure_limits(threads: int) -> Limits:
    """Builds and runs machine_limits.cpp."""
    native = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
    flags = ["-std=c++20", "-O2", "-ffp-contract=fast", "-pthread", native]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "machine_limits")
        compiler = os.environ.get("CXX", "c++").split()
        subprocess.run([*compiler, *flags, HERE / "machine_limits.cpp", "-o", program], check=True)
        return Limits(**json.loads(subprocess.check_output([program, str(threads)])))


def measure_imports(rounds: int) -> dict[str, float]:
    """The shortest time that each framework takes to import."""
    script = "import time; start = time.perf_counter(); import {}; print(time.perf_counter()-start)"
    times: dict[str, list[float]] = {framework: [] for framework in LAUNCHERS}
    for _ in range(rounds):
        for framework, taken in times.items():
            command = [sys.executable, "-c", script.format(framework)]
            taken.append(float(subprocess.check_output(command)))
    return {framework: min(taken) for framework, taken in times.items()}


def check_agreement(
    name: str, expected: dict[str, list[float]], actual: dict[str, list[float]]
) -> None:
    """Ends the run unless both frameworks computed the same thing."""
    for what, values in expected.items():
        if len(actual[what]) != len(values):
            sys.exit(f"{name}: {what}: {len(actual[what])} values, but PyTorch has {len(values)}")
        allowed = TOLERANCES[what] * max(map(abs, values))
        for index, (theirs, ours) in enumerate(zip(values, actual[what], strict=True)):
            if not abs(theirs - ours) <= allowed:
                sys.exit(f"{name}: {what}: value {index} is {ours}, but PyTorch has {theirs}")


def compare(name: str, threads: int, rounds: int, seconds: float, limits: Limits) -> Comparison:
    """Checks and times one workload in both frameworks."""
    with ExitStack() as stack:
        workers = {
            framework: stack.enter_context(closing(Worker(framework, name, threads)))
            for framework in LAUNCHERS
        }
        results = {framework: worker.ask("results") for framework, worker in workers.items()}
        check_agreement(name, results["torch"], results["glasstorch"])
        times: dict[str, list[float]] = {framework: [] for framework in workers}
        for _ in range(rounds):
            for framework, worker in workers.items():
                times[framework].append(worker.ask("time", seconds))
        memory = {framework: worker.ask("memory") for framework, worker in workers.items()}
        work = workers["torch"].ask("work")

    typical = {framework: statistics.median(taken) for framework, taken in times.items()}
    least_seconds, limited_by = max(
        (work["flops"] / limits.flops_per_second, "FMA"),
        (work["bytes"] / limits.bytes_per_second, "memory"),
    )
    return Comparison(
        name=name,
        is_training="gradient norms" in results["torch"],
        seconds=typical,
        ratio=typical["torch"] / typical["glasstorch"],
        memory=memory,
        flops=work["flops"],
        bytes=work["bytes"],
        limited_by=limited_by,
        share_of_limit={framework: least_seconds / taken for framework, taken in typical.items()},
    )


def format_time(seconds: float) -> str:
    """Three digits and a unit."""
    for unit, size in [("ns", 1e-9), ("µs", 1e-6), ("ms", 1e-3)]:
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def format_row(name: str, *cells: str) -> str:
    """One line of the table."""
    return f"{name:<15}" + "".join(f"{cell:>11}" for cell in cells)


def format_comparison(row: Comparison) -> str:
    """A workload's line of the table."""
    return format_row(
        row.name,
        *map(format_time, row.seconds.values()),
        f"{row.ratio:.2f}x",
        row.limited_by,
        *(f"{share:.1%}" for share in row.share_of_limit.values()),
        *(f"{size / 1e6:.1f} MB" for size in row.memory.values()),
    )


def parse_options() -> argparse.Namespace:
    """Reads the command line."""
    names = workload_names()
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    parser = argparse.ArgumentParser(description="Compare glasstorch's speed with PyTorch's.")
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(names)}; default: all")
    parser.add_argument("--threads", type=int, default=cores, help="default: %(default)s")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument("--quick", action="store_true", help="one short round, as a smoke test")
    options = parser.parse_args()
    for name in options.workloads:
        if name not in names:
            parser.error(f"there is no workload {name!r}; choose from {', '.join(names)}")
    if options.threads < 1:
        parser.error(f"--threads must be at least 1, not {options.threads}")
    options.with_imports = not options.workloads
    options.workloads = options.workloads or names
    return options


def main() -> None:
    """Prints the table, a line at a time."""
    options = parse_options()
    rounds, seconds = (1, 0.1) if options.quick else (5, 0.5)
    limits = measure_limits(options.threads)
    print(
        f"{options.threads} threads, FMA peak {limits.flops_per_second / 1e9:.1f} GFLOP/s, "
        f"memory bandwidth {limits.bytes_per_second / 1e9:.1f} GB/s\n"
    )
    pair = ["PyTorch", "glasstorch"]
    print(f"{'time':>37}{'share of the limit':>44}{'peak memory':>22}")
    print(format_row("workload", *pair, "speed-up", "limit", *pair, *pair), flush=True)
    rows = []
    for name in options.workloads:
        rows.append(compare(name, options.threads, rounds, seconds, limits))
        print(format_comparison(rows[-1]), flush=True)
    report = {"threads": options.threads, **asdict(limits), "workloads": list(map(asdict, rows))}

    if options.with_imports:
        report["import_seconds"] = imports = measure_imports(rounds)
        ratio = imports["torch"] / imports["glasstorch"]
        print(format_row("import", *map(format_time, imports.values()), f"{ratio:.2f}x"))
    if ratios := [row.ratio for row in rows if row.is_training]:
        report["training_ratio"] = mean = statistics.geometric_mean(ratios)
        print(f"\nGeometric mean speed-up over {len(ratios)} training steps: {mean:.2f}x")
    if options.json:
        options.json.write_text(json.dumps(report, indent=2) + "\n")


if __name__ == "__main__":
    main()
