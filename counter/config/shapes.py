"""The lines and polygons of a site file, as validated types. Points are fractions of the upright frame."""

import math
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

MAX_CORNERS = 100  # the test for a crossed outline grows with their square
SHORTEST_LINE = 0.005  # of the frame: a few pixels, as from a click that was meant as a drag


def _pair(point: Any) -> Any:
    if not isinstance(point, list | tuple) or len(point) != 2:
        raise ValueError("a point is two numbers in square brackets, with decimal points, as in [0.1, 0.35]")
    return point


def _inside_frame(point: tuple[float, float]) -> tuple[float, float]:
    if max(point) >= 2:
        raise ValueError(
            f"[{point[0]:g}, {point[1]:g}] looks like pixels; give fractions from 0 to 1 "
            "(x over the frame's width, y over its height)"
        )
    if not all(0 <= value <= 1 for value in point):
        raise ValueError(f"[{point[0]:g}, {point[1]:g}] is outside the frame; give fractions from 0 to 1")
    return point


Point = Annotated[tuple[float, float], BeforeValidator(_pair), AfterValidator(_inside_frame)]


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
