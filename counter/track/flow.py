"""What motion tells the tracker of one look. Places are in frame pixels."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from counter.core.boxes import Array, areas
from counter.core.pose import STEADY, Pose

VACATED = 0.1  # with this share of it empty again, a box is no longer where its road user is


@dataclass(frozen=True)
class Flow:
    """The foreground, and the points of it that optical flow followed from the last look to this one."""

    mask: Array  # small, 1 where the picture differs from the background
    scale: Array  # from an xyxy box in the frame to one in the mask
    points: Array  # x and y
    velocities: Array  # the same, a second, less the camera's shake
    coherent: Array  # which of the points have come a long way, and straight, as traffic does
    unfollowed: Array  # the boxes of what moved and holds few of the points
    pose: Pose = STEADY  # of the site in the frame
    rotation: int = 0  # clockwise degrees, at which road users stand upright
    vacated: Array | None = None  # as `mask`, where something has left since the network last looked
    is_still: bool = False  # nothing has changed since then, so its boxes are the last look's

    @classmethod
    def none(cls) -> Self:
        nowhere = np.empty((0, 2))
        return cls(np.zeros((1, 1), np.uint8), np.zeros(4), nowhere, nowhere, np.empty(0, bool), np.empty((0, 4)))

    def cells(self, xyxy: Array) -> Array:
        """Boxes as whole pixels of the mask, one at least."""
        limit, corners = np.array(self.mask.shape[::-1]), (xyxy * self.scale + 0.5).astype(int)
        first = np.minimum(np.maximum(corners[:, :2], 0), limit - 1)
        return np.hstack([first, np.minimum(np.maximum(corners[:, 2:], first + 1), limit)])

    def covered(self, xyxy: Array) -> Array:
        """A mask of what these boxes hold."""
        mask = np.zeros_like(self.mask)
        for left, top, right, bottom in self.cells(xyxy).tolist():
            mask[top:bottom, left:right] = 1
        return mask

    def foreground(self, xyxy: Array) -> Array:
        """The share of each box that is."""
        return self._shares(self.mask, xyxy)

    def left_behind(self, xyxy: Array) -> Array:
        """Which of the network's last boxes lie on road that is empty again."""
        return np.zeros(len(xyxy), bool) if self.vacated is None else self._shares(self.vacated, xyxy) >= VACATED

    def _shares(self, mask: Array, xyxy: Array) -> Array:
        cells, sums = self.cells(xyxy), cv2.integral(mask)
        left, top, right, bottom = cells.T
        return (sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]) / areas(cells)


def patches(mask: Array, smallest: float) -> tuple[Array, Array]:
    """The box and the area of each connected part of a mask, the largest first."""
    if not cv2.hasNonZero(mask):
        return np.empty((0, 4)), np.empty(0)
    parts = cv2.connectedComponentsWithStats(mask, ltype=cv2.CV_16U)[2][1:].astype(float)
    parts = parts[np.argsort(-parts[:, 4], kind="stable")[: np.count_nonzero(parts[:, 4] >= smallest)]]
    return np.hstack([parts[:, :2], parts[:, :2] + parts[:, 2:4]]), parts[:, 4]
