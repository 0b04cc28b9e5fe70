"""`glasstorch link` and `unlink`: installs the stand-in as this environment's `torch` distribution.

A link is two entries in site-packages: a `.dist-info` folder, which pip reads and which also holds
the module, and `torch.py`, a symbolic link into that folder. The symbolic link leads nowhere until
the folder is there, so one rename makes or removes the whole. Nothing runs until `import torch`.
"""

import contextlib
import importlib.util
import os
import shutil
import site
import sys
import sysconfig
import tempfile
from importlib.machinery import PathFinder
from importlib.metadata import distributions
from pathlib import Path

import glasstorch
from glasstorch.compat.alias import STAND_IN

_FOLDERS = "torch-*+glasstorch.dist-info"


class LinkError(Exception):
    """A reason why the environment was left as it was."""


def site_packages() -> Path:
    """The folder for the link: the user's own, after `pip install --user glasstorch`."""
    personal = Path(site.getusersitepackages())
    if site.ENABLE_USER_SITE and personal in Path(glasstorch.__file__).parents:
        return personal
    return Path(sysconfig.get_path("purelib"))


def link(packages: Path) -> bool:
    """Make the link, or renew one that another version made. Returns whether anything changed."""
    module = packages / "torch.py"
    folder = packages / _FOLDERS.replace("*+glasstorch", glasstorch.__version__)
    if other := _find_other_torch(module):
        raise LinkError(
            f"PyTorch, or something else named torch, is installed at {other}. "
            "Uninstall it, or use `glasstorch run`, which works beside it"
        )
    files = _contents(folder.name)
    if module.resolve().parent == folder.resolve() and _holds(folder, files):
        return False
    with tempfile.TemporaryDirectory(prefix=".glasstorch-", dir=packages) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        for name, text in files.items():
            (draft / name).write_text(text)
        unlink(packages)
        module.symlink_to(f"{folder.name}/torch.py")
        try:
            draft.rename(folder)
        except BaseException:
            module.unlink()
            raise
    return True


def unlink(packages: Path) -> bool:
    """Remove what `link` wrote, and nothing else. Returns whether there was a link."""
    module = packages / "torch.py"
    folders = list(packages.glob(_FOLDERS))
    for folder in folders:
        scratch = tempfile.mkdtemp(prefix=".glasstorch-", dir=packages)
        try:
            folder.rename(Path(scratch, "old"))
        finally:
            shutil.rmtree(scratch)
    if _is_ours(module):
        module.unlink()
        compiled = Path(importlib.util.cache_from_source(str(module)))
        with contextlib.suppress(OSError):
            compiled.unlink()
            compiled.parent.rmdir()  # only if that left it empty
    return bool(folders)


def _is_ours(module: Path) -> bool:
    return module.is_symlink() and module.readlink().parent.match(_FOLDERS)


def _find_other_torch(module: Path) -> str | None:
    """Where the environment has a module or a distribution named torch that is not a link."""
    if os.path.lexists(module) and not _is_ours(module):
        return str(module)
    # The first entry is the command's folder or the current one, and no part of the environment.
    entries = [entry for entry in sys.path[0 if sys.flags.safe_path else 1 :] if entry != STAND_IN]
    for entry in entries:
        spec = PathFinder.find_spec("torch", [entry])
        if spec and spec.origin and not _is_ours(Path(spec.origin)):
            return spec.origin
    for found in distributions(name="torch", path=entries):
        if not str(found.version).endswith("+glasstorch"):
            return str(found.locate_file(""))
    return None


def _contents(folder: str) -> dict[str, str]:
    """The folder's files. RECORD lets pip remove the link, as when it installs another torch."""
    sources = [Path(STAND_IN, "torch.py"), *Path(STAND_IN, "torch.egg-info").iterdir()]
    files = {source.name: source.read_text() for source in sorted(sources)}
    files["METADATA"] = files.pop("PKG-INFO")
    files["INSTALLER"] = "glasstorch\n"
    paths = ["torch.py", *(f"{folder}/{name}" for name in [*files, "RECORD"])]
    return files | {"RECORD": "".join(f"{path},,\n" for path in paths)}


def _holds(folder: Path, files: dict[str, str]) -> bool:
    paths = {folder / name: text for name, text in files.items()}
    return all(path.is_file() and path.read_text() == text for path, text in paths.items())
