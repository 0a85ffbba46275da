"""All the events of a run, as events.csv lists them."""

import heapq
import math
from collections.abc import Iterator

from counter.analysis.movements import RunMovements, movements_of
from counter.store.corrections import StoredEvent
from counter.store.reader import StoredRun


def all_events(
    run: StoredRun, movements: RunMovements | None = None, from_s: float = 0.0, to_s: float = math.inf
) -> Iterator[StoredEvent]:
    """Line, zone and movement events in time order, corrected: the rows of events.csv."""
    turns = (event for event in (movements or movements_of(run)).events if from_s <= event.time_s < to_s)
    return heapq.merge(run.events(from_s, to_s), turns, key=lambda event: event.time_s)
