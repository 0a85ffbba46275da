"""A junction's legs, and the trade's names for the ways through it."""

from typing import NamedTuple

import numpy as np

from counter.config import Site
from counter.core.boxes import Size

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
    """One leg's line, as x + yj in pixels. Which of its sides is the junction follows from where the other legs are."""

    def __init__(self, name: str, site: Site, size: Size) -> None:
        self.name, self.point = name, site.legs[name]
        ends = {leg: np.multiply(site.lines[leg], size) @ np.array([1, 1j]) for leg in site.legs}
        self.middle, self.along = complex(ends[name].mean()), complex(ends[name][1] - ends[name][0])
        to_centre = (np.mean(list(ends.values())) - self.middle) / self.along  # positive imaginary on the `in` side
        self.inward = "in" if to_centre.imag > -1e-6 else "out"
