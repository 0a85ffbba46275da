"""Count stored tracks, as if they were being tracked now."""

from collections.abc import Iterable, Iterator

import numpy as np

from counter.config import Site
from counter.core.boxes import POINT, Array, Size
from counter.counting.crossings import Crossings, Event, Rotations


def recounted_events(
    site: Site, size: Size, batches: Iterable[tuple[Array, list[int]]], rotations: Rotations = ()
) -> Iterator[Event]:
    """The line and zone events that a fresh run under `site` would store, given `StoredRun.batches()`.

    They are not in time order, and nothing is written.
    """
    crossings = Crossings(site, size, rotations=rotations)
    unended: set[int] = set()
    for points, ended in batches:
        yield from crossings.update(points, ended)
        unended.update(np.unique(points["track"]).tolist())
        unended.difference_update(ended)
    yield from crossings.update(np.empty(0, POINT), remaining=sorted(unended))
