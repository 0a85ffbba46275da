"""Choose how often to look, and whether to enhance the picture, from what the footage shows.

A schedule also carries the choices of `input_size` and `orientation`. It takes effect some looks after the one that it
rests on. So looks can wait for any number of cores, while the schedules and the counts stay the same on every machine.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from counter.core.boxes import Array, Detections, Size, grown, holds, intersections
from counter.pipeline.look import Look
from counter.pipeline.sampling.carry_gate import CarryGate, doubtful_areas, staying, ways_ahead
from counter.pipeline.sampling.input_size import (
    FEWEST_BOXES,
    PROBE_BACKOFF,
    PROBE_EVERY_S,
    RAREST_PROBE_S,
    SizesNeeded,
    sizes_on_offer,
)
from counter.pipeline.sampling.orientation import Orientation
from counter.track.flow import Flow
from counter.track.track import Track
from counter.track.tracker import NEAR, Tracker

LAG = 6  # a schedule takes effect this many looks after it is made
RATES = (5.0, 8.0, 15.0, 30.0)  # looks a second
CALM_RATE = 4.0  # this will do for slow vehicles, if the network sees them plainly
CALM_STEP = 0.6  # box lengths that a fast road user may move between looks at the calm rate
WALKER_SHARE = 0.25  # with more of what moves on foot, the lowest rate is too low: people weave and hide each other
LONGEST_STEP = 0.8  # box lengths that a fast road user may move between looks
LONGEST_BOX = 0.2  # no box counts as longer than this share of the frame
STEADY_SCORE = 0.2  # the box of a fainter track jumps about
FAST_SHARE = 0.05  # of the looks with movement; fewer wild steps are wrong matches, not traffic
UNSURE_SCORE = 0.35  # below this `coherent_score`, the network needs help
PLAIN_SCORE = 0.5  # from this `coherent_score`, the network sees plainly
UNEXPLAINED_SHARE = 0.5  # with more of the coherent points in no track, the tracker needs more looks
SPEEDS_KEPT = 300  # for the rate, one from each look with movement
LOOK_WEIGHT = 0.08  # the weight of one look in a running mean
FULL_POINTS = 12  # a look with fewer coherent points weighs less
FEWEST_SPEEDS = 10  # fewer are too few to judge by


class Schedule(NamedTuple):
    """How to look, for the time being."""

    rate: float  # looks a second
    size: int  # the input's longer side
    probe_every_s: float
    enhance: bool  # whether most looks are enhanced
    compare: bool  # whether the rest are of the other kind, to see which the network does better with
    alert: bool  # decode every frame, as any of them may be wanted
    boxes: Array  # of road users, which a crop should not cut
    apart: bool = False  # each change may have a crop of its own, which would break the tracks of people and the faint
    rotation: int = 0
    try_rotations: bool = False
    carry: bool = False  # flow may stand in for the network at every other look
    doubtful: Array = np.empty((0, 4))  # boxes in which it may not
    ways: Array = np.empty((0, 4))  # boxes in which a change is traffic, even where it makes the background restless


@dataclass
class RunningMean:
    """A plain mean at first, and then one that forgets."""

    value: float = 0.0
    count: float = 0

    def add(self, value: float, weight: float) -> None:
        self.count += weight
        self.value += (value - self.value) * weight * max(LOOK_WEIGHT, 1 / self.count)


@dataclass
class Scheduler:
    """Shown each look, it makes the schedules for those to come."""

    longest: int  # side of the frame
    sizes: tuple[int, ...]  # of input to choose from
    fixed_rate: float | None
    schedules: list[tuple[float, Schedule]]  # each with the time from which it holds
    sizes_needed: SizesNeeded = field(default_factory=SizesNeeded)
    speeds: list[float] = field(default_factory=list)  # of the fastest road user, in box lengths a second
    walkers: list[float] = field(default_factory=list)  # their share of those that move
    # The network's scores for the coherent points, in plain pictures and in enhanced ones.
    scores: tuple[RunningMean, RunningMean] = field(default_factory=lambda: (RunningMean(0.5, 1), RunningMean()))
    unexplained: RunningMean = field(default_factory=RunningMean)  # the share of those points in no track
    orientation: Orientation = field(default_factory=Orientation)
    carry_gate: CarryGate = field(default_factory=CarryGate)

    @classmethod
    def start(cls, frame_size: Size, rate: float | None, size: int | None, rotation: int | None = None) -> "Scheduler":
        """`rate`, `size` and `rotation` are the user's, where they have set them."""
        sizes = sizes_on_offer(frame_size, size)
        schedule = Schedule(
            rate or RATES[1], sizes[0], PROBE_EVERY_S, enhance=False, compare=False, alert=True, boxes=np.empty((0, 4))
        )
        orientation = Orientation(rotation or 0, fixed=rotation is not None)
        schedules = [(-1.0, schedule._replace(rotation=orientation.rotation))]
        return cls(max(frame_size), sizes, rate, schedules, orientation=orientation)

    def is_decided(self, time_s: float) -> bool:
        """Whether no look that still waits for the network can change the schedule for this moment."""
        return time_s < self.schedules[-1][0]

    def schedule(self, time_s: float) -> Schedule:
        return next(
            (schedule for from_s, schedule in reversed(self.schedules) if from_s <= time_s), self.schedules[0][1]
        )

    def spare(self, earlier_s: float, time_s: float) -> bool:
        """Whether a frame at `earlier_s` makes the B-frame at `time_s` needless. False until that is decided.

        The decoder's thread asks this while `observe` runs, which never changes what is decided.
        """
        if not self.is_decided(time_s):
            return False
        schedule = self.schedule(time_s)
        steady = self.schedule(earlier_s).rate == schedule.rate
        return steady and not schedule.alert and not is_due(schedule.rate, earlier_s, time_s)

    def observe(self, look: Look, found: Detections, strong: Array, tracker: Tracker) -> None:
        """`found` are the boxes that NMS kept, and `strong` says which of them reach `conf`."""
        time_s = look.time_s
        latest_s, schedule = self.schedules[-1]
        if look.probe:
            self.sizes_needed.note(found, strong, tracker.roles, self.longest)
            schedule = self._after_probe(schedule)
        followed = [track for track in tracker.tracks if _is_followed(track)]
        moving = [track for track in followed if not track.parked and track.recent_score >= STEADY_SCORE]
        self._note_speeds(moving)
        self._note_coherent_points(look, found, followed)
        self.carry_gate.note(tracker)
        if look.rotation_scores:
            self.orientation.observe(time_s, look.rotation_scores)

        plain, enhanced = self.scores
        compare = plain.value < UNSURE_SCORE
        lost = compare or (self.unexplained.count >= 3 and self.unexplained.value > UNEXPLAINED_SHARE)
        carry = self.carry_gate.is_open and bool(moving) and not (lost or self.fixed_rate or self._is_among_people())
        lag_s = LAG / self.schedule(time_s).rate
        schedule = schedule._replace(
            rate=self.fixed_rate or max(self._rate_for_speeds(), RATES[2] if lost else 0),
            enhance=compare and (enhanced.count < 2 or enhanced.value > plain.value),
            compare=compare,
            alert=lost or not moving,
            boxes=staying(found.xyxy[strong], tracker) if carry else found.xyxy[strong],
            rotation=self.orientation.rotation,
            try_rotations=self.orientation.wants_trials(time_s, plain.value),
            carry=carry,
            doubtful=doubtful_areas(tracker, lag_s) if carry else np.empty((0, 4)),
            ways=ways_ahead(tracker, lag_s) if carry else np.empty((0, 4)),
            apart=plain.value >= PLAIN_SCORE and not lost and bool(moving) and not any(one.walks for one in followed),
        )
        schedules = [*self.schedules, (max(latest_s, time_s + lag_s), schedule)]
        past = sum(from_s < time_s - 1 for from_s, _ in schedules[1:])
        self.schedules = schedules[past:]  # a new list, as `spare` may be going through the old one

    def _after_probe(self, schedule: Schedule) -> Schedule:
        """With the input size that the probes call for. They grow rarer while they show nothing new."""
        size = self.sizes_needed.choice(self.sizes)
        sure = size == schedule.size and len(self.sizes_needed.everyone) >= FEWEST_BOXES and not schedule.compare
        wait_s = min(PROBE_BACKOFF * schedule.probe_every_s, RAREST_PROBE_S) if sure else PROBE_EVERY_S
        return schedule._replace(size=size, probe_every_s=wait_s)

    def _note_speeds(self, moving: list[Track]) -> None:
        if moving:
            self.speeds = [*self.speeds, max(map(self._speed, moving))][-SPEEDS_KEPT:]
            self.walkers = [*self.walkers, sum(track.walks for track in moving) / len(moving)][-SPEEDS_KEPT:]

    def _note_coherent_points(self, look: Look, found: Detections, followed: list[Track]) -> None:
        """How well the network scores what moves, and how much of that is in no track."""
        flow = look.flow
        tracked = flow.pose.boxes(np.reshape([track.xyxy for track in followed], (-1, 4)))
        if len(flow.unfollowed) and not intersections(flow.unfollowed, tracked).any(axis=1).all():
            self.unexplained.add(1, 1)
        if len(points := flow.points[flow.coherent]):
            weight = min(1, len(points) / FULL_POINTS)
            plain, enhanced = self.scores
            scores = enhanced if look.enhanced else plain
            if not look.carried:
                scores.add(coherent_score(found, flow), weight)
            self.unexplained.add(1 - float(holds(grown(tracked, NEAR), points).any(axis=0).mean()), weight)

    def _speed(self, track: Track) -> float:
        """In box lengths a second. One that is soon out of the frame needs as many looks as a smaller one."""
        width, height = (min(side, LONGEST_BOX * self.longest) for side in (track.width, track.height))
        return max(abs(track.velocity.real) / width, abs(track.velocity.imag) / height)

    def _is_among_people(self) -> bool:
        return sum(self.walkers) > WALKER_SHARE * len(self.walkers)

    def _rate_for_speeds(self) -> float:
        if len(self.speeds) < FEWEST_SPEEDS:
            return RATES[1]
        fast = sorted(self.speeds)[-1 - max(2, int(FAST_SHARE * len(self.speeds)))]
        rates = RATES[1:] if self._is_among_people() else RATES
        if rates == RATES and fast / CALM_RATE <= CALM_STEP and self.scores[0].value >= PLAIN_SCORE:
            return CALM_RATE
        return next((rate for rate in rates if fast / rate <= LONGEST_STEP), RATES[-1])


def coherent_score(found: Detections, flow: Flow) -> float:
    """The mean, over the coherent points, of the best score of a box around each."""
    # A box around half of the scene holds every point, and little of it is foreground.
    fitting = flow.foreground(found.xyxy) > 0.08
    scores = holds(grown(found.xyxy[fitting], NEAR), flow.points[flow.coherent]) * found.score[fitting, None]
    return float(scores.max(axis=0, initial=0).mean())


def is_due(rate: float, last_s: float, time_s: float) -> bool:
    """Looks fall on a fixed grid, so a run that starts part-way takes the same frames."""
    return int(time_s) != math.floor(last_s) or int(time_s % 1 * rate + 1e-3) != int(last_s % 1 * rate + 1e-3)


def _is_followed(track: Track) -> bool:
    """Until a track is confirmed, only the boxes that the network called road users count."""
    hits = track.hits if track.id else track.hits - track.guessed
    return hits > 2 and not track.missing_s
