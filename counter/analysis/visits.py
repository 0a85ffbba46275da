"""A zone's occupancy and dwell times, from its entries and exits."""

from array import array

import numpy as np

from counter.analysis.intervals import Intervals, Timeline
from counter.core.boxes import Array


class Visits:
    """The stays of road users in one zone. Give it the zone's events in time order."""

    def __init__(self) -> None:
        self.dwells_s: dict[str, array[float]] = {}  # of the stays that ended, by class
        self.inside: dict[int, float] = {}  # since when
        self._times_s, self._levels = array("d", [0]), array("q", [0])

    def add(self, time_s: float, track: int, name: str, direction: str) -> None:
        if direction == "in":
            self.inside.setdefault(track, time_s)
        elif track in self.inside:
            self.dwells_s.setdefault(name, array("d")).append(time_s - self.inside.pop(track))
        if self._times_s[-1] < time_s:  # one leaving as another arrives makes no peak
            self._times_s.append(time_s)
            self._levels.append(0)
        self._levels[-1] = len(self.inside)

    @property
    def peak(self) -> tuple[int, float]:
        """The most that were inside at once, and when that first was."""
        row = int(np.argmax(self._levels))
        return self._levels[row], self._times_s[row]

    def mean(self, timeline: Timeline) -> float:
        """Over the observed time; in a picture, those inside."""
        observed_s = timeline.observed_s(timeline.length_s)
        return float(
            self._stayed_s(timeline, np.array([timeline.length_s]))[0] / observed_s if observed_s else self.peak[0]
        )

    def occupancy(self, timeline: Timeline, intervals: Intervals) -> tuple[Array, Array]:
        """The mean and the peak in each interval; NaN where nothing was observed."""
        times_s, levels, edges_s = np.array(self._times_s), np.array(self._levels), intervals.edges_s
        observed_s = np.diff(timeline.observed_s(edges_s))
        observed_s[observed_s <= 0] = np.nan
        peaks = levels[(np.searchsorted(times_s, edges_s[:-1], "right") - 1).clip(0)]
        np.maximum.at(peaks, np.searchsorted(edges_s[1:-1], times_s, "right"), levels)
        return np.diff(self._stayed_s(timeline, edges_s)) / observed_s, np.where(np.isnan(observed_s), np.nan, peaks)

    def _stayed_s(self, timeline: Timeline, until_s: Array) -> Array:
        """The observed seconds that all road users together had spent inside by each of these times."""
        observed_s = timeline.observed_s(np.append(self._times_s, np.inf))
        return np.interp(
            timeline.observed_s(until_s), observed_s, np.append(0, (np.diff(observed_s) * self._levels).cumsum())
        )
