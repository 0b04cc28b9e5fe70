"""torch.hub, against a server that the tests start."""

import hashlib
import http.server
import io
import json
import os
import pickle
import sys
import threading
import urllib.error
import zipfile

import pytest
import torch

import glasstorch
from both import error_of, same_as_pytorch
from glasstorch import hub
from glasstorch.utils import model_zoo
from test_serialization import saved

WEIGHTS = saved(torch, {"weight": torch.arange(3)}).getvalue()
DIGEST = hashlib.sha256(WEIGHTS).hexdigest()[:8]
HUBCONF = '''
dependencies = ["torch", "json"]
LIMIT = 3

def scaled(x, by=2):
    """Multiplies."""
    from beside_hubconf import OFFSET
    return x * by + OFFSET

def _hidden(): pass
'''


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.requests.append((path, self.headers["Authorization"]))
        if path not in self.server.files:
            return self.send_error(404)
        data = self.server.files[path]
        self.send_response(200)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data[:100] if "cut" in path else data)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests = {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("TORCH_HOME", str(tmp_path))
        monkeypatch.setattr(hub._repositories, "SITE", server.url)
        monkeypatch.setattr(hub._repositories, "API", server.url)
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()
    sys.modules.pop("beside_hubconf", None)


@same_as_pytorch
def test_the_cache_is_where_pytorch_has_it(torch, monkeypatch):
    monkeypatch.setattr(torch.hub, "_hub_dir", None)
    for name in "TORCH_HOME", "XDG_CACHE_HOME":
        monkeypatch.delenv(name, raising=False)
    yield torch.hub.get_dir()
    for name in "XDG_CACHE_HOME", "TORCH_HOME":
        monkeypatch.setenv(name, f"~/{name}")
        yield torch.hub.get_dir()
    torch.hub.set_dir("~/chosen")
    yield torch.hub.get_dir(), torch.hub.HASH_REGEX.search("net-v2-0a1b.pth")[1]


@pytest.mark.parametrize(("first", "second"), [(glasstorch, torch), (torch, glasstorch)])
def test_weights_are_downloaded_once_for_both_libraries(server, first, second):
    server.files[f"/net-{DIGEST}.pth"] = WEIGHTS
    for library in first, second:
        url = f"{server.url}/net-{DIGEST}.pth?raw=true"
        state = library.hub.load_state_dict_from_url(url, check_hash=True)
        assert state["weight"].tolist() == [0, 1, 2]
    assert len(server.requests) == 1


def test_options_and_zipped_weights(server, tmp_path):
    server.files["/a.zip"] = zipped({"a.pth": saved(torch, torch.ones(1), False).getvalue()})
    assert model_zoo.load_url(
        f"{server.url}/a.zip", tmp_path / "own", "meta", file_name="b"
    ).is_meta
    assert os.listdir(tmp_path / "own") == ["b"]


@pytest.mark.parametrize(
    ("name", "data", "error", "message"),
    [
        ("net-0000.pth", WEIGHTS, RuntimeError, "invalid hash value"),
        ("cut.pth", WEIGHTS, RuntimeError, "ended after 100 of"),
        ("page.pth", b"<html>Sign in</html>", RuntimeError, "HTML"),
        ("absent.pth", None, urllib.error.HTTPError, "404"),
    ],
    ids=["hash", "cut", "page", "absent"],
)
def test_a_failed_download_is_not_kept(server, tmp_path, name, data, error, message):
    server.files = {f"/{name}": data} if data else {}
    with pytest.raises(error, match=message):
        hub.load_state_dict_from_url(f"{server.url}/{name}", check_hash=True)
    assert os.listdir(tmp_path / "hub" / "checkpoints") == []


def test_a_failed_download_leaves_the_old_file(server, tmp_path):
    server.files["/cut"] = WEIGHTS
    (tmp_path / "a").write_text("old")
    assert error_of(hub.download_url_to_file, f"{server.url}/cut", tmp_path / "a") is RuntimeError
    assert (tmp_path / "a").read_text() == "old"


def test_downloads_load_safely(server):
    server.files["/a"] = saved(torch, torch.nn.ReLU()).getvalue()
    assert error_of(hub.load_state_dict_from_url, f"{server.url}/a") is pickle.UnpicklingError
    assert repr(hub.load_state_dict_from_url(f"{server.url}/a", weights_only=False)) == "ReLU()"


@pytest.mark.parametrize("progress", [True, False])
def test_progress_without_tqdm(server, tmp_path, monkeypatch, capsys, progress):
    server.files["/a"] = WEIGHTS
    monkeypatch.setattr(hub, "tqdm", hub._progress._Count)
    hub.download_url_to_file(f"{server.url}/a", tmp_path / "a", progress=progress)
    assert capsys.readouterr().err == ("\r100%\n" if progress else "")


@same_as_pytorch
def test_a_local_folder(torch, tmp_path, monkeypatch):
    (tmp_path / "hubconf.py").write_text(HUBCONF)
    (tmp_path / "beside_hubconf.py").write_text("OFFSET = 1")
    yield torch.hub.load(str(tmp_path), "scaled", 2, by=5, source="local")
    yield str(tmp_path) in sys.path, sys.modules.pop("beside_hubconf").OFFSET
    yield error_of(torch.hub.load, str(tmp_path), "LIMIT", source="local")
    yield error_of(torch.hub.load, str(tmp_path), "scaled", source="attic")
    yield error_of(torch.hub.load, str(tmp_path / "absent"), "scaled", source="local")
    (tmp_path / "hubconf.py").write_text(HUBCONF.replace("json", "no_such_package"))
    yield error_of(torch.hub.load, str(tmp_path), "scaled", 2, source="local")


@pytest.fixture
def github(server):
    files = {"top/hubconf.py": HUBCONF, "top/beside_hubconf.py": "OFFSET = 1"}
    for ref in "master", "release/1", "f0f0":
        server.files[f"/ada/nets/zipball/{ref}"] = zipped(files)
    for kind, name in ("branches", "master"), ("tags", "release/1"):
        server.files[f"/repos/ada/nets/{kind}"] = json.dumps(
            [{"name": name, "commit": {"sha": "abcd"}}]
        ).encode()
    return server


def test_a_repository_needs_consent_once(github, monkeypatch):
    answers = ["n", "y", "n"]
    monkeypatch.setattr("builtins.input", lambda question: answers.pop(0))
    with pytest.raises(RuntimeError, match="Untrusted"):
        hub.list("ada/nets")
    assert github.requests == []
    assert hub.list("ada/nets") == ["scaled"]
    assert hub.help("ada/nets:release/1", "scaled") == "Multiplies."
    github.requests.clear()
    assert (hub.load("ada/nets", "scaled", 3), github.requests) == (7, [])
    assert error_of(hub.list, "ada/nets", trust_repo=False) is RuntimeError
    assert sorted(os.listdir(hub.get_dir())) == [
        "ada_nets_master",
        "ada_nets_release_1",
        "trusted_list",
    ]


def test_refs_are_checked_and_only_the_api_gets_the_token(github, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    with pytest.raises(ValueError, match="fork"):
        hub.list("ada/nets:f0f0", trust_repo=True)
    assert hub.list("ada/nets:f0f0", skip_validation=True) == ["scaled"]
    assert [token for _, token in github.requests] == ["token made-up"] * 2 + [None]
    for name in "ada", "../nets", "ada/absent":
        assert error_of(hub.list, name, trust_repo=True) is ValueError


def test_reloading_keeps_the_old_copy_until_it_succeeds(github):
    hub.list("ada/nets", trust_repo=True)
    github.files["/ada/nets/zipball/master"] = b"<html>"
    assert error_of(hub.list, "ada/nets", force_reload=True) is zipfile.BadZipFile
    assert hub.list("ada/nets") == ["scaled"]
    github.files["/ada/nets/zipball/master"] = zipped({"top/hubconf.py": "def renewed(): pass"})
    assert hub.list("ada/nets", force_reload=True) == ["renewed"]
