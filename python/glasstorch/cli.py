"""The `glasstorch` command: makes `torch` mean glasstorch, for one program or an environment."""

from __future__ import annotations

import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType
from typing import Any, NoReturn

import glasstorch
from glasstorch.compat import alias

USAGE = """\
usage: glasstorch run SCRIPT [ARGUMENT ...]
       glasstorch run -m MODULE [ARGUMENT ...]
       glasstorch link | unlink
       glasstorch --version

run     Run a Python program in which `import torch` gives glasstorch.
link    Make `import torch` give glasstorch in this environment, and pip see torch as installed.
unlink  Undo link."""


def main(arguments: list[str] | None = None) -> None:
    """Carry out a command line. Everything after the script or module belongs to the program."""
    match sys.argv[1:] if arguments is None else arguments:
        case ["-h" | "--help"] | ["run" | "link" | "unlink", "-h" | "--help"]:
            print(USAGE)
        case ["--version"]:
            print("glasstorch", glasstorch.__version__)
        case ["run", "-m", module, *rest]:
            _run(module, rest, is_module=True)
        case ["run", script, *rest] if not script.startswith("-"):
            _run(script, rest, is_module=False)
        case ["run"] | ["run", "-m"]:
            _fail(f"run needs a script or a module\n{USAGE}")
        case ["run", option, *_]:
            _fail(f"unknown option {option!r}\n{USAGE}")
        case ["link" | "unlink" as command]:
            _change_link(command)
        case ["link" | "unlink" as command, *_]:
            _fail(f"{command} takes no arguments\n{USAGE}")
        case [command, *_]:
            _fail(f"unknown command {command!r}\n{USAGE}")
        case _:
            _fail(f"a command is needed\n{USAGE}")


def _fail(message: str) -> NoReturn:
    print(f"glasstorch: {message}", file=sys.stderr)
    sys.exit(2)


def _change_link(command: str) -> None:
    from glasstorch.compat import link

    packages = link.site_packages()
    try:
        if command == "link":
            outcome = "now means" if link.link(packages) else "already means"
        else:
            outcome = "no longer means" if link.unlink(packages) else "was not linked to"
    except (link.LinkError, OSError) as error:
        sys.exit(f"glasstorch: cannot {command}: {error}")
    print(f"torch {outcome} glasstorch in {packages}")


def _run(target: str, arguments: list[str], is_module: bool) -> None:
    alias.install()
    alias.extend_to_subprocesses()
    # A new __main__ that outlives the run, since threads and exit handlers may still need it.
    program = sys.modules["__main__"] = ModuleType("__main__")
    vars(program)["__builtins__"] = builtins
    sys.argv = ["-m" if is_module else target, *arguments]
    if not sys.flags.safe_path:
        del sys.path[0]  # Python put this command's folder there.
    # This is what the interpreter itself calls for -m. The public functions undo their work.
    run_as_main: Any = vars(runpy)["_run_module_as_main"]
    try:
        if is_module:
            _search_first(os.getcwd())
            run_as_main(target)
        elif pkgutil.get_importer(os.path.abspath(target)) is not None:  # a folder or a zip file
            sys.path.insert(0, os.path.abspath(target))
            run_as_main("__main__", alter_argv=False)
        else:
            _run_script(os.path.abspath(target), program)
    except SystemExit:
        raise
    except BaseException:
        _hide_our_frames()
        raise


def _search_first(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path.insert(0, folder)


def _run_script(path: str, program: ModuleType) -> None:
    loader = SourceFileLoader("__main__", path)
    try:
        source = loader.get_data(path)
    except OSError as error:
        _fail(f"can't open file {path!r}: {error.strerror}")
    _search_first(os.path.dirname(os.path.realpath(path)))
    vars(program).update(__file__=path, __loader__=loader, __cached__=None)
    exec(compile(source, path, "exec", dont_inherit=True), vars(program))


def _hide_our_frames() -> None:
    """Let Python report the error and choose the exit code, but from the program's first frame."""
    report = sys.excepthook
    traceback = sys.exc_info()[2]
    while traceback is not None and traceback.tb_frame.f_globals is globals():
        traceback = traceback.tb_next

    def report_from_program(
        kind: type[BaseException], error: BaseException, _: TracebackType | None
    ) -> None:
        report(kind, error.with_traceback(traceback), traceback)

    sys.excepthook = report_from_program
