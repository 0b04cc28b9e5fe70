"""A process for each framework, which carries out calls of the functions in programs/.

A library binds to the first `torch` that it imports, so the frameworks cannot share a process. The
two live for a whole test file, since importing transformers takes longer than most tests.
"""

import faulthandler
import importlib
import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Mapping

import numpy

from libraries.processes import LAUNCHERS, TESTS, let_torchvision_import

PATIENCE = 900  # seconds, after which a call counts as hung


class Worker:
    """`worker("generation.continue_prompts", ...)` calls that function, and gives its result."""

    def __init__(self, framework):
        self.framework = framework
        self.process = subprocess.Popen(
            [sys.executable, *LAUNCHERS[framework], "-m", __name__, framework],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=TESTS,
        )

    def start(self, name, *args, **kwargs):
        pickle.dump((name, args, kwargs), self.process.stdin)
        self.process.stdin.flush()

    def wait(self):
        """The result of the call, and the traceback if it failed."""
        try:
            return pickle.load(self.process.stdout)
        except EOFError:
            return None, f"the process ended with status {self.process.wait()}"

    def __call__(self, name, *args, **kwargs):
        self.start(name, *args, **kwargs)
        result, failure = self.wait()
        assert failure is None, f"in {self.framework}:\n{failure}"
        return result

    def close(self):
        self.process.kill()
        self.process.communicate()


class Pair:
    """Both workers. A call runs in the two at once, and gives our result and PyTorch's."""

    def __init__(self):
        self.ours, self.theirs = Worker("glasstorch"), Worker("pytorch")

    def __call__(self, name, *args, **kwargs):
        for worker in (self.ours, self.theirs):
            worker.start(name, *args, **kwargs)
        (ours, our_failure), (theirs, their_failure) = self.ours.wait(), self.theirs.wait()
        assert their_failure is None, f"in pytorch:\n{their_failure}"
        assert our_failure is None, f"in glasstorch:\n{our_failure}"
        return ours, theirs

    def close(self):
        self.ours.close()
        self.theirs.close()


def assert_agree(ours, theirs, tolerance, where="result"):
    """Floating numbers differ by at most `tolerance`, and all else is equal."""
    assert type(ours) is type(theirs), where
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys(), where
        for key in theirs:
            assert_agree(ours[key], theirs[key], tolerance, f"{where}[{key!r}]")
    elif isinstance(theirs, list):
        assert len(ours) == len(theirs), where
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_agree(*pair, tolerance, f"{where}[{index}]")
    elif numpy.asarray(theirs).dtype.kind == "f":
        numpy.testing.assert_allclose(
            ours, theirs, rtol=0, atol=tolerance, equal_nan=False, err_msg=where, strict=True
        )
    else:
        numpy.testing.assert_array_equal(ours, theirs, err_msg=where, strict=True)


def plain(value, torch):
    """`value` as dictionaries, lists and arrays, which a process without the framework can read."""
    if isinstance(value, torch.Tensor):
        return (value.float() if value.dtype == torch.bfloat16 else value).detach().numpy()
    if isinstance(value, Mapping):
        return {key: plain(item, torch) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, torch) for item in value]
    return value


def serve(framework):
    # What the libraries print must not mix with the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    import torch

    assert ("glasstorch" in torch.__version__) == (framework == "glasstorch")
    let_torchvision_import()
    while sys.stdin.buffer.peek(1):
        name, args, kwargs = pickle.load(sys.stdin.buffer)
        module, function = name.split(".")
        faulthandler.dump_traceback_later(PATIENCE, exit=True)
        try:
            program = getattr(importlib.import_module(f"libraries.programs.{module}"), function)
            answer = plain(program(*args, **kwargs), torch), None
        except Exception:
            answer = None, traceback.format_exc()
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
