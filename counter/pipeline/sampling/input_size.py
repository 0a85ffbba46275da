"""Choose the size of the network's input: the smallest at which few road users are tiny.

A probe is a look at the largest size. It shows what a smaller one would miss. `scheduler.py` asks for the probes.
"""

from dataclasses import dataclass, field

import numpy as np

from counter.core.boxes import Array, Detections, Size, areas, intersections
from counter.track.roles import Roles

USUAL_SIZE = 640  # pixels, at which YOLO was trained
CLOSER_SIZES = (800, 960, 1280)  # pixels, for scenes whose road users are small
TINY_PERSON = 24  # a walker or a rider is often missed if the root of its box's area is under this many input pixels
TINY_VEHICLE = 11  # a vehicle may be smaller, as most come nearer before they are counted
TINY_SHARE = 0.25  # of the boxes may be tiny, as some are always far off
FEWEST_BOXES = 10  # fewer are too few to judge by
BOXES_KEPT = 200  # by number and not by time, so that a quiet spell does not leave the next car unready
PROBE_EVERY_S = 4.0  # between probes, at first
PROBE_BACKOFF = 4  # times as long until the next, after one that shows nothing new
RAREST_PROBE_S = 32.0  # between probes, once they have long shown nothing new


@dataclass
class SizesNeeded:
    """For each box of the latest probes, the input size at which it is no longer tiny."""

    everyone: list[float] = field(default_factory=list)
    riders: list[float] = field(default_factory=list)  # judged apart too, as the cars that hide them outnumber them

    def note(self, found: Detections, strong: Array, roles: Roles, longest: int) -> None:
        """`strong` says which of a probe's boxes reach `conf`, and `longest` is the frame's longer side."""
        boxes, people = found[strong], found[roles.person[found.class_id]]
        scales = longest / np.sqrt(areas(boxes.xyxy))
        needed = np.where(roles.person[boxes.class_id], TINY_PERSON, TINY_VEHICLE) * scales
        ridden = roles.two_wheeler[boxes.class_id] & intersections(boxes.xyxy, people.xyxy).any(axis=1)
        self.everyone = (self.everyone + needed.tolist())[-BOXES_KEPT:]
        self.riders = (self.riders + (TINY_PERSON * scales[ridden]).tolist())[-BOXES_KEPT:]

    def choice(self, sizes: tuple[int, ...]) -> int:
        return max(_smallest_that_suits(sizes, self.everyone), _smallest_that_suits(sizes, self.riders))


def _smallest_that_suits(sizes: tuple[int, ...], needed: list[float]) -> int:
    allowed = TINY_SHARE * max(FEWEST_BOXES, len(needed))
    return next((side for side in sizes if sum(size > side for size in needed) <= allowed), sizes[-1])


def sizes_on_offer(frame_size: Size, asked: int | None) -> tuple[int, ...]:
    """The longer sides to choose from, the smallest first. No frame is enlarged."""
    sides = (asked,) if asked else (USUAL_SIZE, *CLOSER_SIZES)
    return tuple(sorted({min(side, max(frame_size)) for side in sides}))


def largest_size(frame_size: Size, asked: int | None) -> int:
    return sizes_on_offer(frame_size, asked)[-1]
