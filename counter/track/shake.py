"""Measure a camera's shake, so that it neither breaks tracks nor carries them over a line."""

import math
from functools import lru_cache

import cv2
import numpy as np

from counter.boxes import Array, Size

SETTLES_S = 2.0  # a shift that lasts is the camera's new aim: lines stay where they are in the frame
LEAST_AGREEMENT = 0.25
LEAST_SHIFT = 0.15  # thumbnail pixels; passing traffic alone gives less


@lru_cache(maxsize=2)
def _window(shape: tuple[int, ...]) -> Array:
    return cv2.createHanningWindow(shape[::-1], cv2.CV_32F)


class Shake:
    def __init__(self, size: Size) -> None:
        self.offset = np.zeros(4)  # of the picture from its steady place, to add to an xyxy box
        self._size = size
        self._previous: Array | None = None
        self._time_s = 0.0

    def update(self, time_s: float, thumbnail: Array) -> None:
        self.offset = self.offset * math.exp((self._time_s - time_s) / SETTLES_S)
        if self._previous is not None and min(thumbnail.shape) > 8:
            pair = self._previous.astype(np.float32), thumbnail.astype(np.float32)
            shift, agreement = cv2.phaseCorrelate(*pair, _window(thumbnail.shape))
            if agreement > LEAST_AGREEMENT and math.hypot(*shift) > LEAST_SHIFT:
                self.offset += np.tile(np.array(shift) * self._size / thumbnail.shape[::-1], 2)
        self._previous, self._time_s = thumbnail, time_s
