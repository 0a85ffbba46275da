"""Road users as blocks on flat ground, seen through a pinhole camera: scenes in which every speed is known."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from counter.core.boxes import POINT, Array

# The blocks of each kind, in metres: from and to along it, its width, from and to above the ground.
SHAPES: dict[str, list[tuple[float, ...]]] = {
    "car": [(-2.2, 2.2, 1.8, 0, 0.85), (-1.4, 0.6, 1.4, 0.85, 1.45)],
    "van": [(-2.7, 2.7, 2.0, 0, 1.1), (-2.7, 1.7, 1.9, 1.1, 2.4)],
    "bus": [(-6, 6, 2.55, 0, 3.2)],
    "motorcycle": [(-1, 1, 0.25, 0, 0.8), (-0.4, 0.3, 0.7, 0.6, 1.7)],
    "pedestrian": [(-0.2, 0.2, 0.5, 0, 1.75)],
}


@dataclass(frozen=True)
class Camera:
    """It looks at the origin from the south. Places are x + yj: east and north, in metres."""

    height_m: float
    distance_m: float
    view_degrees: float = 60
    roll_degrees: float = 0
    size: tuple[int, int] = (1280, 720)

    def pixels(self, places: Array, heights: Array | float = 0.0) -> Array:
        pitch = math.atan2(self.height_m, self.distance_m)
        north, down = np.imag(places) + self.distance_m, self.height_m - heights
        depth = north * math.cos(pitch) + down * math.sin(pitch)
        seen = (np.real(places) + 1j * (down * math.cos(pitch) - north * math.sin(pitch))) / np.maximum(depth, 1e-3)
        focal = self.size[0] / 2 / math.tan(math.radians(self.view_degrees / 2))
        seen = seen * focal * np.exp(1j * math.radians(self.roll_degrees)) + complex(*self.size) / 2
        return np.stack([seen.real, seen.imag], axis=-1)

    def ground(self, degrees: float = 90, width_m: float = 7, length_m: float = 10) -> dict[str, Any]:
        """The site file's `ground`, for a road through the origin at this angle from east."""
        heading = np.exp(1j * math.radians(degrees))
        corners = (np.array([-1, -1, 1, 1]) * length_m + 1j * np.array([-1, 1, 1, -1]) * width_m) / 2 * heading
        return {"corners": (self.pixels(corners) / self.size).tolist(), "width_m": width_m, "length_m": length_m}

    def corners(self, places: Array, headings: Array, name: str) -> Array:
        """In pixels: for each place, the eight corners of each of its blocks."""
        blocks = (product(block[:2], (-block[2] / 2, block[2] / 2), block[3:]) for block in SHAPES[name])
        along, across, up = np.transpose([corner for block in blocks for corner in block])
        return self.pixels(places[:, None] + (along + 1j * across) * headings[:, None], up)

    def points(self, times_s: Array, places: Array, name: str = "car", track: int = 1) -> Array:
        """As a perfect tracker would store them, cut by the frame."""
        corners = self.corners(places, np.exp(1j * np.angle(np.gradient(places))), name)
        points = np.zeros(len(places), POINT)
        points["track"], points["time_s"] = track, times_s
        points["xyxy"] = np.hstack([corners.min(axis=1), corners.max(axis=1)]).clip(0, self.size * 2)
        return points[(points["xyxy"][:, 2:] > points["xyxy"][:, :2]).all(axis=1)]


CAMERAS = {
    "on a pole": Camera(6, 18),
    "low": Camera(3.5, 20, 50),
    "far": Camera(8, 50, 25),
    "rolled": Camera(7, 15, 75, 6),
    "wide": Camera(5, 10, 95),
    "steep": Camera(12, 8, 80),
    "overhead": Camera(25, 0, 70),
}


def drive(
    times_s: Array, kmh: float, degrees: float = 90, lane_m: float = 0, radius_m: float = 0, acceleration: float = 0
) -> Array:
    """Places on a way that passes the origin at time 0, at this speed and heading, and this far to its left."""
    gone = kmh / 3.6 * times_s + acceleration * times_s**2 / 2
    way = radius_m * (np.exp(1j * gone / radius_m) - 1) / 1j if radius_m else gone
    return (way + 1j * lane_m) * np.exp(1j * math.radians(degrees))
