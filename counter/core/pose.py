"""Where the site lies in a frame. Tracks, lines and the ground stay in the first view, however the camera moves."""

from typing import NamedTuple, Self

import numpy as np

from counter.core.boxes import Array, Size, centres, extents


class Pose(NamedTuple):
    """A place x + yj in the first view is at `turn * place + shift` in the frame. The length of `turn` is the zoom."""

    turn: complex = 1 + 0j
    shift: complex = 0j

    @classmethod
    def about_centre(cls, turn: complex, offset: complex, size: Size) -> Self:
        """`offset` is how far the middle of the first view has moved."""
        return cls(turn, offset + (1 - turn) * complex(*size) / 2)

    @property
    def inverse(self) -> "Pose":
        """From the frame to the first view."""
        return Pose(1 / self.turn, -self.shift / self.turn)

    def points(self, xy: Array) -> Array:
        places = (xy[..., 0] + 1j * xy[..., 1]) * self.turn + self.shift
        return np.stack([places.real, places.imag], axis=-1)

    def boxes(self, xyxy: Array) -> Array:
        """They stay upright."""
        if self.turn == 1:
            return xyxy + [self.shift.real, self.shift.imag] * 2
        middle, half = self.points(centres(xyxy)), extents(xyxy) * abs(self.turn) / 2
        return np.concatenate([middle - half, middle + half], axis=-1)

    def towards(self, other: "Pose", share: float) -> "Pose":
        return Pose(self.turn + (other.turn - self.turn) * share, self.shift + (other.shift - self.shift) * share)


STEADY = Pose()
