"""Everything that a run carries from one look to the next: NMS, tracking and counting, with no I/O."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from counter.boxes import Size
from counter.config import Site
from counter.counting.coverage import Coverage, Span
from counter.counting.crossings import Crossings, Event
from counter.counting.tally import Tally
from counter.detect.rules import Rules, group_ids
from counter.looks import Look
from counter.track.pace import Pace
from counter.track.shake import Shake
from counter.track.tracker import Shown, Tracked, Tracker


@dataclass(frozen=True)
class Update:
    """What a look adds to the record."""

    tracked: Tracked
    events: list[Event]
    spans: list[Span]


class Scene:
    def __init__(self, site: Site, names: Sequence[str], size: Size) -> None:
        self.time_s = -1.0  # of the latest look
        self.looks_by_size: Counter[int] = Counter()
        self.boxes = np.empty((0, 4))  # that it kept, weak ones included
        self.pace = Pace(size, site.detections_per_second, site.input_size)
        self.tracker = Tracker(names, group_ids(names, site.groups), size)
        self.tally = Tally()
        self.coverage = Coverage()
        self._shake = Shake(size)
        self._crossings = Crossings(site, size)

    def advance(self, look: Look, rules: Rules) -> Update:
        self.time_s = look.time_s
        self.looks_by_size[look.input_size] += 1
        found = rules.select(look.candidates)
        self.boxes = found.xyxy
        self._shake.update(look.time_s, look.thumbnail)
        tracked = self.tracker.update(look.time_s, found, rules, look.gap_s, self._shake.offset)
        strong = found[found.score >= rules.conf[found.class_id]]
        self.pace.observe(look.time_s, strong.xyxy, self.tracker.roles.person[strong.class_id], self.tracker.tracks)
        spans = self.coverage.update(look.time_s, look.gap_s, look.thumbnail, look.keyframe, self.tracker.any_moving())
        return self._count(tracked, spans)

    def finish(self, end_s: float) -> Update:
        return self._count(self.tracker.finish(), self.coverage.close(end_s))

    def shown(self) -> dict[int, Shown]:
        """The road users in view, where they are in the picture."""
        return {key: user._replace(xyxy=user.xyxy + self._shake.offset) for key, user in self.tracker.shown().items()}

    def occupancy(self) -> Counter[str]:
        present = (track.id for track in self.tracker.tracks if track.parked or track.missing_s < 1)
        return Counter(zone for track in present for zone in self._crossings.zones_holding(track))

    def _count(self, tracked: Tracked, spans: list[Span]) -> Update:
        events = self._crossings.update(tracked.points, tracked.ended, tracked.remaining)
        self.tally.update(tracked.users, events, [*tracked.ended, *tracked.remaining])
        return Update(tracked, events, spans)
