"""Fetches GitHub repositories into the cache, with the user's consent, and imports `hubconf.py`."""

import contextlib
import importlib.util
import itertools
import json
import os
import re
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request

from glasstorch import hub

SITE = "https://github.com"
API = "https://api.github.com"
# Programs count on PyTorch's not asking about these.
_TRUSTED_OWNERS = ("pytorch", "facebookresearch", "facebookincubator", "fairinternal")


def fetch(
    github: str, force_reload: bool, skip_validation: bool, trust: bool | str | None, verbose: bool
) -> str:
    """The folder in the cache that holds the repository "owner/name[:ref]"."""
    match = re.fullmatch(r"([\w-]+)/([\w.-]+)(?::(\S+))?", github)
    if match is None:
        raise ValueError(f"expected 'owner/name' or 'owner/name:ref', not {github!r}")
    if trust not in (True, False, "check", None):
        raise ValueError(f"trust_repo must be True, False or 'check', not {trust!r}")
    owner, name, chosen = match.groups()
    cache = Path(hub.get_dir())
    cache.mkdir(parents=True, exist_ok=True)
    folders = {
        ref: cache / f"{owner}_{name}_{ref}".replace("/", "_")
        for ref in ([chosen] if chosen else ["main", "master"])
    }
    cached = next((folder for folder in folders.values() if folder.is_dir()), None)
    _require_consent(owner, name, trust, is_cached=cached is not None)
    if cached is not None and not force_reload:
        if verbose:
            print(f"Using cache found in {cached}", file=sys.stderr)
        return str(cached)
    if chosen and not skip_validation:
        _check_ref(owner, name, chosen)
    for ref, folder in folders.items():
        try:
            _download(f"{SITE}/{owner}/{name}/zipball/{quote(ref)}", folder)
            return str(folder)
        except HTTPError as error:
            if error.code != 404:
                raise
    raise ValueError(f"GitHub has no {' or '.join(folders)} in {owner}/{name}")


def _require_consent(owner: str, name: str, trust: bool | str | None, is_cached: bool) -> None:
    record = Path(hub.get_dir(), "trusted_list")
    is_listed = record.exists() and f"{owner}_{name}" in record.read_text().split()
    if trust in ("check", None) and (is_listed or is_cached or owner in _TRUSTED_OWNERS):
        return
    if trust is not True:
        try:
            answer = input(f"This will run code from {owner}/{name}. Do you trust it? (y/N) ")
        except (EOFError, OSError):
            answer = ""
        if answer.strip().lower() not in ("y", "yes"):
            raise RuntimeError(
                f"Untrusted repository {owner}/{name}; pass trust_repo=True to run it"
            )
    if not is_listed:
        with record.open("a") as file:
            print(f"{owner}_{name}", file=file)


def _check_ref(owner: str, name: str, ref: str) -> None:
    """GitHub serves the commits of any fork under the original's name, whoever wrote them."""
    for kind in "branches", "tags":
        for page in itertools.count(1):
            request = Request(f"{API}/repos/{owner}/{name}/{kind}?per_page=100&page={page}")
            if token := os.environ.get("GITHUB_TOKEN"):
                request.add_unredirected_header("Authorization", f"token {token}")
            with hub._open_url(request) as response:
                found = json.load(response)
            if any(ref == each["name"] or each["commit"]["sha"].startswith(ref) for each in found):
                return
            if len(found) < 100:
                break
    raise ValueError(
        f"{ref} is not a branch or tag of {owner}/{name}, and may come from a fork. "
        "If you trust it, pass skip_validation=True."
    )


def _download(url: str, folder: Path) -> None:
    """Any older copy stays until the new one is unpacked."""
    print(f'Downloading: "{url}" to {folder}', file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        packed, unpacked = Path(scratch, "packed"), Path(scratch, "unpacked")
        hub.download_url_to_file(url, packed, progress=False)
        with zipfile.ZipFile(packed) as archive:
            archive.extractall(unpacked)  # which keeps every path within that folder
        tops = list(unpacked.glob("*/"))
        if len(tops) != 1:
            raise RuntimeError(f"{url} is not an archive of one repository")
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        tops[0].rename(folder)


@contextlib.contextmanager
def hubconf(folder: str, check_dependencies: bool = True) -> Iterator[ModuleType]:
    """A folder's `hubconf.py`. Within the block, it can import the modules that lie beside it."""
    spec = importlib.util.spec_from_file_location("hubconf", os.path.join(folder, "hubconf.py"))
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.path.insert(0, folder)
    try:
        spec.loader.exec_module(module)
        needed = getattr(module, "dependencies", None) if check_dependencies else None
        missing = [each for each in needed or () if not _is_installed(each)]
        if missing:
            raise RuntimeError(f"Missing dependencies: {', '.join(missing)}")
        yield module
    finally:
        with contextlib.suppress(ValueError):
            sys.path.remove(folder)


def _is_installed(package: str) -> bool:
    return package in ("torch", *sys.modules) or importlib.util.find_spec(package) is not None


def entry_point(module: ModuleType, name: str) -> Callable[..., Any]:
    """The function of that name in a `hubconf.py`."""
    function: Callable[..., Any] | None = getattr(module, name, None)
    if function is None or not callable(function):
        raise RuntimeError(f"Cannot find callable {name} in {module.__file__}")
    return function
