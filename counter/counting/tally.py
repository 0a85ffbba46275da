"""The running counts that the overlay shows. The stored events are the record; this keeps only sums."""

from collections import Counter
from collections.abc import Iterable

from counter.counting.crossings import Event
from counter.track.tracker import RoadUser


class Tally:
    def __init__(self) -> None:
        self.totals: Counter[str] = Counter()
        self.crossings: Counter[tuple[str, str, str]] = Counter()  # by line or zone, direction and class
        self._open: dict[int, tuple[str, Counter[tuple[str, str]]]] = {}  # tracks whose class may yet change

    def update(self, users: Iterable[RoadUser], events: Iterable[Event], ended: Iterable[int]) -> None:
        for user in users:
            name, crossed = self._open.get(user.id, ("", Counter()))
            if name != user.name:
                for changed, sign in ((name, -1), (user.name, 1))[not name :]:
                    self.totals[changed] += sign
                    for (border, direction), count in crossed.items():
                        self.crossings[border, direction, changed] += sign * count
                self._open[user.id] = user.name, crossed
        for event in events:
            name, crossed = self._open[event.track]
            crossed[event.name, event.direction] += 1
            self.crossings[event.name, event.direction, name] += 1
        for track in ended:
            del self._open[track]
