"""Getting weights and converting them. The hub is a server on loopback."""

import hashlib
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from counter import InputError
from counter.detect import convert
from counter.detect.weights import REPOSITORY, REVISION
from tests.footage import ROOT, wait_until

WEIGHTS = b"weights" * 1000
ADDRESS = f"/{REPOSITORY}/resolve/{REVISION}/yolov8s.pt"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        self.send_response(200 if self.path == ADDRESS else 404)
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", f'"{hashlib.sha256(WEIGHTS).hexdigest()}"')
        self.send_header("Content-Length", str(len(WEIGHTS)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(WEIGHTS)


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def fetch(name, hub, folder):
    """In a process of its own, as the hub's client reads its address on import."""
    settings = {key: value for key, value in os.environ.items() if not key.startswith("HF_")} | {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": str(folder / "hub"),
        "COUNTER_MODELS": str(folder),
        "no_proxy": "127.0.0.1",
    }
    code = f"from counter.detect.weights import stock_checkpoint as get; print(get({name!r}).read_text(), end='')"
    return subprocess.run([sys.executable, "-c", code], capture_output=True, cwd=ROOT, env=settings, timeout=60)


def test_weights_are_downloaded_once(hub, tmp_path):
    assert fetch("yolov8s", hub, tmp_path).stdout == WEIGHTS
    assert ADDRESS in hub.asked
    hub.asked.clear()
    assert fetch("yolov8s", hub, tmp_path).stdout == WEIGHTS
    assert not hub.asked


def test_the_models_folder_comes_before_the_hub(hub, tmp_path):
    (tmp_path / "yolov8s.pt").write_text("mine")
    assert fetch("yolov8s", hub, tmp_path).stdout == b"mine"
    assert not hub.asked


def test_a_failed_download_says_where_to_get_the_file_and_where_to_put_it(hub, tmp_path):
    message = fetch("yolov8m", hub, tmp_path).stderr.decode().splitlines()[-1]
    assert "InputError: cannot download yolov8m.pt" in message
    assert f"https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/yolov8m.pt and put it in {tmp_path}" in message


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    monkeypatch.setenv("COUNTER_CACHE", str(tmp_path / "cache"))
    (tmp_path / "mine.pt").write_bytes(WEIGHTS)
    return tmp_path / "mine.pt"


@pytest.fixture
def conversions(monkeypatch):
    done = []

    def slowly(checkpoint, classes, int8, folder):
        (folder / "network.xml").write_text("half")
        time.sleep(0.2)
        (folder / "network.xml").write_text("whole")
        done.append(checkpoint)

    monkeypatch.setattr(convert, "_convert", slowly)
    return done


def test_runs_that_start_together_convert_once(checkpoint, conversions):
    def network(_):
        return (convert.converted(checkpoint, {}, False) / "network.xml").read_text()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(network, range(3))) == ["whole"] * 3
    assert len(conversions) == 1


def test_a_conversion_that_was_killed_is_done_again(checkpoint, conversions):
    code = (
        "import pathlib, sys, time; from counter.detect import convert;"
        "convert._convert = lambda *given: ((given[-1] / 'partial').touch(), time.sleep(100));"
        "convert.converted(pathlib.Path(sys.argv[1]), {}, False)"
    )
    with subprocess.Popen([sys.executable, "-c", code, checkpoint], cwd=ROOT) as process:
        try:
            wait_until(lambda: any(checkpoint.parent.rglob("partial")))
        finally:
            process.kill()
    folder = convert.converted(checkpoint, {}, False)
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"network.xml": "whole"}


def test_other_weights_classes_or_precision_are_converted_anew(checkpoint, conversions):
    folders = {convert.converted(checkpoint, *recipe) for recipe in (({}, False), ({}, True), ({"dog": "dog"}, False))}
    checkpoint.write_text("retrained")
    assert len(folders | {convert.converted(checkpoint, {}, False)}) == 4


def test_a_refused_checkpoint_leaves_no_folder(checkpoint):
    with pytest.raises(InputError):
        convert.converted(checkpoint, {}, False)
    assert not [path for path in (checkpoint.parent / "cache/models").iterdir() if path.is_dir()]
