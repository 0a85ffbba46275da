"""What moves in the picture: evidence that owes nothing to the network."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from counter.core.boxes import Array, Image, Size, areas, extents, fitted, holds
from counter.core.pose import Pose
from counter.pipeline.motion.background import NEIGHBOURS, Background, differing
from counter.pipeline.motion.optical_flow import FLOW_POINT, SPACING, followed, is_coherent, seeded
from counter.pipeline.motion.shake import camera_shift, corners_of
from counter.track.flow import Flow, patches

MOTION_SIDE = 320  # pixels, the longer side of the picture that motion is measured in
THUMBNAIL = 160  # pixels, the longer side of the picture that the camera's health is judged by
SHAKE_DECAY_S = 1.0  # a shift that lasts is the camera's new aim
BLOB_AREA = 0.002  # of the picture: a smaller blob is noise, or far away
JUMP_OVERLAP = 0.04  # a blob has jumped if less of its box than this was foreground at the last look
FOLLOWED = 0.25  # a blob is followed if it holds this share of the points that it has room for
SOLID = 0.4  # of its box; leaves and trembling edges fill less
ENTERING = 0.25  # of the picture: how far in a blob may reach on its first look, coming over the edge
LOST_AREA = 0.004  # of the picture: a smaller part with no point is a plain roof, or a shadow
REACH = np.ones((3 * SPACING + 1,) * 2, np.uint8)  # the square that a followed point answers for


@dataclass(frozen=True)
class MotionModel:
    """All that is remembered at one look. `after` gives the next, so a look can be taken back or saved."""

    time_s: float
    picture: Image
    grey: Array
    thumbnail: Array
    corners: Array
    aim: Array  # the sum of the camera's shifts
    shake: Array  # the part of that which is recent
    background: Background
    mask: Array
    points: Array  # see `optical_flow`
    unfollowed: Array  # the boxes of solid blobs that moved too far, or are too plain, for optical flow
    jumped: bool  # one of those was nowhere near at the last look

    @classmethod
    def first(cls, image: Image, time_s: float) -> Self:
        picture, grey, thumbnail = _prepared(image)
        still, mask, points = np.zeros(2), np.zeros_like(grey), np.empty(0, FLOW_POINT)
        background = Background.of((picture,), (still,), time_s)
        return cls(
            time_s,
            picture,
            grey,
            thumbnail,
            corners_of(thumbnail),
            still,
            still,
            background,
            mask,
            points,
            np.empty((0, 4)),
            False,
        )

    def after(self, image: Image, time_s: float) -> "MotionModel":
        picture, grey, thumbnail = _prepared(image)
        step_s = time_s - self.time_s
        shift = camera_shift(self.thumbnail, thumbnail, self.corners) * picture.shape[1] / thumbnail.shape[1]
        aim, shake = self.aim + shift, self.shake * math.exp(-step_s / SHAKE_DECAY_S) + shift
        corners = self.corners if int(time_s) == int(self.time_s) and abs(shift).max() < 1 else corners_of(thumbnail)
        background = self.background.after(picture, aim, time_s)
        mask = background.foreground(picture, aim)
        near = cv2.dilate(mask, NEIGHBOURS)
        points = followed(self.points, self.grey, grey, shift, step_s, near)
        blobs = _unfollowed(mask & differing(picture, self.picture), points["xy"])
        jumped = any(self.mask[y1:y2, x1:x2].mean() < JUMP_OVERLAP for x1, y1, x2, y2 in blobs.astype(int).tolist())
        points = seeded(points, near)
        return MotionModel(
            time_s, picture, grey, thumbnail, corners, aim, shake, background, mask, points, blobs, jumped
        )

    @property
    def speed(self) -> float:
        """Of the third fastest coherent point, as the fastest may be astray. In pictures' lengths a second."""
        speeds = np.sort(np.hypot(*self.points["velocity"][is_coherent(self.points)].T))
        return float(speeds[-3]) / max(self.mask.shape) if len(speeds) >= 3 else 0.0

    def has_lost_a_part(self, before: "MotionModel") -> bool:
        """Whether a large part of what moved has no point near it, as a fast car that shares a slow one's blob."""
        moved, reached = self.mask & differing(self.picture, before.picture), np.zeros_like(self.mask)
        xy = self.points["xy"][self.points["steps"] > 0]
        x, y = xy.round().astype(int).clip(0, np.array(reached.shape[::-1]) - 1).T
        reached[y, x] = 1
        lost = (moved > cv2.dilate(reached, REACH)).astype(np.uint8)
        return len(patches(lost, LOST_AREA * lost.size)[0]) > 0

    def flow(self, frame_size: Size) -> Flow:
        scale, points = np.array(self.mask.shape[::-1]) / frame_size, self.points[self.points["steps"] > 0]
        xy, velocities = points["xy"] / scale, points["velocity"] / scale
        scale, pose = np.tile(scale, 2), Pose(shift=complex(*self.shake / scale))
        return Flow(self.mask, scale, xy, velocities, is_coherent(points), self.unfollowed / scale, pose)


def grey_and_thumbnail(image: Image) -> tuple[Array, Array]:
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return grey, cv2.resize(grey, fitted(grey.shape[::-1], THUMBNAIL), interpolation=cv2.INTER_AREA)


def _prepared(image: Image) -> tuple[Image, Array, Array]:
    return cv2.GaussianBlur(image, (3, 3), 0), *grey_and_thumbnail(image)


def _unfollowed(changed: Array, followed_xy: Array) -> Array:
    size = np.array(changed.shape[::-1])
    xyxy, area = patches(changed, BLOB_AREA * changed.size)
    entering = (((xyxy[:, :2] <= 1) | (xyxy[:, 2:] >= size - 1)) & (extents(xyxy) < ENTERING * size)).any(axis=1)
    lost = holds(xyxy, followed_xy).sum(axis=1) < FOLLOWED * area / SPACING**2
    return xyxy[(area > SOLID * areas(xyxy)) & lost & ~entering]
