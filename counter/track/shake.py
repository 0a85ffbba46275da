"""Measure a camera's shake, so that it neither breaks tracks nor carries them over a line."""

import math

import cv2
import numpy as np

from counter.boxes import Array, Size

SETTLES_S = 1.0  # a shift that lasts is the camera's new aim: lines stay where they are in the frame
CORNERS = 40
LEAST_CORNERS = 8
SAME = 0.3  # thumbnail pixels
STEADY_SHARE = 0.2  # of the corners: if this many stand still, so does the camera, whatever passes it
AGREED_SHARE = 0.5


class Shake:
    def __init__(self, size: Size) -> None:
        self.offset = np.zeros(4)  # of the picture from its steady place, to add to an xyxy box
        self._size = size
        self._previous: Array | None = None
        self._corners: Array | None = None
        self._time_s = -1.0

    def update(self, time_s: float, thumbnail: Array) -> None:
        self.offset = self.offset * math.exp((self._time_s - time_s) / SETTLES_S)
        if self._previous is not None and self._corners is not None and len(self._corners) >= LEAST_CORNERS:
            shift = _common_shift(self._previous, thumbnail, self._corners)
            self.offset += np.tile(shift * self._size / thumbnail.shape[::-1], 2)
        if int(time_s) != int(self._time_s):
            self._corners = cv2.goodFeaturesToTrack(thumbnail, CORNERS, 0.02, 10)
        self._previous, self._time_s = thumbnail, time_s


def _common_shift(before: Array, after: Array, corners: Array) -> Array:
    moved = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=(9, 9), maxLevel=2)[0]
    shifts = (moved - corners).reshape(-1, 2)
    usual = np.median(shifts, axis=0)
    steady, agreed = ((abs(shifts - shift).max(axis=1) < SAME).mean() for shift in (0, usual))
    return usual if steady < STEADY_SHARE and agreed >= AGREED_SHARE else np.zeros(2)
