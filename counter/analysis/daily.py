"""What counting stations publish: daily totals, average daily traffic, and profiles by hour and by weekday.

Averages rest on complete intervals alone. An hour or a day with a partial one is left out, and never scaled up.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import date
from typing import Self

import numpy as np

from counter.analysis.intervals import Intervals
from counter.analysis.study import Flow, Study
from counter.analysis.volumes import traffic
from counter.core.boxes import Array
from counter.core.clock import DAY_S
from counter.store.tallies import HOUR_S

WEEK = range(7)  # from Monday
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
AVERAGES = {"All days": WEEK, "Mon to Fri": WEEK[:5], "Weekend": WEEK[5:]}


class Daily:
    """`volumes` counts `figure` on each of `dates`, whether or not the day is `complete`."""

    def __init__(self, study: Study) -> None:
        self._study, self.figure = study, traffic(study)
        self.days, hours = (study.timeline.intervals(step_s) for step_s in (DAY_S, HOUR_S))
        self.dates = [moment.date() for moment in self.days.moments[:-1] if moment]
        self.volumes = self.counts(self.figure.flows, self.figure.classes)
        whole = study.intervals.complete & _as_at_the_end(study, self.figure.flows)
        self.complete, complete_hours = (_all_within(study.intervals, whole, longer) for longer in (self.days, hours))
        self.complete_days = int(self.complete.sum())
        self._weekdays = np.array([day.weekday() for day in self.dates])
        slots = np.array([24 * moment.weekday() + moment.hour for moment in hours.moments[:-1] if moment])
        hourly = study.counts(self.figure.flows, self.figure.classes, hours, moving=True)
        self._sums, self._hours = (
            np.bincount(slots, weights * complete_hours, 7 * 24).reshape(7, 24) for weights in (hourly, 1)
        )

    @classmethod
    def of(cls, study: Study) -> Self | None:
        """None for a count with no dates, or of less than a day, which has 23 hours when the clocks go forward."""
        return cls(study) if study.info.start and study.timeline.length_s >= DAY_S - HOUR_S else None

    @property
    def left_out(self) -> list[date]:
        return [day for day, complete in zip(self.dates, self.complete.tolist()) if not complete]

    def counts(self, flows: Iterable[Flow], classes: Collection[str] | None) -> Array:
        return self._study.counts(flows, classes, self.days, moving=True)

    def average(self, weekdays: Iterable[int] = WEEK, volumes: Array | None = None) -> float | None:
        """Average daily traffic on these days of the week; of the `counts` of something else, if those are given."""
        return self.mean(np.isin(self._weekdays, list(weekdays)), volumes)

    def mean(self, chosen: Array, volumes: Array | None = None) -> float | None:
        """Over the complete ones among the chosen days; None if there are none."""
        kept = (self.volumes if volumes is None else volumes)[chosen & self.complete]
        return float(kept.mean()) if len(kept) else None

    def months(self) -> dict[date, Array]:
        """Each month's first day, and which days are in it."""
        firsts = np.array([day.replace(day=1) for day in self.dates])
        return {first: firsts == first for first in dict.fromkeys(firsts)}

    def by_weekday(self) -> list[float | None]:
        return [self.average([weekday]) for weekday in WEEK]

    def by_hour(self, weekdays: Iterable[int] = WEEK) -> list[float | None]:
        """The mean of each hour of the day, over the complete hours of these days of the week."""
        rows = list(weekdays)
        sums, hours = self._sums[rows].sum(axis=0).tolist(), self._hours[rows].sum(axis=0).tolist()
        return [total / count if count else None for total, count in zip(sums, hours)]


def last(count: int, intervals: Intervals) -> Intervals:
    return replace(intervals, edges_s=intervals.edges_s[-count - 1 :], coverage=intervals.coverage[-count:])


def last_week(intervals: Intervals) -> Intervals:
    """For what would otherwise cost more the longer a camera has been counting."""
    return last(round(7 * DAY_S / intervals.step_s), intervals)


def _as_at_the_end(study: Study, flows: Iterable[Flow]) -> Array:
    """The intervals that count the same flows as the last does. Days with other lines are no days of this site."""
    shares = np.array([study.coverage([flow]) for flow in flows])
    counted, end = shares >= study.intervals.coverage, np.flatnonzero(shares.any(axis=0)).max(initial=0)
    return (counted == counted[:, [end]]).all(axis=0)


def _all_within(short: Intervals, complete: Array, long: Intervals) -> Array:
    """Which long intervals are made of complete short ones from end to end."""
    rows = np.searchsorted(long.edges_s[1:-1], short.edges_s[:-1] + short.step_s / 2)
    return np.bincount(rows, complete * short.step_s, len(long)) > np.diff(long.edges_s) - 1
