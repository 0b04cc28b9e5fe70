"""Downloads weights into the cache that PyTorch uses, and runs a repository's `hubconf.py`."""

import builtins
import hashlib
import io
import os
import re
import socket
import zipfile
from typing import TYPE_CHECKING, Any
from urllib.parse import urlparse
from urllib.request import Request, urlopen

import glasstorch
from glasstorch import _atomic
from glasstorch.hub import _repositories
from glasstorch.hub._progress import tqdm

if TYPE_CHECKING:
    from glasstorch.serialization import MAP_LOCATION

__all__ = [
    "download_url_to_file", "get_dir", "help", "list", "load", "load_state_dict_from_url", "set_dir"
]  # fmt: skip

# In a name such as resnet18-f37072fd.pth, this finds the first digits of the file's SHA-256.
HASH_REGEX = re.compile(r"-([a-f0-9]*)\.")
ENV_TORCH_HOME = "TORCH_HOME"
ENV_XDG_CACHE_HOME = "XDG_CACHE_HOME"
DEFAULT_CACHE_DIR = "~/.cache"
READ_DATA_CHUNK = 1 << 17
_PATIENCE_SECONDS = 300

_hub_dir: str | None = None


def _get_torch_home() -> str:
    cache = os.environ.get(ENV_XDG_CACHE_HOME) or DEFAULT_CACHE_DIR
    return os.path.expanduser(os.environ.get(ENV_TORCH_HOME) or os.path.join(cache, "torch"))


def get_dir() -> str:
    """The cache: what `set_dir` chose, or `hub` in $TORCH_HOME or in $XDG_CACHE_HOME/torch."""
    return _hub_dir or os.path.join(_get_torch_home(), "hub")


def set_dir(d: str | os.PathLike[str]) -> None:
    """Chooses the folder for downloaded weights and repositories."""
    global _hub_dir
    _hub_dir = os.path.expanduser(d)


def _open_url(request: Request) -> Any:
    request.add_header("User-Agent", "torch.hub")
    return urlopen(request, timeout=socket.getdefaulttimeout() or _PATIENCE_SECONDS)


def download_url_to_file(
    url: str, dst: str | os.PathLike[str], hash_prefix: str | None = None, progress: bool = True
) -> None:
    """Downloads to `dst`, which changes only if all arrives and its SHA-256 has that prefix."""
    with _open_url(Request(url)) as response, _atomic.replacing(os.path.expanduser(dst)) as file:
        length = response.headers.get("Content-Length", "")
        expected = int(length) if length.isdecimal() else None
        received, digest = 0, hashlib.sha256()
        with tqdm(
            total=expected, disable=not progress, unit="B", unit_scale=True, unit_divisor=1024
        ) as bar:
            while block := response.read(READ_DATA_CHUNK):
                received += file.write(block)
                digest.update(block)
                bar.update(len(block))
        if expected is not None and received != expected:
            raise RuntimeError(f"the download of {url} ended after {received} of {expected} bytes")
        if hash_prefix is not None and not digest.hexdigest().startswith(hash_prefix):
            raise RuntimeError(
                f"invalid hash value for {url}: its SHA-256 is {digest.hexdigest()}, "
                f"which does not start with {hash_prefix}"
            )


def load_state_dict_from_url(
    url: str,
    model_dir: str | os.PathLike[str] | None = None,
    map_location: "MAP_LOCATION" = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool | None = None,
) -> Any:
    """Loads a checkpoint from the cache, after downloading it if it is not there.

    `check_hash` compares a download with the digits in its name. As with `torch.load`, the file can
    run code only under `weights_only=False`.
    """
    folder = os.path.join(get_dir(), "checkpoints") if model_dir is None else model_dir
    name = file_name or os.path.basename(urlparse(url).path)
    if name in ("", ".", ".."):
        raise ValueError(f"{url} does not end in the name of a file; pass file_name")
    path = os.path.join(folder, name)
    is_new = not os.path.exists(path)
    if is_new:
        os.makedirs(folder, exist_ok=True)
        print(f'Downloading: "{url}" to {path}')
        digits = HASH_REGEX.search(name) if check_hash else None
        download_url_to_file(url, path, digits[1] if digits else None, progress=progress)
    try:
        return glasstorch.load(_unwrapped(path), map_location, weights_only=weights_only)
    except glasstorch.serialization.CheckpointError:
        if is_new:  # such as an error page, which would otherwise be found for ever after
            os.unlink(path)
        raise


def _unwrapped(path: str) -> str | io.BytesIO:
    """Some old weights were published as a zip archive with the checkpoint as its only file."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
            return io.BytesIO(archive.read(members[0])) if len(members) == 1 else path
    except zipfile.BadZipFile:
        return path


def list(
    github: str,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: bool | str | None = "check",
    verbose: bool = True,
) -> builtins.list[str]:
    """The entry points of the GitHub repository "owner/name[:ref]". This runs its code."""
    folder = _repositories.fetch(github, force_reload, skip_validation, trust_repo, verbose)
    with _repositories.hubconf(folder, check_dependencies=False) as module:
        members = vars(module).items()
        return sorted(name for name, value in members if callable(value) and name[0] != "_")


def help(
    github: str,
    model: str,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: bool | str | None = "check",
) -> str | None:
    """The docstring of one entry point of a GitHub repository. This runs its code."""
    folder = _repositories.fetch(github, force_reload, skip_validation, trust_repo, True)
    with _repositories.hubconf(folder) as module:
        return _repositories.entry_point(module, model).__doc__


def load(
    repo_or_dir: str,
    model: str,
    *args: Any,
    source: str = "github",
    trust_repo: bool | str | None = "check",
    force_reload: bool = False,
    verbose: bool = True,
    skip_validation: bool = False,
    **kwargs: Any,
) -> Any:
    """Calls the entry point `model` of a GitHub repository, or of a folder if `source` is "local".

    That runs the repository's code. `trust_repo` is True to agree, False to be asked, or "check" to
    be asked unless you have agreed before.
    """
    folder = repo_or_dir
    if source.lower() == "github":
        folder = _repositories.fetch(folder, force_reload, skip_validation, trust_repo, verbose)
    elif source.lower() != "local":
        raise ValueError(f"source must be 'github' or 'local', not {source!r}")
    with _repositories.hubconf(os.fspath(folder)) as module:
        return _repositories.entry_point(module, model)(*args, **kwargs)
