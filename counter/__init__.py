"""Count cars and pedestrians in a video or on a street camera."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from counter.core.errors import InputError
from counter.core.machine import open_webcams_quickly

if TYPE_CHECKING:
    from counter.detect.nms import nms
    from counter.runs.api import count

__all__ = ["InputError", "count", "nms"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for OpenCV and OpenVINO.
    homes = {"count": "counter.runs.api", "nms": "counter.detect.nms"}
    if name not in homes:
        raise AttributeError(f"module 'counter' has no attribute {name!r}")
    if name == "count":
        open_webcams_quickly()
    return getattr(import_module(homes[name]), name)
