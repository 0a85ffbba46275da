"""When a run saw traffic move and could not track it, and why."""

from typing import NamedTuple

import numpy as np

from counter.analysis.intervals import Intervals
from counter.core.boxes import Array
from counter.pipeline.sight import PERIOD_S, Sight

BLIND = 0.28  # the share of movement left unexplained from which most test clips miss a quarter of their crossings
LEAST_MOVEMENT = 15  # point-seconds in an interval, about what one car gives; less may be a bird
DARK, FLAT = 70, 22  # grey levels: the mean, and the standard deviation


class Blindness(NamedTuple):
    """For each interval."""

    unexplained: Array  # the share of its movement, or NaN where too little moved
    causes: list[str]  # empty where the run saw well enough


def blindness(sights: list[Sight], intervals: Intervals) -> Blindness:
    from_s, *columns = np.reshape(sights, (-1, len(Sight._fields))).T
    rows = np.searchsorted(intervals.edges_s[1:-1], from_s + PERIOD_S / 2, "right")
    movement, *sums = (np.bincount(rows, column, len(intervals.edges_s) - 1) for column in columns)
    unexplained, brightness, contrast = np.array(sums) / np.where(movement >= LEAST_MOVEMENT, movement, np.nan)
    causes = np.select([~(unexplained >= BLIND), brightness < DARK, contrast < FLAT], ["", "dark", "haze"], "unknown")
    return Blindness(unexplained.clip(0, 1), causes.tolist())
