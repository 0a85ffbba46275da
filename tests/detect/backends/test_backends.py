"""One contract for every way of running a network, checked on real weights."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import supervision as sv
import torch

import counter
from counter.config import Site
from counter.core.errors import RunError
from counter.detect.backends.openvino_backend import INPUTS_KEPT
from counter.detect.backends.torch_backend import SHAPES_KEPT
from counter.detect.detector import Detector
from counter.detect.filter import BoxFilter
from counter.detect.models import load_model, with_torch
from counter.video.files.video_file import VideoFile
from tests.footage import SAMPLE, run_counter

DETR = "facebook/detr-resnet-50"
SIZE = (768, 576)


@cache
def picture():
    frame = next(islice(VideoFile(SAMPLE).frames(), 10, None))
    return frame.image((640, 480))


def example(name):
    if not Path(os.environ.get("COUNTER_MODELS", ""), name).exists():
        pytest.skip(f"COUNTER_MODELS holds no {name}")
    return load_model(name, {})


def exported_with_nms(weights, folder):
    from ultralytics import YOLO

    copy = shutil.copy(weights, folder / "mine.pt")
    return load_model(YOLO(copy).export(format="onnx", nms=True, simplify=False, imgsz=(480, 640), conf=0.1), {})


@cache
def detr():
    pytest.importorskip("transformers")
    try:
        return load_model(DETR, {})
    except counter.InputError as error:
        if "cannot be fetched" in str(error):
            pytest.skip(str(error))
        raise


BACKENDS = {
    "OpenVINO INT8": lambda weights, folder: load_model("yolov8n", {}),
    "OpenVINO float": lambda weights, folder: load_model(str(weights), {}),
    "anchor-based": lambda weights, folder: example("yolov5n.onnx"),
    "anchor-free": lambda weights, folder: example("yolo11n_int8_openvino_model"),
    "own NMS": exported_with_nms,
    "transformers": lambda weights, folder: detr(),
}
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available(), *["mps"] * torch.backends.mps.is_available()]
BACKENDS |= {f"PyTorch {one}": lambda weights, folder, one=one: with_torch(weights, {}, one) for one in DEVICES}


@pytest.fixture(scope="module")
def theirs(weights):
    """What Ultralytics' own predictor finds, in the picture's pixels."""
    from ultralytics import YOLO

    result = YOLO(weights).predict(picture(), conf=0.25, iou=0.6, classes=[0], device="cpu", verbose=False)[0]
    return sv.Detections.from_ultralytics(result)


def people(detector, candidates, conf):
    found = BoxFilter(Site(conf=conf, iou=0.6), detector.names, SIZE).select(candidates)
    return found[(found.score >= conf) & (found.class_id == detector.names.index("pedestrian"))]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Converting a tensor")
@pytest.mark.parametrize("kind", BACKENDS)
def test_every_backend_keeps_the_contract(kind, weights, theirs, tmp_path):
    with closing(Detector(BACKENDS[kind](weights, tmp_path), {})) as detector:
        blank = np.full((180, 320, 3), 90, np.uint8)
        requests = [detector.submit(image, SIZE, 0.1) for image in (picture(), blank, picture())]
        first, nothing, again = (request.result() for request in requests)

    assert kind in detector.model.description
    assert detector.names == ("car", "truck", "bus", "motorcycle", "bicycle", "pedestrian")
    assert np.array_equal(first.xyxy, again.xyxy) and np.array_equal(first.score, again.score)
    assert ((first.score >= 0.1) & (first.score <= 1)).all()
    assert ((first.xyxy >= 0) & (first.xyxy <= SIZE * 2)).all()
    assert not (nothing.score > 0.5).any()
    clear = theirs.xyxy[theirs.confidence > 0.6] * SIZE[0] / 640
    ours = people(detector, first, 0.3)
    assert len(clear) >= 2
    assert sv.box_iou_batch(clear, ours.xyxy).max(axis=1).min() > 0.6
    assert len(ours) <= len(theirs) + 3


@pytest.mark.parametrize("kind", ["OpenVINO float", "PyTorch cpu"])
def test_float_boxes_agree_with_ultralytics(kind, weights, theirs):
    with closing(Detector(BACKENDS[kind](weights, None), {})) as detector:
        ours = people(detector, detector.submit(picture(), (640, 480), 0.1).result(), 0.25)
    assert ours.xyxy == pytest.approx(theirs.xyxy, abs=0.05)
    assert ours.score == pytest.approx(theirs.confidence, abs=1e-3)


@pytest.mark.parametrize("device", DEVICES)
def test_an_output_is_its_own_pictures_however_many_shapes_came_between(device, weights):
    backend, exact = with_torch(weights, {}, device).backend, load_model(str(weights), {}).backend
    images = [np.ascontiguousarray(picture()[None, 100:228, : 32 * cells]) for cells in range(2, SHAPES_KEPT + 4)]
    images += [images[-1][:, ::-1].copy(), images[0]]
    outputs = [backend(image) for image in images]
    for image, output in zip(images, outputs):
        assert np.linalg.norm(output - exact(image)) < 0.01 * np.linalg.norm(output)
    assert np.array_equal(outputs[0], outputs[-1])


def test_giving_back_the_buffers_of_a_large_input_disturbs_no_other_worker(weights, monkeypatch):
    monkeypatch.setenv("COUNTER_CORES", "2")
    monkeypatch.setattr("counter.detect.backends.openvino_backend.LARGE", 0)
    releases = []
    monkeypatch.setattr("counter.detect.backends.openvino_backend.return_freed_memory", lambda: releases.append(1))
    backend = load_model(str(weights), {}).backend
    small, large = (np.ascontiguousarray(picture()[None, :side, :side]) for side in (64, 128))
    expected = {image.shape: backend(image) for image in (large, small)}
    images = ([small] * INPUTS_KEPT * 2 + [large]) * 5
    with ThreadPoolExecutor(2) as pool:
        outputs = list(pool.map(backend, images))
    assert len(releases) == 2 * 5  # before and after each large input
    assert all(np.array_equal(output, expected[image.shape]) for image, output in zip(images, outputs))


def test_a_full_gpu_is_a_clear_error(weights, monkeypatch):
    def full(*arguments):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB.\nSee the documentation")

    backend = with_torch(weights, {}, "cpu").backend
    monkeypatch.setattr(torch.nn.Conv2d, "forward", full)
    with pytest.raises(RunError, match="its memory is full; free some"):
        backend(picture()[None])


@pytest.mark.slow
def test_detr_counts_the_sample(monkeypatch, tmp_path):
    model = detr()
    monkeypatch.setattr("counter.detect.models.load_model", lambda *arguments: model)
    site = {"model": DETR, "detections_per_second": 5, "input_size": 640}
    result = counter.count(SAMPLE, site, duration=0.8, video=False, output=tmp_path / "run")
    assert result.totals["pedestrian"] == 3  # a fourth walks in after a second


@pytest.mark.long
@pytest.mark.parametrize("device", DEVICES)
def test_rt_detr_loads_from_a_folder_and_boxes_stay_in_place(device, tmp_path):
    """It resizes to a fixed square and scores by sigmoid, unlike DETR. Its weights here are random."""
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    backbone = transformers.RTDetrResNetConfig(depths=[1] * 4, out_indices=[2, 3, 4])
    config = transformers.RTDetrConfig(
        backbone_config=backbone, id2label={0: "tram", 1: "car"}, decoder_layers=1, num_queries=20
    )
    network = transformers.RTDetrForObjectDetection(config).eval()
    processor = transformers.RTDetrImageProcessor(size={"height": 128, "width": 128})
    for part in (network, processor):
        part.save_pretrained(tmp_path)
    with closing(Detector(load_model(str(tmp_path), {}, device), {"tram": "tram", "car": "car"})) as detector:
        ours = detector.submit(picture(), SIZE, 1e-9).result()

    outputs = network.to(device)(**processor(images=picture()[..., ::-1].copy(), return_tensors="pt").to(device))
    (theirs,) = processor.post_process_object_detection(outputs, 0, [SIZE[::-1]])
    assert ours.xyxy == pytest.approx(theirs["boxes"].detach().cpu().numpy().clip(0, SIZE * 2), abs=0.01)
    assert [detector.names[index] for index in ours.class_id] == [config.id2label[int(n)] for n in theirs["labels"]]


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_an_absent_device_is_a_clear_error(device, monkeypatch):
    for module in ("torch.cuda", "torch.backends.mps"):
        monkeypatch.setattr(f"{module}.is_available", lambda: False)
    with pytest.raises(counter.InputError, match=f"--device {device}: .* no such device here; use --device cpu"):
        load_model("yolov8n", {}, device)


def test_a_later_run_does_not_import_torch(weights, tmp_path):
    load_model("yolov8n", {})
    arguments = "--source", SAMPLE, "--duration", 0.5, "--output", tmp_path / "run"
    done = run_counter(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "openvino" in imported
    assert not imported & {"torch", "ultralytics", "nncf", "transformers", "counter.detect.backends.exports"}


def test_a_hub_id_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(counter.InputError, match=r'pip install "\.\[transformers\]"'):
        load_model(DETR, {})
