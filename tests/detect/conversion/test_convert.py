"""Converting a checkpoint, keeping the result whole, and showing the progress."""

import io
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import cv2
import numpy as np
import openvino as ov
import pytest

from counter import InputError
from counter.core.errors import RunError
from counter.detect.backends.openvino_backend import OpenVinoBackend
from counter.detect.conversion import convert, model_cache
from counter.detect.conversion.int8 import STREET, agrees_with_float, outputs_agree
from counter.detect.conversion.model_cache import PARTS, converted, for_this_cpu
from counter.detect.conversion.progress_bar import Preparation
from counter.detect.models import load_model, with_torch
from tests.footage import ROOT, wait_until

WHOLE = dict.fromkeys(PARTS, b"whole" * 1000)


def parts_of(folder):
    return {name: (folder / name).read_bytes() for name in PARTS}


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    monkeypatch.setenv("COUNTER_CACHE", str(tmp_path / "cache"))
    (tmp_path / "mine.pt").write_text("weights")
    return tmp_path / "mine.pt"


@pytest.fixture
def in_this_process(monkeypatch):
    """Conversions get no worker, so that a test's patches reach them."""
    monkeypatch.setattr(model_cache, "_in_worker", lambda make, folder, on_progress: make(folder))


@pytest.fixture
def conversions(monkeypatch, in_this_process):
    done = []

    def slowly(checkpoint, classes, int8, folder, on_progress):
        for name, data in WHOLE.items():
            (folder / name).write_text("half")
            time.sleep(0.05)
            (folder / name).write_bytes(data)
        done.append(checkpoint)

    monkeypatch.setattr(convert, "convert", slowly)
    return done


def test_runs_that_start_together_convert_once(checkpoint, conversions):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: parts_of(converted(checkpoint, {}, False)), range(3))) == [WHOLE] * 3
    assert len(conversions) == 1


@pytest.mark.long
def test_a_conversion_that_was_killed_is_done_again(checkpoint, conversions):
    code = (
        "import pathlib, sys, time; from counter.detect.conversion import model_cache;"
        "model_cache._in_worker = lambda _, folder, __: ((folder / 'partial').touch(), time.sleep(100));"
        "model_cache.converted(pathlib.Path(sys.argv[1]), {}, False)"
    )
    with subprocess.Popen([sys.executable, "-c", code, checkpoint], cwd=ROOT) as process:
        try:
            wait_until(lambda: any(checkpoint.parent.rglob("partial")))
        finally:
            process.kill()
    assert parts_of(converted(checkpoint, {}, False)) == WHOLE
    assert not any(checkpoint.parent.rglob("partial"))


@pytest.mark.parametrize("name", PARTS)
@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:2000] + bytes(1000) + path.read_bytes()[3000:]),
        lambda path: path.write_bytes(path.read_bytes()[:2000]),
        lambda path: path.unlink(),
    ],
    ids=["zeroed in the middle", "cut off", "missing"],
)
def test_a_damaged_conversion_is_made_again(checkpoint, conversions, name, damage):
    damage(converted(checkpoint, {}, False) / name)
    assert [parts_of(converted(checkpoint, {}, False)) for _ in range(2)] == [WHOLE] * 2
    assert len(conversions) == 2


def test_other_weights_classes_or_precision_are_converted_anew(checkpoint, conversions):
    folders = {converted(checkpoint, *recipe) for recipe in (({}, False), ({}, True), ({"dog": "dog"}, False))}
    checkpoint.write_text("retrained")
    assert len(folders | {converted(checkpoint, {}, False)}) == 4


def folders_beside(checkpoint):
    return [path for path in (checkpoint.parent / "cache/models").iterdir() if path.is_dir()]


@pytest.mark.long
def test_a_refused_checkpoint_leaves_no_folder(checkpoint):
    with pytest.raises(InputError, match="not an Ultralytics checkpoint"):
        converted(checkpoint, {}, False)
    assert not folders_beside(checkpoint)


def run_out_of_memory(*arguments):
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.long
def test_a_conversion_that_runs_out_of_memory_says_so(checkpoint, monkeypatch):
    monkeypatch.setattr(model_cache, "_convert", run_out_of_memory)
    with pytest.raises(RunError, match=r"conversion died with status -9; it needs 1\.5 GB"):
        converted(checkpoint, {}, False)
    assert not folders_beside(checkpoint)


