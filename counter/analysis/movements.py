"""A run's movements. They are not stored: they follow from the crossings and the tracks."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from counter.core.boxes import POINT
from counter.counting.crossings import Event
from counter.counting.movements import Movements
from counter.counting.paths import whole_tracks
from counter.store.corrections import StoredEvent
from counter.store.reader import StoredRun


class RunMovements(NamedTuple):
    """Every turn and crosswalk crossing of a run."""

    events: list[StoredEvent]
    found_by: Counter[str]  # vehicles, by how their movement was found: whole, joined, matched or unassigned


def movements_of(run: StoredRun) -> RunMovements:
    """Reads every stored point if the site has legs, so keep the answer where it is needed twice."""
    site = run.info.site
    if not site.legs:
        return RunMovements([], Counter())
    movements = Movements(site, run.info.size)
    classes = {user.id: user.name for user in run.road_users()}
    unread = (event for event in run.events() if event.kind == "line" and event.name in site.legs)
    waiting: dict[int, list[Event]] = {}  # the crossings of tracks that have not come up yet
    read_s = -1.0

    def read_past(time_s: float) -> None:
        nonlocal read_s
        while read_s <= time_s and (event := next(unread, None)):
            read_s, classes[event.track] = event.time_s, event.class_name
            waiting.setdefault(event.track, []).append(Event._make(event[:2] + event[3:7]))

    for track, points in whole_tracks(run.batches()):
        read_past(points["time_s"][-1] + 1)
        if track in classes:
            movements.add(track, classes[track], waiting.pop(track, []), points)
    read_past(math.inf)
    for track, crossings in waiting.items():  # added by a user, with no track behind them
        movements.add(track, classes[track], crossings, np.empty(0, POINT))
    events = [StoredEvent._make((*event[:2], name, *event[2:], None)) for event, name in movements.finish()]
    return RunMovements(events, movements.found_by)
