"""The compass points of a junction's legs. A place in the picture is x + yj, so angles run clockwise.

A camera may face any way, but from above the ground north, east, south and west always follow each other clockwise.
"""

import cmath
from collections.abc import Mapping, Sequence
from itertools import combinations, product
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from counter.config.shapes import Line

BEARINGS = {"N": -1j, "E": 1, "S": 1j, "W": -1}  # where up is north
MIDDLES = (0.25, 0.5, 0.75)  # where along its line the middle of a leg may be, as perspective shifts it


def _letter(text: Any) -> str:
    typed = str(text).strip().upper()
    return typed[0] if typed in ("NORTH", "EAST", "SOUTH", "WEST") else typed


CompassPoint = Annotated[Literal["N", "E", "S", "W"], BeforeValidator(_letter)]


def proposed_points(
    lines: Mapping[str, Line], size: tuple[int, int], chosen: Mapping[str, str] | None = None
) -> dict[str, str]:
    """A compass point for each of up to four legs, in a possible order.

    As many of the `chosen` points are kept as can be, the first before the rest, and the other legs turn with them.
    With none, up is taken as north.
    """
    places = {name: _along(ends, 0.5, size) for name, ends in lines.items()}
    centre = sum(places.values()) / len(places) if len(places) > 1 else complex(*size) / 2
    bearings = {name: cmath.rect(1, cmath.phase(place - centre)) for name, place in places.items()}
    names = sorted(bearings, key=lambda name: cmath.phase(bearings[name]))
    wanted = [(names.index(name), point) for name, point in (chosen or {}).items() if name in lines]
    points = fitting_points([bearings[name] for name in names], wanted)
    return {name: points[names.index(name)] for name in lines}


def fitting_points(bearings: Sequence[complex], wanted: Sequence[tuple[int, str]] = ()) -> tuple[str, ...]:
    """The points that fit these bearings best. Both are in clockwise order; `wanted` pairs an index with a point."""

    def merit(points: tuple[str, ...]) -> tuple[list[bool], float]:
        north = complex(sum(bearing / BEARINGS[point] for point, bearing in zip(points, bearings)))
        return [points[index] == point for index, point in wanted], abs(north) if wanted else north.real

    return max(_possible_orders(len(bearings)), key=merit)


def check_order(legs: Mapping[str, str], lines: Mapping[str, Line]) -> None:
    """Refuse compass points that cannot be so on the ground. Lines that leave the order in doubt are let through."""
    possible = _possible_orders(len(legs))
    for shares in product(MIDDLES, repeat=len(legs)):
        places = {point: _along(lines[name], share) for (name, point), share in zip(legs.items(), shares)}
        centre = sum(places.values()) / max(len(places), 1)
        if tuple(sorted(places, key=lambda point: cmath.phase(places[point] - centre))) in possible:
            return
    proposed = proposed_points({name: lines[name] for name in legs}, (1, 1), legs)
    raise ValueError(
        "legs: these compass points are impossible on the ground, where N, E, S and W follow each other clockwise; "
        f"try {', '.join(f'{name}: {point}' for name, point in proposed.items())}"
    )


def _possible_orders(legs: int) -> list[tuple[str, ...]]:
    return [points[turn:] + points[:turn] for points in combinations(BEARINGS, legs) for turn in range(4)]


def _along(line: Line, share: float, size: tuple[int, int] = (1, 1)) -> complex:
    start, end = (complex(x * size[0], y * size[1]) for x, y in line)
    return start + share * (end - start)
