"""A junction's legs, and the trade's names for the ways through it."""

from typing import NamedTuple

import numpy as np

from counter.config import Site
from counter.core.boxes import Array, Size
from counter.counting.paths import places

CLOCKWISE = "NESW"
POINTS = {"N": "north", "E": "east", "S": "south", "W": "west"}
TURNS = ("U-turn", "left", "through", "right")  # by the number of legs clockwise from the entry to the exit


class Movement(NamedTuple):
    """A way through the junction, from one leg to another."""

    entry: str  # the compass point of a leg
    exit: str

    @property
    def heading(self) -> str:
        """What enters by the north leg is southbound."""
        return CLOCKWISE[CLOCKWISE.index(self.entry) - 2]

    @property
    def turn(self) -> str:
        return TURNS[CLOCKWISE.index(self.exit) - CLOCKWISE.index(self.entry)]

    @property
    def code(self) -> str:
        return f"{self.heading}B{self.turn[0].upper()}"


# In the order of a count sheet: NBL, NBT, NBR, NBU, SBL...
MOVEMENTS = [
    Movement(entry, CLOCKWISE[(CLOCKWISE.index(entry) + steps) % 4]) for entry in "SNWE" for steps in (1, 2, 3, 0)
]


def possible_movements(site: Site) -> list[Movement]:
    return [movement for movement in MOVEMENTS if set(movement) <= set(site.legs.values())]


class Leg:
    """One leg's line. Which of its sides is the junction follows from where the other legs are."""

    def __init__(self, name: str, site: Site, size: Size) -> None:
        self.name, self.point = name, site.legs[name]
        ends = {leg: np.multiply(site.lines[leg], size) @ np.array([1, 1j]) for leg in site.legs}
        self._start, self._along = ends[name][0], ends[name][1] - ends[name][0]
        self.middle, self.along = complex(ends[name].mean()), complex(self._along)
        to_centre = float(self._local(np.mean(list(ends.values()))).imag)
        self.inward = "in" if to_centre > -1e-6 else "out"
        self._reach = min(max(abs(to_centre) / 2, 0.15), 0.5)  # of a crosswalk from the line, in the line's lengths

    def walked_across(self, points: Array) -> int | None:
        """The row at which a track goes along the line from one kerb to the other, as on a crosswalk."""
        local = self._local(places(points["xyxy"]))
        near, along = abs(local.imag) <= self._reach, local.real
        past_middle = np.flatnonzero(near[1:] & (np.diff(along > 0.5)))
        if len(past_middle) and along[near].min() < 0.35 and along[near].max() > 0.65:
            return int(past_middle[0]) + 1
        return None

    def _local(self, place: Array) -> Array:
        """The real part runs from 0 to 1 along the line; the imaginary part is positive on its `in` side."""
        return (place - self._start) / self._along
