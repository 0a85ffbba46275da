"""Find a stock model's checkpoint: in the folder `COUNTER_MODELS`, or on its makers' hub."""

import logging
import os
from pathlib import Path

from counter.errors import InputError

STOCK_MODELS = tuple(f"yolov8{size}" for size in "nsmlx")
REPOSITORY = "Ultralytics/YOLOv8"
REVISION = "8a9e1a55f987a77f9966c2ac3f80aa8aa37b3c1a"

log = logging.getLogger(__name__)


def stock_checkpoint(name: str) -> Path:
    file = f"{name}.pt"
    folder = os.environ.get("COUNTER_MODELS")
    if folder and (local := Path(folder, file).expanduser()).is_file():
        return local

    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(REPOSITORY, file, revision=REVISION), str):
        return Path(cached)
    try:
        # The download retries for a long time on a dead network; one plain request fails at once.
        hub.get_hf_file_metadata(hub.hf_hub_url(REPOSITORY, file, revision=REVISION), timeout=5)
        log.info("Downloading %s from %s", file, REPOSITORY)
        return Path(hub.hf_hub_download(REPOSITORY, file, revision=REVISION))
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        place = f"in {folder}" if folder else "in a folder, with COUNTER_MODELS set to that folder"
        raise InputError(
            f"cannot download {file} ({type(error).__name__}): get it from "
            f"https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/{file} and put it {place}"
        ) from None