def test_the_process_that_counts_never_imports_pytorch(weights, tmp_path):
    code = (
        "import pathlib, sys; from counter.detect.conversion import model_cache, progress_bar;"
        "folder = model_cache.converted_backbone(pathlib.Path(sys.argv[1]), progress_bar.Preparation());"
        "print((folder / 'network.xml').exists(), 'torch' in sys.modules)"
    )
    environment = os.environ | {"COUNTER_CACHE": str(tmp_path)}
    said = subprocess.check_output([sys.executable, "-c", code, weights], cwd=ROOT, env=environment, text=True)
    assert said.split() == ["True", "False"]


@pytest.mark.slow
def test_a_network_with_attention_is_converted_for_any_size(checkpoint):
    import torch
    from ultralytics.nn.tasks import DetectionModel

    torch.manual_seed(0)
    network = DetectionModel("yolo11n.yaml", nc=2, verbose=False)
    torch.save({"model": network, "train_args": {}}, checkpoint)
    ours, theirs = load_model(str(checkpoint), {}).backend, with_torch(checkpoint, {}, "cpu").backend
    for height, width in ((32, 64), (224, 160)):
        picture = cv2.resize(cv2.imread(str(STREET)), (width, height))[None]
        assert ours(picture) == pytest.approx(theirs(picture), abs=1e-3)


def test_a_damaged_compiled_network_is_compiled_again(weights, tmp_path):
    folder = shutil.copytree(converted(weights, {}, True), tmp_path / "copy")
    picture = cv2.resize(cv2.imread(str(STREET)), (160, 96))[None]
    right = OpenVinoBackend(ov.Core().read_model(folder / "network.xml"), at_once=1)(picture)
    assert (OpenVinoBackend(for_this_cpu(folder), at_once=2)(picture) == right).all()
    for path in folder.glob("*.compiled"):
        whole = path.read_bytes()
        path.write_bytes(whole[:100_000] + bytes(1_000_000) + whole[1_100_000:])
    assert (OpenVinoBackend(for_this_cpu(folder), at_once=2)(picture) == right).all()


def miscomputing(int8):
    """The network as a CPU would run it that takes the signed weights of one layer for unsigned."""
    layers = (op for op in int8.get_ordered_ops() if op.get_type_name() == "Constant")
    weights = [op for op in layers if op.get_element_type() == ov.Type.i8 and len(op.shape) == 4][5]
    for user in weights.output(0).get_target_inputs():
        user.replace_source_output(
            ov.op.Constant(np.clip(weights.data.view(np.uint8), 0, 127).astype(np.int8)).output(0)
        )
    return int8


def test_float_is_used_where_int8_disagrees_with_it(weights, tmp_path, monkeypatch, caplog, in_this_process):
    stock, exact = (converted(weights, {}, int8) / "network.xml" for int8 in (True, False))
    read = ov.Core().read_model
    assert agrees_with_float(read(stock), read(exact), 6)
    monkeypatch.setenv("COUNTER_CACHE", str(tmp_path))
    monkeypatch.setattr(convert, "_exported", lambda *arguments: read(exact))
    monkeypatch.setattr(convert, "quantised", lambda *arguments: miscomputing(read(stock)))
    assert [load_model("yolov8n", {}).description for _ in range(2)] == ["yolov8n, OpenVINO float"] * 2
    assert caplog.text.count("INT8 gives wrong results") == 1
    kept = converted(weights, {}, True) / "network.xml"
    assert "FakeQuantize" in stock.read_text() and "FakeQuantize" not in kept.read_text()


@pytest.mark.parametrize(
    ("change", "agree"),
    [
        (lambda raw: raw + np.sin(raw * 100) / 10, True),
        (lambda raw: raw - 2, False),
        (lambda raw: np.vstack([raw[:64, ::-1], raw[64:]]), False),
        (lambda raw: raw * np.nan, False),
    ],
    ids=["rounding", "every score lower", "other boxes", "not numbers"],
)
def test_outputs_agree_only_in_both_boxes_and_scores(change, agree):
    raw = np.random.default_rng(0).normal(-4, 2, (70, 1000))
    assert outputs_agree(change(raw), raw, 6) == agree


def test_a_terminal_gets_one_bar_for_the_download_and_the_conversion(monkeypatch, caplog):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    caplog.set_level("INFO")
    with closing(Preparation()) as progress:
        progress.downloading("yolov8n.pt", "hub", 0.5)
        wait_until(lambda: "Downloading yolov8n.pt" in terminal.getvalue())
        progress.converting("yolov8n.pt", 0.5)
        wait_until(lambda: "Converting yolov8n.pt" in terminal.getvalue())
        assert "\n" not in terminal.getvalue()
    assert not caplog.text
