"""Keep checkpoints converted for OpenVINO in the user's cache, and make one again if it is missing or damaged."""

import hashlib
import json
import logging
import platform
import shutil
import zlib
from collections.abc import Mapping
from pathlib import Path

import openvino as ov
from filelock import FileLock

from counter.core.machine import cache_folder
from counter.detect.preparation import Preparation

RECIPE = 3  # raise it when a change in convert.py gives another network
PARTS = ("network.xml", "network.bin", "head.json")
SEAL = "checksum"  # written last, so a conversion that was cut short has none

log = logging.getLogger(__name__)


def converted(checkpoint: Path, classes: Mapping[str, str], int8: bool, progress: Preparation | None = None) -> Path:
    """The folder that holds the `PARTS` of this checkpoint."""
    recipe = json.dumps([RECIPE, ov.__version__, platform.machine(), sorted(classes), int8])
    digest = hashlib.sha256(checkpoint.read_bytes() + recipe.encode()).hexdigest()[:16]
    folder = cache_folder() / "models" / f"{checkpoint.stem}-{digest}"
    if _whole(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not _whole(folder):  # another run may have done it while we waited
            if (folder / SEAL).exists():
                log.warning("The converted copy of %s is damaged, so it is made again.", checkpoint.name)
            _make(folder, checkpoint, classes, int8, progress or Preparation())
    return folder


def _make(folder: Path, checkpoint: Path, classes: Mapping[str, str], int8: bool, progress: Preparation) -> None:
    progress.converting(checkpoint.name, 0)
    from counter.detect.convert import convert  # imports PyTorch

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    try:
        convert(checkpoint, classes, int8, folder, lambda share: progress.converting(checkpoint.name, share))
        (folder / SEAL).write_bytes(_checksum(folder))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _whole(folder: Path) -> bool:
    """OpenVINO runs damaged weights without complaint, and miscounts."""
    try:
        return (folder / SEAL).read_bytes() == _checksum(folder)
    except FileNotFoundError:
        return False


def _checksum(folder: Path) -> bytes:
    return b" ".join(b"%08x" % zlib.crc32((folder / name).read_bytes()) for name in PARTS)
