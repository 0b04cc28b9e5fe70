"""Describes the installation, for logs and bug reports."""

import importlib.metadata
import platform
import sys

import glasstorch


def _installed(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def get_pretty_env_info() -> str:
    """The versions, the machine and the settings, one to a line."""
    facts = {
        "PyTorch version": glasstorch.__version__,
        "OS": platform.platform(),
        "Python version": " ".join(sys.version.split()),
        "Is CUDA available": glasstorch.cuda.is_available(),
        "Instruction set": glasstorch._C._instruction_set(),
        "Threads": glasstorch.get_num_threads(),
        **{package: _installed(package) for package in ("glasstorch", "numpy", "scipy")},
    }
    return "\n".join(f"{name}: {value}" for name, value in facts.items())


def main() -> None:
    """Prints the description."""
    print(get_pretty_env_info())


if __name__ == "__main__":
    main()
