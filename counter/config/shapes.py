"""The lines, areas and ground of a site file, as validated types. Points are fractions of the upright frame."""

import math
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from counter.config.typed import Settings

MAX_CORNERS = 100  # the test for a crossed outline grows with their square
SHORTEST_LINE = 0.005  # of the frame: a few pixels, as from a click that was meant as a drag
GROUND_MARGIN = 0.5  # of the frame: how far outside it a corner of the ground may lie


def _pair(point: Any) -> Any:
    if not isinstance(point, list | tuple) or len(point) != 2:
        raise ValueError("a point is two numbers in square brackets, with decimal points, as in [0.1, 0.35]")
    return point


def _near_frame(point: tuple[float, float]) -> tuple[float, float]:
    if max(point) >= 2:
        raise ValueError(
            f"[{point[0]:g}, {point[1]:g}] looks like pixels; give fractions from 0 to 1 "
            "(x over the frame's width, y over its height)"
        )
    if not all(-GROUND_MARGIN <= value <= 1 + GROUND_MARGIN for value in point):
        raise ValueError(f"[{point[0]:g}, {point[1]:g}] is far outside the frame, which runs from 0 to 1")
    return point


def _inside_frame(point: tuple[float, float]) -> tuple[float, float]:
    if not all(0 <= value <= 1 for value in point):
        raise ValueError(f"[{point[0]:g}, {point[1]:g}] is outside the frame; give fractions from 0 to 1")
    return point


Corner = Annotated[tuple[float, float], BeforeValidator(_pair), AfterValidator(_near_frame)]
Point = Annotated[Corner, AfterValidator(_inside_frame)]


def _line(points: tuple[Point, ...]) -> tuple[Point, ...]:
    if len(points) != 2:
        raise ValueError(f"a line has two points, not {len(points)}")
    if math.dist(*points) < SHORTEST_LINE:
        raise ValueError("the line has no length: its two points are the same")
    return points


def _turn(a: Point, b: Point, c: Point) -> float:
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _polygon(points: tuple[Point, ...]) -> tuple[Point, ...]:
    corners = tuple(point for index, point in enumerate(points) if point != points[index - 1])
    if not 3 <= len(corners) <= MAX_CORNERS:
        raise ValueError(f"an area has from 3 to {MAX_CORNERS} different corners, not {len(set(points))}")
    edges = list(zip(corners, corners[1:] + corners[:1]))
    for index, (a, b) in enumerate(edges):
        for c, d in edges[:index]:
            if _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0:
                raise ValueError("the outline crosses itself; list the corners in order around the area")
    if abs(sum(_turn(corners[0], a, b) for a, b in edges)) < SHORTEST_LINE**2:
        raise ValueError("the corners lie on one line and enclose nothing")
    return corners


Line = Annotated[tuple[Point, ...], AfterValidator(_line)]
Polygon = Annotated[tuple[Point, ...], AfterValidator(_polygon)]


def seen_rectangle(corners: tuple[Corner, ...]) -> tuple[Corner, ...]:
    """From any camera, a rectangle has four corners that all turn the same way."""
    if len(corners) != 4:
        raise ValueError(f"a rectangle has four corners, not {len(corners)}")
    turns = [_turn(corners[index - 2], corners[index - 1], corner) for index, corner in enumerate(corners)]
    if min(map(abs, turns)) < SHORTEST_LINE**2:
        raise ValueError("three corners lie on one line; mark a rectangle on the road")
    if (clockwise := sum(turn > 0 for turn in turns)) == 2:
        raise ValueError("the outline crosses itself; list the corners in order around the rectangle")
    if clockwise % 2:
        raise ValueError("one corner points inward, as no rectangle's does from any camera")
    return corners


def _without_metres(typed: Any) -> Any:
    return re.sub(r"(?i)\s*m(et(re|er)s?)?\s*$", "", typed) if isinstance(typed, str) else typed


Metres = Annotated[float, Field(ge=0.5, le=2000), BeforeValidator(_without_metres)]


class Ground(Settings):
    """A rectangle on the road. Its first side is the width, and its second the length."""

    corners: Annotated[tuple[Corner, ...], AfterValidator(seen_rectangle)]
    width_m: Metres
    length_m: Metres
