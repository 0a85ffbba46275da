"""How closely vehicles follow each other over a line."""

from collections.abc import Sequence

import numpy as np

from counter.core.boxes import Array

LONGEST_HEADWAY_S = 300.0  # a longer wait is no headway, so a crossing bears on no record that is further off


def headways(times_s: Sequence[float] | Array) -> Array:
    """The seconds by which each vehicle followed the last, or NaN.

    `times_s` are the sorted crossings of one line in one direction, by vehicles of all classes.
    """
    waits_s = np.diff(times_s, prepend=np.nan).round(3)
    return np.where(waits_s <= LONGEST_HEADWAY_S, waits_s, np.nan)
