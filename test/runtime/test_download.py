"""Named weights, from a mirror on loopback."""

import hashlib
import random
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from yolov14_core import Detector
from yolov14_core.errors import ModelError
from yolov14_core.runtime import published
from yolov14_core.runtime.published import fetch_published

CONTENT = random.Random(0).randbytes(300_000)


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        server, fault = self.server, self.server.fault
        server.requests.append(self.path)
        if fault == "silent":
            server.over.wait(30)
        elif fault == "missing":
            self.send_error(404)
        elif fault == "moved" and not self.path.startswith("/elsewhere"):
            self.send_response(302)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
        else:
            self.send_response(200)
            if fault not in ("login page", "too long"):
                self.send_header("Content-Length", len(server.content))
            self.end_headers()
            start = server.content[:1000]
            bodies = {"wrong": server.content[::-1], "cut short": start, "stalled": start, "login page": b"<html>"}
            self.wfile.write(bodies.get(fault, server.content + b"more" * (fault == "too long")))
            if fault == "stalled":
                server.over.wait(30)

    def log_message(self, *_):
        pass


def publish(monkeypatch, mirror, content):
    mirror.content = content
    entry = published.PUBLISHED["yolov14n"]._replace(size=len(content), sha256=hashlib.sha256(content).hexdigest())
    monkeypatch.setitem(published.PUBLISHED, "yolov14n", entry)


@pytest.fixture(autouse=True)
def mirror(monkeypatch, tmp_path):
    """Every test here has one, so that none can reach the publisher or a proxy."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.fault, server.requests, server.over = None, [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("YOLOV14_WEIGHTS_URL", f"http://127.0.0.1:{server.server_port}/models/")
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr(published, "cache_root", lambda: tmp_path)
        publish(monkeypatch, server, CONTENT)
        yield server
        server.over.set()
        server.shutdown()


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_weights_are_downloaded_once_with_progress_on_standard_error(mirror, capsys):
    assert fetch_published("yolov14n").read_bytes() == fetch_published("yolov14n").read_bytes() == CONTENT
    assert mirror.requests == ["/models/yolo12n.pt"]
    out, err = capsys.readouterr()
    assert not out
    assert "yolo12n.pt" in err


def test_the_default_detector_downloads_its_weights(mirror, weights, detector, monkeypatch):
    publish(monkeypatch, mirror, weights.read_bytes())
    assert Detector().names == detector.names
    assert mirror.requests == ["/models/yolo12n.pt"]


def test_a_redirection_is_followed(mirror):
    mirror.fault = "moved"
    assert fetch_published("yolov14n").read_bytes() == CONTENT


def test_a_damaged_copy_is_downloaded_again():
    fetch_published("yolov14n").write_bytes(CONTENT[:-1])
    assert fetch_published("yolov14n").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("wrong", "SHA-256"),
        ("too long", "SHA-256"),
        ("cut short", "after 1000 of 300000 bytes"),
        ("login page", "after 6 of 300000 bytes"),
        ("missing", "Not Found"),
        ("silent", "timed out"),
        ("stalled", "timed out"),
    ],
)
def test_a_failed_download_names_its_cause_and_leaves_nothing(mirror, monkeypatch, tmp_path, fault, cause):
    mirror.fault = fault
    with monkeypatch.context() as patch:
        if cause == "timed out":
            patch.setattr(published, "PATIENCE", 0.2)
        with pytest.raises(ModelError, match=f"{cause}.*YOLOV14_WEIGHTS_URL"):
            Detector("yolov14n")
    assert not files(tmp_path)
    mirror.fault = None
    assert fetch_published("yolov14n").read_bytes() == CONTENT


def test_without_a_connection_the_error_says_where_to_put_the_file(monkeypatch, tmp_path):
    path = tmp_path / "weights" / "yolo12n.pt"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("YOLOV14_WEIGHTS_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(ModelError, match=f"refused.*save it as {path}"):
            Detector()
        path.write_bytes(CONTENT)
        assert fetch_published("yolov14n") == path


def test_a_name_server_that_never_answers_counts_against_the_same_patience(mirror, monkeypatch):
    def look_up(*_):
        mirror.over.wait(30)
        raise socket.gaierror("Temporary failure in name resolution")

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(published, "PATIENCE", 0.2)
    with pytest.raises(ModelError, match="name server timed out"):
        fetch_published("yolov14n")
