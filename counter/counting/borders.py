"""Lines and zones as borders, with each box's depth past them.

A depth is in units of the box's own extent across the border, so a dead band means the same for a
near lorry and a far pedestrian. It is positive on the `in` side.
"""

import math

import numpy as np

from counter.config import Site
from counter.core.boxes import Array, Size, area_in_pixels, extents, ground_points, inside_polygon

NEAR_EDGE = 0.04  # of the frame
END_WIDTH = 0.6  # of the shorter side of a vehicle's box: about the width of its front or back
STANDING = np.zeros(2)


def wheels(xyxy: Array, heading: Array) -> Array:
    """The middle of a vehicle's nearer end, which is what touches the bottom of its box.

    Seen at a slant, a long vehicle lies along the box's diagonal, and the middle of the bottom is in the next lane.
    """
    (width, height), (across, down) = extents(xyxy), heading
    if width <= height or not down:
        return ground_points(xyxy)
    # How far its length reaches across the picture, by its heading; but a box that is flat holds a side-on view.
    end = END_WIDTH * height
    reach = min((height - end) * abs(across / down), width - end) * min(1, 3 * abs(down) / math.hypot(across, down))
    return ground_points(xyxy) + [math.copysign(reach / 2, across * down), 0]


class LineBorder:
    """A counting line."""

    kind = "line"

    def __init__(self, name: str, fractions: Array, size: Size) -> None:
        self.name = name
        ends = fractions * size
        # An end on the frame's edge goes on beyond it, to where the feet of someone near the camera are.
        open_ends = (abs(fractions - 0.5) >= 0.495).any(axis=1)
        self._reach = np.where(open_ends, [-np.inf, np.inf], [0, 1])
        self._start, self._along = ends[0], ends[1] - ends[0]
        self._normal = np.array([-self._along[1], self._along[0]])

    def depth(self, xyxy: Array) -> Array:
        (x, y), (width, height) = (ground_points(xyxy) - self._start).T, extents(xyxy).T
        nx, ny = self._normal
        return (x * nx + y * ny) / np.maximum(width * abs(nx) + height * abs(ny), 1e-9)

    def spans(self, xyxy: Array, heading: Array = STANDING) -> bool:
        """Whether a box on the line is between its ends."""
        share = (wheels(xyxy, heading) - self._start) @ self._along / (self._along @ self._along)
        return bool(self._reach[0] <= share <= self._reach[1])


class ZoneBorder:
    """A zone's outline."""

    kind = "zone"

    def __init__(self, name: str, corners: Array) -> None:
        self.name = name
        self._corners = corners
        sides = np.roll(corners, -1, axis=0) - corners
        twice_area = abs((corners[:, 0] * sides[:, 1] - corners[:, 1] * sides[:, 0]).sum())
        # A strip's width. Dead bands scale to this if it is less than the box, or nobody would be clear inside it.
        self._thickness = twice_area / np.hypot(*sides.T).sum()

    def depth(self, xyxy: Array) -> Array:
        ground, extent = ground_points(xyxy), extents(xyxy).clip(1e-3, self._thickness)
        nearest = np.full(len(xyxy), np.inf)
        for start, end in zip(self._corners, np.roll(self._corners, -1, axis=0)):
            (x, y), (dx, dy) = ((ground - start) / extent).T, ((end - start) / extent).T
            share = ((x * dx + y * dy) / np.maximum(dx * dx + dy * dy, 1e-12)).clip(0, 1)
            nearest = np.minimum(nearest, (x - share * dx) ** 2 + (y - share * dy) ** 2)
        return np.sqrt(nearest) * np.where(inside_polygon(ground, self._corners), 1, -1)

    def spans(self, xyxy: Array, heading: Array = STANDING) -> bool:
        return True


Border = LineBorder | ZoneBorder


def borders(site: Site, size: Size) -> list[Border]:
    lines = [LineBorder(name, np.array(ends), size) for name, ends in site.lines.items()]
    return [*lines, *(ZoneBorder(name, area_in_pixels(corners, size)) for name, corners in site.zones.items())]


def unworkable_lines(site: Site) -> list[str]:
    """A warning for each line that runs so close along an edge that nothing is seen on its far side.

    At the bottom a ground point is in view from a road user's first moment, so a line there works.
    """
    warnings = []
    for name, ends in site.lines.items():
        x, y = np.array(ends).T
        hugged = {"left": x.max() < NEAR_EDGE, "right": x.min() > 1 - NEAR_EDGE, "top": y.max() < NEAR_EDGE}
        warnings += [
            f"Line {name!r} cannot work reliably: it is so near the {edge} edge that road users are past it "
            "before they are in view. Move it inward by a car's length."
            for edge, near in (hugged | {"bottom": y.min() > 0.995}).items()
            if near
        ]
    return warnings
