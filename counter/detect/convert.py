"""Convert a checkpoint for OpenVINO, once, into the user's cache."""

import hashlib
import json
import logging
import shutil
import sys
import warnings
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import openvino as ov
from filelock import FileLock

from counter.boxes import Array
from counter.machine import cache_folder

RECIPE = 2  # raise it when a change here gives another network
CALIBRATION_SIZE = (640, 384)

log = logging.getLogger(__name__)


def converted(checkpoint: Path, classes: Mapping[str, str], int8: bool) -> Path:
    """The folder that holds `network.xml` and `head.json` for this checkpoint."""
    recipe = json.dumps([RECIPE, ov.__version__, sorted(classes), int8])
    digest = hashlib.sha256(checkpoint.read_bytes() + recipe.encode()).hexdigest()[:16]
    folder = cache_folder() / "models" / f"{checkpoint.stem}-{digest}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():  # another run may have done it while we waited
                draft = Path(f"{folder}.draft")
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                try:
                    _convert(checkpoint, classes, int8, draft)
                    draft.rename(folder)
                finally:
                    shutil.rmtree(draft, ignore_errors=True)
    return folder


def _convert(checkpoint: Path, classes: Mapping[str, str], int8: bool, folder: Path) -> None:
    log.info("Converting %s for this CPU. This happens once and takes under a minute.", checkpoint.name)
    import torch

    from counter.detect.checkpoint import bundled_pictures, load_checkpoint

    network, names, strides = load_checkpoint(checkpoint, classes)
    with warnings.catch_warnings(action="ignore"), redirect_stdout(sys.stderr):
        model = ov.convert_model(network, example_input=torch.zeros(1, 3, 384, 640), input=[1, 3, -1, -1])
        if int8:
            model = _quantised(model, [*bundled_pictures(), Path(__file__).with_name("calibration.jpg")])
    ov.save_model(model, folder / "network.xml", compress_to_fp16=False)
    (folder / "head.json").write_text(json.dumps({"names": names, "strides": strides}))


def _quantised(model: ov.Model, pictures: list[Path]) -> Any:
    """INT8, calibrated on fixed pictures, so that counts do not depend on which video came first."""
    import nncf

    nncf.set_log_level(logging.ERROR)
    random = np.random.default_rng(0)
    images = [np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)) for path in pictures]
    samples = [_crop(image, random) for image in images for _ in range(16)]
    return nncf.quantize(model, nncf.Dataset(samples), preset=nncf.QuantizationPreset.MIXED, subset_size=len(samples))


def _crop(image: Array, random: np.random.Generator) -> Array:
    height, width = image.shape[:2]
    aspect = CALIBRATION_SIZE[1] / CALIBRATION_SIZE[0]
    across = int(min(width, height / aspect) * random.uniform(0.5, 1))
    down = int(across * aspect)
    x, y = random.integers(width - across + 1), random.integers(height - down + 1)
    crop = cv2.resize(image[y : y + down, x : x + across], CALIBRATION_SIZE, interpolation=cv2.INTER_AREA)
    return crop.transpose(2, 0, 1)[None].astype(np.float32) / 255
