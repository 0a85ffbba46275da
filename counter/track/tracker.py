"""Follow road users from look to look.

A new track is held back for a moment. By then it has shown whether it is real, how it moves and what
it looks like, so it can be rejoined to a track that was lost, or given an id of its own. Its points
are then reported from its first sighting, so the wait costs no crossing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from counter.boxes import POINT, Array, Detections, Size
from counter.detect.rules import Rules
from counter.track import matching
from counter.track.overlap import pairs
from counter.track.sightings import Roles, Sightings, sightings
from counter.track.track import Track

TRIAL_S = 0.7  # how long a new track is held back
LONGEST_TRIAL_S = 10.0  # of points kept for a track that stays doubtful
CLEAR_HITS = 3
SURE = 0.5  # a track that scores less must also travel, which a poster or a bollard never does
TRAVEL = 1.0  # box sizes
TRAVEL_HITS = 9
STEADY_S = 3.0  # or, if it is no walker, be seen this long with hardly a miss, as a small parked car is
STEADY_SHARE = 0.9
FREE_SHARE = 0.3  # of its sightings, a road user is outside every other box in this many
YOUNG_COAST_S = 0.8
COAST_S = 1.0  # how long a track that is not seen can still be matched box by box
LOST_S = 5.0  # and how long it can be rejoined
PARKED_LOST_S = 120.0
MOST_BOXES = 500  # in one look


class RoadUser(NamedTuple):
    id: int
    name: str  # the class, voted over its life so far
    first_s: float
    last_s: float
    score: float  # mean confidence
    class_share: float  # of the vote
    rejoins: int


class Shown(NamedTuple):
    id: int  # 0 while on trial
    name: str
    xyxy: Array


@dataclass
class Tracked:
    """What one look adds to the record."""

    points: Array = field(default_factory=lambda: np.empty(0, POINT))
    users: list[RoadUser] = field(default_factory=list)  # those that the points belong to
    ended: list[int] = field(default_factory=list)
    remaining: list[int] = field(default_factory=list)  # still there when the footage ended


class Tracker:
    def __init__(self, names: Sequence[str], group: Array, size: Size) -> None:
        self.names, self.size = tuple(names), size
        self.roles = Roles(names, group)
        self.tracks: list[Track] = []
        self.last_id = 0
        self._last_key = 0
        self._time_s = 0.0
        self._step_s = 0.0

    def update(self, time_s: float, found: Detections, rules: Rules, gap_s: float, shake: Array) -> Tracked:
        """`gap_s` is the unobserved time just before this look, and `shake` the picture's offset."""
        self._step_s, self._time_s = time_s - self._time_s, time_s
        for track in self.tracks:
            # What was parked before an outage is probably there after it; what moved is long gone.
            track.missing_s += max(self._step_s - gap_s, 1e-3) if track.parked else self._step_s
            track.looks += 1
        self._step_s = max(self._step_s - gap_s, 0)
        ended = self._retire([track for track in self.tracks if track.id and self._is_over(track)])
        for track in self.tracks:
            if track.id and track.came_back and track.belief >= SURE:
                ended.append(track.id)
                self.last_id += 1
                track.start_again(self.last_id)
        cycles = [t.xyxy for t in self.tracks if t.parked and t.votes @ self.roles.two_wheeler > 0.9 * t.votes.sum()]
        if len(found):
            seen = sightings(found[np.arange(len(found))[:MOST_BOXES]], rules, self.roles, self.size, np.array(cycles))
            seen.xyxy[:] -= shake
            for row in self._follow(time_s, seen):
                self._last_key += 1
                walks = bool(self.roles.person[seen.votes[row].argmax()])
                self.tracks.append(Track(self._last_key, time_s, seen, row, walks))
        self._judge([track for track in self.tracks if not track.id])
        return self._report(ended)

    def finish(self) -> Tracked:
        """End every track, as the footage has."""
        self._judge([track for track in self.tracks if not track.id], final=True)
        tracked = self._report([])
        tracked.ended = self._retire([t for t in self.tracks if t.missing_s > YOUNG_COAST_S and not t.parked])
        tracked.remaining = self._retire(list(self.tracks))
        return tracked

    def road_users(self) -> list[RoadUser]:
        return [self._road_user(track) for track in self.tracks if track.id]

    def any_moving(self) -> bool:
        """Whether a road user is plainly on the move, well inside the picture."""
        brisk = max(self.size) / 30  # pixels a second
        return any(
            track.id
            and not track.missing_s
            and not track.cut.any()
            and math.hypot(*track.velocity) > max(track.size / 2, brisk)
            for track in self.tracks
        )

    def shown(self) -> dict[int, Shown]:
        """The road users in view, by a key that lasts from a track's first sighting."""
        return {
            track.key: Shown(
                track.id, self.roles.vote(track.votes), track.xyxy + np.tile(track.drift * track.coasted_s, 2)
            )
            for track in self.tracks
            if (track.id or self._is_real(track, 2)) and track.missing_s <= (COAST_S if track.parked else 0.3)
        }

    def _follow(self, time_s: float, seen: Sightings) -> list[int]:
        """Match sightings to tracks, and return the rows of those that can start new ones."""
        spare = seen.strong.copy()
        if tracks := [t for t in self.tracks if t.missing_s <= max(COAST_S, self._step_s + 1e-6) or t.parked]:
            cost = matching.following_cost(tracks, seen, self.roles, self.size)
            for index, row in pairs(cost, matching.MOST_FOLLOWING_COST):
                tracks[index].update(time_s, seen, row)
                spare[row] = False
        fresh = [t for t in tracks if t.hits == t.clear_hits == 1 and 0 < t.missing_s <= self._step_s + 1e-6]
        if fresh and (free := spare & ~seen.nested).any():
            cost = np.where(free, matching.leap_cost(fresh, seen, self.roles), matching.NEVER)
            for index, row in pairs(cost, matching.MOST_LEAP_COST):
                fresh[index].update(time_s, seen, row)
                spare[row] = False
        return np.flatnonzero(spare & ~(seen.nested & (seen.score < SURE))).tolist()

    def _judge(self, young: list[Track], final: bool = False) -> None:
        """Rejoin, confirm or drop the tracks whose trial is over."""
        gone = [t for t in young if final or t.missing_s > max(YOUNG_COAST_S, 1.5 * self._step_s)]
        over = [t for t in young if t.hits >= CLEAR_HITS and (t in gone or t.last_s - t.first_s >= TRIAL_S)]
        ready = [track for track in over if self._is_real(track) or (not track.tried and track.clear_hits > 1)]
        if ready and (lost := [track for track in self.tracks if track.id and track.missing_s > 0]):
            cost = matching.rejoining_cost(lost, ready, self.roles)
            for earlier, later in pairs(cost, matching.MOST_REJOINING_COST):
                ready[later].continues(lost[earlier])
                self.tracks.remove(lost[earlier])
        for track in ready:
            track.tried = True
            if not track.id and self._is_real(track):
                track.id = self.last_id = self.last_id + 1
        for track in young:
            if not track.id and track in gone:
                self.tracks.remove(track)
            elif not track.id and track.last_s - track.unreported[0][0] > LONGEST_TRIAL_S:
                del track.unreported[0]

    @staticmethod
    def _is_real(track: Track, clear_hits: int = CLEAR_HITS) -> bool:
        if track.clear_hits < clear_hits or track.free_hits < FREE_SHARE * track.hits:
            return False
        travelled = track.clear_hits >= TRAVEL_HITS and math.dist(track.centre, track.origin) > TRAVEL * track.size
        steady = track.last_s - track.first_s >= STEADY_S and track.clear_hits >= STEADY_SHARE * track.looks
        return track.belief >= SURE or travelled or (steady and not track.walks)

    def _is_over(self, track: Track) -> bool:
        if track.missing_s <= max(COAST_S, self._step_s + 1e-6):
            return False
        if track.parked:
            return track.missing_s > PARKED_LOST_S
        ahead = track.centre + track.drift * COAST_S
        left_the_frame = track.cut.any() and not ((ahead > 0) & (ahead < self.size)).all()
        return bool(left_the_frame) or track.missing_s > LOST_S

    def _retire(self, tracks: list[Track]) -> list[int]:
        for track in tracks:
            self.tracks.remove(track)
        return [track.id for track in tracks]

    def _road_user(self, track: Track) -> RoadUser:
        name, total = self.roles.vote(track.votes), float(track.votes.sum())
        share = float(track.votes[self.names.index(name)]) / total
        return RoadUser(track.id, name, track.first_s, track.last_s, track.score_sum / track.hits, share, track.rejoins)

    def _report(self, ended: list[int]) -> Tracked:
        rows, users = [], []
        for track in self.tracks:
            if track.id and (settled := len(track.unreported) - track.lurched) > 0:
                rows += [(track.id, time_s, xyxy) for time_s, xyxy in track.unreported[:settled]]
                del track.unreported[:settled]
                users.append(self._road_user(track))
        points = np.array(rows, POINT)
        points["xyxy"] = np.round(points["xyxy"] * 4) / 4  # finer than any detector, and it stores in half the room
        return Tracked(points, users, ended)
