"""The numbers of a run, from which every table and page is laid out."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date
from itertools import chain
from typing import NamedTuple

import numpy as np

from counter.analysis.blindness import blindness
from counter.analysis.intervals import QUARTER_S, Intervals, Peak, Timeline, peak_hours, span_of_days, why_no_peak
from counter.analysis.movements import movements_of
from counter.analysis.visits import Visits
from counter.config import PEOPLE
from counter.core.boxes import Array
from counter.counting.directions import direction_word
from counter.counting.junction import possible_movements
from counter.counting.movements import CROSSING, UNASSIGNED
from counter.store.reader import StoredRun

NOT_MOTORISED = (*PEOPLE, "bicycle")


class Flow(NamedTuple):
    """Something that is counted: one direction of a line or zone, or a movement."""

    kind: str
    name: str
    direction: str


FIRST_SEEN = Flow("total", "all", "seen")  # stands in where the site has no line and no zone


class Study:
    """Holds nothing of `run` open. Counts over any intervals are `intervals.count(study.times(flows, classes))`.

    flows      every Flow of the site, in the order of the tables
    intervals  the site's intervals, with their clock times and coverage
    volume     the flows that add up to the site's traffic; `volume_name` says what that is
    peaks      of `peak_classes` in `volume` (`peak_name` in words), for each morning and evening
    no_peak    why there is none, if so
    """

    def __init__(self, run: StoredRun, first_day: date | None = None, last_day: date | None = None) -> None:
        self.info = info = run.info
        self.site = site = info.site
        self.totals, self.gaps = run.totals(), run.gaps()
        self.from_s, self.to_s = span_of_days(info.clock, info.length_s, first_day, last_day)
        self.timeline = Timeline(info.clock, self.to_s, run.coverage(), self.from_s)
        self.parked = dict.fromkeys(self.totals, 0)
        self.intervals = self.timeline.intervals(site.interval_minutes * 60)
        self.blindness = blindness(run.sights(), self.intervals)
        self.movements = movements_of(run)
        self.found_by = self.movements.found_by
        self.visits = {name: Visits() for name in site.zones}
        self._times_s: dict[tuple[str, ...], array[float]] = defaultdict(lambda: array("d"))
        for event in chain(run.events(), self.movements.events):
            self._times_s[event.kind, event.name, event.direction, event.class_name].append(event.time_s)
            if event.kind == "zone":
                self.visits[event.name].add(event.time_s, event.track, event.class_name, event.direction)
        if not (site.lines or site.zones):
            for user in run.road_users():
                self._times_s[*FIRST_SEEN, user.name].append(user.first_s)
        self.classes = tuple(dict.fromkeys([*self.totals, *(key[3] for key in self._times_s)]))
        self.people = tuple(name for name in self.classes if name in PEOPLE)
        self.vehicles = tuple(name for name in self.classes if name not in PEOPLE)
        self.motor_vehicles = tuple(name for name in self.classes if name not in NOT_MOTORISED)

        self.lines = [Flow("line", name, way) for name in site.lines for way in ("in", "out")]
        self.zones = [Flow("zone", name, way) for name in site.zones for way in ("in", "out")]
        self.turns = {way: Flow("movement", way.code, way.turn) for way in possible_movements(site)}
        self.crosswalks = [Flow("movement", name, CROSSING) for name in site.legs if self.people]
        seen = {Flow(*key[:3]) for key in self._times_s if key[:2] == ("movement", UNASSIGNED)}
        self.unassigned = sorted(seen - set(self.crosswalks))
        self.flows = [*self.lines, *self.zones, *self.turns.values(), *self.crosswalks, *self.unassigned] or [
            FIRST_SEEN
        ]
        self.volume, self.volume_name = self._volume()

        motorised = self.total(self.volume, self.motor_vehicles) > 0
        self.peak_classes = self.motor_vehicles if motorised else self.classes
        self.peak_name = f"{self.volume_name} by motor vehicles" if motorised else self.volume_name
        quarters = self.timeline.intervals(QUARTER_S)
        self.peaks = peak_hours(quarters, quarters.count(self.times(self.volume, self.peak_classes)))
        self.no_peak = "" if self.peaks else why_no_peak(quarters)

    @property
    def is_picture(self) -> bool:
        return self.info.length_s == 0 and self.info.status == "finished" and not self.info.live

    @property
    def has_utdf(self) -> bool:
        return bool(self.turns and self.info.start and not self.is_picture)

    @property
    def highest_peaks(self) -> list[Peak]:
        """The busiest morning and the busiest evening of the whole count."""
        by_period = ([peak for peak in self.peaks if peak.period == name] for name in ("morning", "evening", "overall"))
        return [max(peaks, key=lambda peak: peak.volume) for peaks in by_period if peaks]

    @property
    def lines_as_read(self) -> list[Flow]:
        """`lines`, with the direction that reads as `in` first."""
        return [flow._replace(direction=self.word(flow)) for flow in self.lines]

    def word(self, flow: Flow) -> str:
        """What people read for its direction."""
        return direction_word(self.site, flow.name, flow.direction)

    def classes_of(self, flow: Flow) -> tuple[str, ...]:
        if flow.kind != "movement":
            return self.classes
        return self.people if flow.direction == CROSSING else self.vehicles

    def times(self, flows: Iterable[Flow], classes: Collection[str] | None = None) -> Array:
        """When these classes, or all, were counted in these flows; sorted."""
        keys = ((*flow, name) for flow in flows for name in (self.classes if classes is None else classes))
        return np.sort(np.concatenate([[], *(self._times_s.get(key, ()) for key in keys)]))

    def counts(
        self,
        flows: Iterable[Flow],
        classes: Collection[str] | None = None,
        intervals: Intervals | None = None,
        moving: bool = False,
    ) -> Array:
        """In each of the site's intervals, or of others from `timeline`. `moving` leaves out what is parked."""
        return (intervals or self.intervals).count(self.times(flows, classes))

    def total(
        self,
        flows: Iterable[Flow],
        classes: Collection[str] | None = None,
        during: Peak | None = None,
        moving: bool = False,
    ) -> int:
        times_s = self.times(flows, classes)
        return int(np.diff(np.searchsorted(times_s, (during.from_s, during.to_s)))[0]) if during else len(times_s)

    def by_class(self, *flows: Flow) -> dict[str, int]:
        classes = dict.fromkeys(name for flow in flows for name in self.classes_of(flow))
        return {name: sum(len(self._times_s.get((*flow, name), ())) for flow in flows) for name in classes}

    def _volume(self) -> tuple[list[Flow], str]:
        if self.turns:
            return [*self.turns.values(), *self.crosswalks], "movements"
        if self.lines:
            return self.lines, "line crossings"
        if self.zones:
            return self.zones[::2], "zone entries"
        return [FIRST_SEEN], "road users"
