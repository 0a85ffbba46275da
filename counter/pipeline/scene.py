"""What happens at each look: NMS, track, count. There is no I/O here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from counter.config import Site
from counter.core.boxes import Detections, Size
from counter.core.incidents import Incident
from counter.core.pose import STEADY
from counter.counting.crossings import Crossings, Event, Progress
from counter.counting.tally import Tally
from counter.detect.filter import BoxFilter, group_ids
from counter.pipeline.health.camera_health import CameraHealth
from counter.pipeline.health.coverage import Span
from counter.pipeline.health.visibility import Visibility
from counter.pipeline.join import Join
from counter.pipeline.look import Look
from counter.pipeline.sampling.changes import held_whole
from counter.pipeline.sampling.scheduler import Scheduler
from counter.pipeline.sampling.step import SamplerState
from counter.track.flow import patches
from counter.track.tracked import Tracked
from counter.track.tracker import Tracker


@dataclass(frozen=True)
class Update:
    """What a look adds to the record."""

    tracked: Tracked
    events: list[Event]
    spans: list[Span]
    visibility: Visibility | None = None
    incidents: Sequence[Incident] = ()


@dataclass
class SceneState:
    """All that a run carries from one look to the next. A checkpoint is this."""

    scheduler: Scheduler
    tracker: Tracker
    time_s: float = -1.0  # of the latest look
    looks_by_size: dict[int, int] = field(default_factory=dict)
    crossings: dict[int, Progress] = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)
    camera: CameraHealth = field(default_factory=CameraHealth)
    visibility: Visibility = field(default_factory=Visibility)
    rotations: list[tuple[float, int]] = field(default_factory=list)  # see `Rotations`
    sampler: SamplerState | None = None  # for a file: a camera's pictures are stale by the time that it is restarted
    join: Join | None = None  # for a recording in pieces

    @property
    def numbering(self) -> Tracker | Join:
        """Whichever gives the run's road users their ids."""
        return self.join or self.tracker


class Scene:
    """One camera's view, and the road users in it."""

    def __init__(self, site: Site, names: Sequence[str], size: Size, state: SceneState | None = None) -> None:
        self.state = state or SceneState(
            Scheduler.start(size, site.detections_per_second, site.input_size, site.rotate),
            Tracker(tuple(names), group_ids(names, site), size),
        )
        self.state.tracker.class_roles = tuple(map(site.role_of, names))
        self.scheduler, self.tracker, self.tally = self.state.scheduler, self.state.tracker, self.state.tally
        self.boxes = np.empty((0, 4))  # to blur: those of the latest look, weak ones included
        self.pose = STEADY  # at that look
        self.blur = site.blur
        self._crossings = Crossings(site, size, self.state.crossings, self.state.rotations)

    @property
    def time_s(self) -> float:
        return self.state.time_s

    @property
    def rotations(self) -> list[tuple[float, int]]:
        return self.state.rotations

    def advance(self, look: Look, box_filter: BoxFilter) -> Update:
        look = self.state.camera.registered(look, self.tracker.size)
        self.tracker.hold(self.state.camera.registration.unmatched_s, self.state.camera.registration.lost)
        found = self.found_at(look, box_filter)
        tracked = self.tracker.update(look.time_s, self.state.camera.on_site(found), look.flow, box_filter, look.gap_s)
        state, orientation = self.state, self.scheduler.orientation
        if not orientation.fixed and look.flow.rotation != (state.rotations[-1][1] if state.rotations else 0):
            state.rotations.append((look.time_s, look.flow.rotation))
        events = self._count(tracked)
        state.time_s, self.boxes, self.pose = look.time_s, found.xyxy, look.flow.pose
        if self.blur and look.carried:  # the network has yet to see a newcomer
            self.boxes = np.vstack([self.boxes, patches(look.flow.mask, 1)[0] / look.flow.scale])
        state.looks_by_size[look.input_size] = state.looks_by_size.get(look.input_size, 0) + 1
        self.scheduler.observe(look, found, box_filter.confident(found), self.tracker)
        spans, incidents = state.camera.observe(look, self.tracker)
        movement = int(look.flow.coherent.sum()) * self.tracker.step_s
        state.visibility = state.visibility.after(look.time_s, movement, tracked.unexplained, look.thumbnail)
        return Update(tracked, events, spans, state.visibility, incidents)

    def found_at(self, look: Look, box_filter: BoxFilter) -> Detections:
        found = box_filter.select(look.candidates)  # NMS
        if not look.carried:
            return found
        found = self.tracker.carry(look.time_s, found, look.flow)
        for crop in look.crops:
            found = found[~held_whole(found.xyxy, crop, self.tracker.size)]
        return box_filter.select(found + look.fresh) if look.crops else found

    def finish(self, end_s: float) -> Update:
        tracked = self.tracker.finish()
        visibility = self.state.visibility._replace(unexplained=self.state.visibility.unexplained + tracked.unexplained)
        return Update(tracked, self._count(tracked), self.state.camera.coverage.close(end_s), visibility)

    def occupancy(self) -> Counter[str]:
        return Counter(zone for _, zone in self.occupants())

    def occupants(self) -> list[tuple[int, str]]:
        """Each road user that is in a zone now, with that zone."""
        present = (self._counted_as(track.id) for track in self.tracker.tracks if track.parked or track.missing_s < 1)
        return [(track, zone) for track in present for zone in self._crossings.zones_holding(track)]

    def _counted_as(self, track: int) -> int:
        return track

    def _count(self, tracked: Tracked) -> list[Event]:
        events = self._crossings.update(tracked.points, tracked.ended, tracked.remaining)
        self.tally.update(tracked.users, events, [*tracked.ended, *tracked.remaining])
        return events
