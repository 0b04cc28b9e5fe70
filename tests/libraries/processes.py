"""Runs a module in a process where `import torch` gives PyTorch, or in one where it is glasstorch.

A library binds to one `torch`, so the two cannot share a process. They exchange files.
"""

import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
LAUNCHERS = {"pytorch": [], "glasstorch": ["-m", "glasstorch", "run"]}


def run(framework, module, *arguments):
    """Runs `python -m module` with tests/ on the path, and raises if it fails."""
    command = [sys.executable, *LAUNCHERS[framework], "-m", module, *map(str, arguments)]
    path = os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")]))
    subprocess.run(command, env={**os.environ, "PYTHONPATH": path}, check=True)


def let_torchvision_import():
    """Call this first in a PyTorch process that imports transformers, timm or torchvision.

    PyPI's torchvision cannot load its C++ ops into the CPU build of PyTorch, and then fails to
    describe two of them at import. Declaring those is enough, though they cannot be called.
    """
    import importlib.util

    import torch

    if torch.__name__ != "torch" or hasattr(torch.ops.torchvision, "nms"):
        return
    folder = Path(importlib.util.find_spec("torchvision").origin).parent
    try:
        for library in folder.glob("_C*.so"):
            torch.ops.load_library(library)
    except OSError:
        for name in ("nms", "qnms"):
            schema = "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
            torch.library.define(f"torchvision::{name}", schema)
