"""`glasstorch link` and `unlink`, in a clean environment that sees only the built package."""

import importlib.metadata
import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

import glasstorch
from glasstorch.compat import alias, link

WHO = "import torch.nn.functional as F, torch; print(torch.__name__, F.relu(torch.ones(1)).item())"


class Environment:
    def __init__(self, folder):
        venv.create(folder / "env", symlinks=True)
        self.folder, self.executable = folder, folder / "env/bin/python"
        (self.packages,) = folder.glob("env/lib/*/site-packages")
        (self.packages / "built.pth").write_text(str(Path(glasstorch.__file__).parents[1]))

    def python(self, *arguments, **variables):
        variables |= {"PIP_CONFIG_FILE": os.devnull}
        command = [self.executable, *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True, timeout=120
        )
        return done.returncode, done.stdout + done.stderr

    def command(self, name):
        return self.python("-m", "glasstorch", name)

    def pip(self, *arguments):
        # Run from its folder, pip sees this environment and not the one that it came from.
        # Importing pip here would stop setuptools from loading later in this process.
        runner = importlib.metadata.distribution("pip").locate_file("pip/__pip-runner__.py")
        return self.python(runner, *arguments)

    def install(self, name, version, *requirements):
        wheel = self.folder / f"{name}-{version}-py3-none-any.whl"
        metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
        metadata += [f"Requires-Dist: {requirement}" for requirement in requirements]
        files = {"METADATA": "\n".join(metadata), "RECORD": ""}
        files["WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr(f"{name}/__init__.py", "")
            for file, text in files.items():
                archive.writestr(f"{name}-{version}.dist-info/{file}", text)
        return self.pip("install", "--no-index", wheel)

    def files(self):
        return {path: path.lstat().st_ino for path in self.packages.rglob("*")}


@pytest.fixture
def env(tmp_path):
    return Environment(tmp_path)


def test_link_and_unlink(env):
    before, start = env.files(), env.python("-c", "import sys; print(*sys.modules)")
    assert env.command("link") == (0, f"torch now means glasstorch in {env.packages}\n")
    assert env.python("-c", "import sys; print(*sys.modules)") == start
    assert env.python("-c", WHO) == env.python("-I", "-c", WHO) == (0, "glasstorch 1.0\n")
    versions = "print(*[d.version for d in m.distributions(name='torch')])"
    assert env.python("-c", f"import torch, importlib.metadata as m; {versions}") == (
        0,
        f"{glasstorch.__version__}\n",
    )
    linked = env.files()
    assert "already means" in env.command("link")[1]
    assert env.files() == linked
    assert "no longer means" in env.command("unlink")[1]
    assert env.files() == before
    assert "No module named 'torch'" in env.python("-c", WHO)[1]
    assert env.command("unlink") == (0, f"torch was not linked to glasstorch in {env.packages}\n")


def test_pip_finds_torch_installed_and_can_replace_it(env):
    library = "library", "1.0", "torch>=2.6.0", "torch (==2.13.0)"
    assert "No matching distribution found for torch" in env.install(*library)[1]
    env.command("link")
    assert "Successfully installed library-1.0" in env.install(*library)[1]
    assert "Successfully installed torch-2.12.0" in env.install("torch", "2.12.0")[1]
    left = {path.name for path in env.packages.glob("torch*")}
    assert left == {"torch", "torch-2.12.0.dist-info"}


@pytest.mark.parametrize("path", ["torch/__init__.py", "torch.py", "torch-2.1.dist-info/METADATA"])
def test_another_torch_is_left_alone(env, path):
    (env.packages / path).parent.mkdir(exist_ok=True)
    (env.packages / path).write_text("Name: torch\nVersion: 2.1\n")
    before = env.files()
    code, output = env.command("link")
    assert (code, output[:32]) == (1, "glasstorch: cannot link: PyTorch")
    assert "was not linked" in env.command("unlink")[1]
    assert env.files() == before


def test_a_link_that_was_killed_is_no_link(env):
    program = "import os, pathlib, glasstorch.cli as c\n"
    program += "pathlib.Path.rename = lambda *_: os._exit(9)\nc.main(['link'])"
    assert env.python("-c", program) == (9, "")
    assert "No module named 'torch'" in env.python("-c", WHO)[1]
    assert not list(env.packages.glob("*.dist-info"))
    assert "now means" in env.command("link")[1]
    assert env.python("-c", WHO) == (0, "glasstorch 1.0\n")


def test_a_link_that_fails_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [])
    monkeypatch.setattr(Path, "rename", lambda *_: os.rename(tmp_path / "absent", tmp_path))
    with pytest.raises(FileNotFoundError):
        link.link(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_link_without_glasstorch_says_what_to_do(env):
    env.command("link")
    (env.packages / "built.pth").unlink()
    assert "`pip uninstall torch`" in env.python("-c", WHO)[1]


def test_an_environment_without_glasstorch_keeps_its_torch_under_run(env):
    (env.packages / "built.pth").unlink()
    (env.packages / "torch.py").write_text("print('its own')")
    assert env.python("-c", "import torch", PYTHONPATH=alias.STAND_IN) == (0, "its own\n")
