"""A sample of a run's tracks, each cut down to what the report, the cautions and a proposal need."""

import math
from typing import NamedTuple

import numpy as np

from counter.core.boxes import Array, extents
from counter.counting.paths import box_sizes, evenly_spaced, places, whole_tracks
from counter.store.reader import StoredRun

MOST_SKETCHES = 500
WAYPOINTS = 32
MOVES = 1.0  # box sizes from its start, which no parked car's jitter reaches


class Sketch(NamedTuple):
    """One track, in brief."""

    name: str
    path: Array  # places
    ends: Array  # its first and last points
    moves: bool
    height: float  # its box's usual longer side, in pixels
    sightings: int
    step_s: float  # the usual time between two
    stride: float  # its usual step between two sightings, in its own widths or heights
    waypoints: Array  # its time and box, at equal steps along its path


def sketches(run: StoredRun) -> list[Sketch]:
    """Spread evenly over the run."""
    every = max(1, math.ceil(sum(run.totals().values()) / MOST_SKETCHES))
    classes = {user.id: user.name for user in run.road_users() if user.id % every == 0}
    return [sketch(classes[track], points) for track, points in whole_tracks(run.batches(), every) if track in classes]


def sketch(name: str, points: Array) -> Sketch:
    xyxy = points["xyxy"].astype(float)
    path, sides = evenly_spaced(xyxy, 20)[0], extents(xyxy).clip(1)
    moves = bool(abs(path - path[0]).max() > MOVES * box_sizes(xyxy).mean())
    strides = (abs(np.diff(xyxy[:, :2] + xyxy[:, 2:], axis=0)) / 2 / sides[1:]).max(axis=1)
    step_s, stride = np.median((np.diff(points["time_s"]), strides), axis=1).tolist() if len(strides) else (0.0, 0.0)
    measures = moves, sides.mean(axis=0).max(), len(points), step_s, stride
    return Sketch(name, path, points[[0, -1]], *measures, _waypoints(points["time_s"], xyxy))


def _waypoints(times_s: Array, xyxy: Array) -> Array:
    """Steps are in box sizes, so the far end of a road gets its share. Standing and jitter take up none."""
    path, sizes = places(xyxy), box_sizes(xyxy)
    rows = np.append(np.sort(np.unique(np.round(path * 4 / np.median(sizes)), return_index=True)[1]), -1)
    travelled = np.append(0, (abs(np.diff(path[rows])) / sizes[rows[1:]]).cumsum())
    steps = np.linspace(0, travelled[-1], WAYPOINTS)
    return np.transpose([np.interp(steps, travelled, column[rows]) for column in (times_s, *xyxy.T)])
