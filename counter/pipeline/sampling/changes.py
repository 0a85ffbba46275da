"""Where the network needs to look again."""

import cv2
import numpy as np

from counter.core.boxes import Array, Size, grown, intersections, iou
from counter.pipeline.motion.background import NEIGHBOURS
from counter.pipeline.motion.motion_model import MotionModel
from counter.track.flow import Flow, patches

SMALLEST_CHANGE = 4  # the area of the smallest change, in pixels of the motion picture
GUST = 150  # a smaller change is put down to the wind, where all around is restless
RESTLESS = 12  # the mean of the background's slack, in grey levels, from which a place is restless
AROUND = 21  # the side of the square that this mean is taken over
CHANGE_MARGIN = 0.025  # of the frame's longer side, around a change, as not every part of a road user stands out
CROP_EDGE = 0.01  # of the frame's longer side: a box this near the side of a crop may go on beyond it
FILLING = 0.9  # the IoU from which a box is the crop itself


def changed_parts(model: MotionModel, changed: Array, moving: Array, flow: Flow, known_xyxy: Array) -> Array:
    """Boxes in the frame around what has `changed` and is `moving` or known, and around each coherent point."""
    if not cv2.hasNonZero(changed):
        return np.empty((0, 4))
    both: Array = changed & moving
    xyxy, area = patches(cv2.morphologyEx(both, cv2.MORPH_OPEN, NEIGHBOURS), SMALLEST_CHANGE)
    x, y = ((xyxy[:, :2] + xyxy[:, 2:]) // 2).astype(int).T
    calm = cv2.blur(model.background.slack, (AROUND, AROUND))[y, x] < RESTLESS
    stirred = [
        cv2.countNonZero(changed[y1:y2, x1:x2]) >= SMALLEST_CHANGE for x1, y1, x2, y2 in flow.cells(known_xyxy).tolist()
    ]
    coherent_points = np.tile(flow.points[flow.coherent], 2) + [-1, -1, 1, 1]
    return np.vstack([xyxy[calm | (area >= GUST)] / flow.scale, known_xyxy[np.array(stirred, bool)], coherent_points])


def regions_around(changes: Array, size: Size, apart: bool) -> Array:
    """One around each change if they may be looked at `apart`, or else one around them all."""
    xyxy = grown(changes, 0.1) + np.array([-1, -1, 1, 1]) * CHANGE_MARGIN * max(size)
    return xyxy if apart else np.concatenate([xyxy[:, :2].min(axis=0), xyxy[:, 2:].max(axis=0)])[None]


def parts_within(changes: Array, areas: Array) -> Array:
    """The part of each change in each of the areas that it touches."""
    change, area = np.nonzero(intersections(changes, areas))
    return changes[change].clip(np.tile(areas[area, :2], 2), np.tile(areas[area, 2:], 2))


def renewed(xyxy: Array, crop: Array, changes: Array, size: Size) -> Array:
    """Which boxes a look at `crop` has the last word on: those that it holds whole, and those on a change in it."""
    whole = held_whole(xyxy, crop, size)
    whole[~whole] = intersections(xyxy[~whole], changes[held_whole(changes, crop, size)]).any(axis=1)
    return whole


def fills(xyxy: Array, crop: Array, size: Size) -> Array:
    """Which boxes are just `crop`, a part of the picture. The network takes a patch of bare road for a car's side."""
    return (iou(xyxy, crop.clip(0, size * 2)[None])[:, 0] >= FILLING) & ~held_whole(xyxy, crop, size)


def held_whole(xyxy: Array, crop: Array, size: Size) -> Array:
    """Which boxes cannot go on beyond `crop`."""
    on_edge = np.concatenate([crop[:2] < 1, crop[2:] > np.array(size) - 1])
    inner = crop + np.where(on_edge, np.inf, -CROP_EDGE * max(size)) * [-1, -1, 1, 1]
    return np.hstack([xyxy[:, :2] > inner[:2], xyxy[:, 2:] < inner[2:]]).min(axis=1)
