"""Count cars and pedestrians in a video or on a street camera."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from counter import machine
from counter.errors import InputError

if TYPE_CHECKING:
    from counter.api import count
    from counter.detect.nms import nms

__all__ = ["InputError", "count", "nms"]

machine.silence_telemetry()
machine.open_webcams_quickly()


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for OpenCV and OpenVINO.
    homes = {"count": "counter.api", "nms": "counter.detect.nms"}
    if name not in homes:
        raise AttributeError(f"module 'counter' has no attribute {name!r}")
    return getattr(import_module(homes[name]), name)
