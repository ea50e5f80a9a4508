"""Downloads, from a stand-in for the hub on 127.0.0.1."""

import hashlib
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from command_line import facepose

from facepose_jax.io.hub import Published, fetch
from facepose_jax.recognition.pretrained import SFACE, sface_recognizer

CONTENT = b"weights" * 1000
FILE = Published("lab/network", "network.onnx", hashlib.sha256(CONTENT).hexdigest())


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path, self.headers["Authorization"]))
        body = self.server.files.get(self.path)
        self.send_response(403 if body is None else 200)
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(body or b"").hexdigest()}"')
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def forget_the_client():
    """It reads its address from the environment when it is imported."""
    for name in [name for name in sys.modules if name.split(".")[0] == "huggingface_hub"]:
        del sys.modules[name]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name, value in {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path_factory.mktemp("hub")),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_TOKEN": "made-up",
            "no_proxy": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        forget_the_client()
        yield server
        forget_the_client()
        server.shutdown()


@pytest.fixture
def hub(server, tmp_path, monkeypatch):
    """With one file, an empty cache and no folder of models."""
    from huggingface_hub import constants

    assert constants.ENDPOINT.startswith("http://127.0.0.1:")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("FACEPOSE_MODELS", raising=False)
    server.requests, server.files = [], {"/lab/network/resolve/main/network.onnx": CONTENT}
    return server


def test_a_file_is_downloaded_once_with_a_progress_bar_and_no_token(hub, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert fetch(FILE).read_bytes() == CONTENT
    assert "100%" in (printed := capsys.readouterr()).err and not printed.out
    assert {token for *_, token in hub.requests} == {None}
    hub.requests.clear()
    assert fetch(FILE).read_bytes() == CONTENT and not hub.requests


def test_the_users_folder_comes_first(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("FACEPOSE_MODELS", str(tmp_path))
    (tmp_path / FILE.name).write_bytes(CONTENT)
    assert fetch(FILE) == tmp_path / FILE.name
    (tmp_path / FILE.name).write_bytes(CONTENT[:-1])
    with pytest.raises(ValueError, match="SHA-256"):
        fetch(FILE)
    assert not hub.requests


def test_another_file_on_the_hub_is_refused(hub):
    hub.files = dict.fromkeys(hub.files, b"other weights")
    with pytest.raises(ValueError, match=FILE.sha256):
        fetch(FILE)


def test_a_damaged_copy_is_downloaded_again(hub):
    (path := fetch(FILE).resolve()).chmod(0o600)
    path.write_bytes(b"rot")
    assert fetch(FILE).read_bytes() == CONTENT


@pytest.mark.parametrize("offline", [False, True])
def test_a_failed_download_says_which_file_to_put_where(hub, tmp_path, monkeypatch, offline):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", offline)
    sface_recognizer.cache_clear()
    done = facepose("enroll", tmp_path / "gallery", tmp_path, "--recognizer", "sface")
    assert done.exit_code == 1 and bool(hub.requests) != offline
    assert all(x in done.stderr for x in (SFACE.name, SFACE.repository, "FACEPOSE_MODELS"))
