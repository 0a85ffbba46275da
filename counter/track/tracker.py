"""Follow road users from look to look.

A new track is on trial for a moment. By then it has shown whether it is real, how it moves and what
it looks like, so it can be rejoined to a track that was lost, or given an id of its own. Its points
are then reported from its first sighting, so the wait costs no crossing.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from counter.core.boxes import POINT, Array, Detections, Size, grown, holds
from counter.detect.filter import BoxFilter
from counter.track import duplicates, matching
from counter.track.assignment import pairs
from counter.track.flow import Flow
from counter.track.roles import Roles
from counter.track.sightings import Sightings, sightings
from counter.track.track import Track, Trail

TRIAL_S = 0.7  # how long a new track is held back
LONGEST_TRIAL_S = 10.0  # of points kept for a track that stays doubtful
MIN_HITS = 3  # boxes that could each have started it
SURE = 0.5  # a track that scores less must travel, which a sign or a kerb never does
TRAVEL = 0.7  # box sizes,
STRAIGHT = 0.5  # and this share of the path that it took, as glare only dithers
MOST_NESTED = 0.7  # the share of its recent sightings in which a road user may be a part of another box
COAST_S = 0.7  # how long a track that is not seen can still be matched box by box,
FLOW_S = 0.5  # be carried by the optical flow in its box,
LOST_S = 5.0  # and be rejoined
PARKED_LOST_S = 120.0  # a lorry may stand in front of a parked car for a whole red light
SHOWN_S = 0.3  # or, if parked, a second
TRAIL_S = 4.0  # of each road user's way, against which a newcomer's is checked
USUAL_SCORE_RATE = 0.1  # the weight of one look in that running mean
NEAR = 0.25  # of a box: movement this near it is its road user's, or the edge of its shadow
MOST_BOXES = 500  # in one look


class RoadUser(NamedTuple):
    """A row of the record for each distinct road user."""

    id: int
    name: str  # the class, voted over its life so far
    first_s: float
    last_s: float
    score: float  # mean confidence
    class_share: float  # of the vote
    rejoins: int


class Shown(NamedTuple):
    """A road user as it is drawn."""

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
    # Movement in no road user's box, in point-seconds of flow, less the earlier movement that a newcomer accounts for.
    unexplained: float = 0.0


@dataclass
class Tracker:
    """Boxes in, road users out. Its fields are all of its state."""

    names: tuple[str, ...]  # of the classes
    group: Array  # see `filter.group_ids`
    size: Size
    tracks: list[Track] = field(default_factory=list)
    trails: dict[int, tuple[bool, Trail]] = field(default_factory=dict)  # by id: whether it walks, and its way of late
    last_id: int = 0
    last_key: int = 0
    time_s: float = 0.0
    step_s: float = 0.0  # observed since the look before
    shake: complex = 0j  # the picture's offset from its steady place
    usual_score: float = 0.3  # of what travels in this scene
    sure: list[float] = field(
        default_factory=list
    )  # for each class, the score that a road user needs if it does not travel

    @cached_property
    def roles(self) -> Roles:
        return Roles(self.names, self.group)

    def update(self, time_s: float, found: Detections, flow: Flow, box_filter: BoxFilter, gap_s: float) -> Tracked:
        """`gap_s` is the unobserved time just before this look."""
        self.sure = np.where(box_filter.moving_conf < box_filter.conf, SURE, np.minimum(SURE, box_filter.conf)).tolist()
        held = self._predict(time_s, flow, gap_s)
        ended = self._retire([track for track in self.tracks if track.id and self._is_over(track)])
        ended += self._split_returns()
        if len(found):
            self._match(self._read(found, flow, box_filter), held)
        duplicates.note_attachments(self.tracks, self.step_s)
        ended += self._merge_parts()
        unexplained = self._unexplained(flow)
        self._judge()
        for track in self.tracks:
            if track.id:
                unexplained, track.travellers_held = unexplained - track.travellers_held, 0
        return self._report(ended, unexplained)

    def finish(self) -> Tracked:
        """End every track, as the footage has."""
        self._judge(final=True)
        tracked = self._report([], -sum(track.travellers_held for track in self.tracks))
        tracked.ended = self._retire([t for t in self.tracks if t.missing_s > COAST_S and not t.parked])
        tracked.remaining = self._retire(list(self.tracks))
        return tracked

    def road_users(self) -> list[RoadUser]:
        return [self._road_user(track) for track in self.tracks if track.id]

    def any_moving(self) -> bool:
        """Whether a road user is plainly on the move, well inside the picture."""
        brisk = max(self.size) / 30  # pixels a second
        seen = (track for track in self.tracks if track.id and not track.missing_s and not any(track.cut))
        return any(abs(track.velocity) > max(track.size / 2, brisk) for track in seen)

    def shown(self) -> dict[int, Shown]:
        """The road users in view, by a key that lasts from a track's first sighting."""
        return {
            track.key: Shown(track.id, self._class_of(track), np.array(track.xyxy))
            for track in self.tracks
            if track.missing_s <= (1 if track.parked else SHOWN_S)
            and (track.attached <= duplicates.ATTACHED if track.id else self._is_real(track, 1))
        }

    def _predict(self, time_s: float, flow: Flow, gap_s: float) -> dict[Track, Array]:
        """Move each track on. Returns the points of flow that were in its box."""
        elapsed_s, self.shake = time_s - self.time_s, complex(*flow.shake[:2])
        self.time_s, self.step_s = time_s, max(elapsed_s - gap_s, 0)
        held = holds(_boxes(self.tracks) + flow.shake, flow.points - flow.velocities * elapsed_s)
        held &= np.array([track.missing_s < FLOW_S for track in self.tracks], bool)[:, None]
        # People hide each other all the time, and a point in two boxes would drag the one behind along.
        unshared, velocities = held.sum(axis=0) == 1, flow.velocities @ np.array([1, 1j])
        for track, own in zip(self.tracks, held):
            # What was parked before an outage is probably there after it; what moved is long gone.
            step_s = max(self.step_s, 1e-3) if track.parked else elapsed_s
            track.predict(step_s, velocities[own & unshared if track.walks else own].tolist())
        return dict(zip(self.tracks, held))

    def _read(self, found: Detections, flow: Flow, box_filter: BoxFilter) -> Sightings:
        standing = [t for t in self.tracks if t.parked and t.votes @ self.roles.two_wheeler > 0.9 * t.votes.sum()]
        seen = sightings(
            found[np.arange(min(len(found), MOST_BOXES))], flow, box_filter, self.roles, self.size, _boxes(standing)
        )
        if (weights := seen.travellers * ~seen.nested).any():
            self.usual_score += (float(weights @ seen.score / weights.sum()) - self.usual_score) * USUAL_SCORE_RATE
        return seen

    def _match(self, seen: Sightings, held: dict[Track, Array]) -> None:
        """Give each sighting to a track, or else start one with it if it is strong enough."""
        spare = seen.strong.copy()
        tracks = [track for track in self.tracks if track.parked or self._is_coasting(track)]
        if tracks and len(spare):
            cost = matching.following_cost(tracks, np.array([held[t] for t in tracks]), seen, self.roles, self.size)
            for index, row in pairs(cost, 0):
                tracks[index].update(self.time_s, seen[row])
                spare[row] = False
        fresh = [t for t in tracks if t.hits == t.clear_hits == 1 and 0 < t.missing_s <= self.step_s + 1e-6]
        if fresh and (free := spare & ~seen.nested).any():
            for index, row in pairs(np.where(free, matching.leap_cost(fresh, seen, self.roles), matching.NEVER), 0):
                fresh[index].update(self.time_s, seen[row])
                spare[row] = False
        for row in np.flatnonzero(spare & ~(seen.nested & (seen.score < SURE))).tolist():
            self.last_key += 1
            walks = bool(self.roles.person[seen.votes[row].argmax()])
            self.tracks.append(Track.start(self.last_key, self.time_s, seen[row], walks))

    def _split_returns(self) -> list[int]:
        returned = [track for track in self.tracks if track.id and track.came_back and track.belief >= SURE]
        ended = [track.id for track in returned]
        for track in returned:
            self.last_id += 1
            track.start_again(self.last_id)
        return ended

    def _merge_parts(self) -> list[int]:
        ended = []
        for host, part in duplicates.heirs(self.tracks):
            if host.id or not part.id:
                ended += [part.id] * bool(part.id)
                part.inherits(host)
            self.tracks.remove(host)
        return ended

    def _unexplained(self, flow: Flow) -> float:
        """The travelling points outside every road user's box. A track on trial notes those that it holds."""
        points = flow.points[flow.travels]
        tracks = sorted((track for track in self.tracks if track.missing_s < FLOW_S), key=lambda track: not track.id)
        if not (tracks and len(points)):
            return len(points) * self.step_s
        held = holds(grown(_boxes(tracks) + flow.shake, NEAR), points)
        shares = np.bincount(held.argmax(axis=0)[held.any(axis=0)], minlength=len(tracks)).tolist()
        for track, share in zip(tracks, shares):
            track.travellers_held += 0 if track.id else share * self.step_s
        return (len(points) - sum(share for track, share in zip(tracks, shares) if track.id)) * self.step_s

    def _judge(self, final: bool = False) -> None:
        """Rejoin, confirm or drop the tracks whose trial is over."""
        young = [track for track in self.tracks if not track.id]
        gone = [t for t in young if final or t.missing_s > max(COAST_S, 1.5 * self.step_s)]
        over = [t for t in young if t.hits > 1 and (t in gone or t.last_s - t.first_s >= TRIAL_S)]
        ready = [track for track in over if self._is_real(track) or (not track.tried and track.clear_hits > 1)]
        if ready and (lost := [track for track in self.tracks if track.id and track.missing_s > 0]):
            for earlier, later in pairs(matching.rejoining_cost(lost, ready, self.roles), 0):
                ready[later].continues(lost[earlier])
                self.tracks.remove(lost[earlier])
        for track in sorted(ready, key=lambda track: -track.score_sum):
            track.tried = True
            if not track.id and self._is_real(track):
                self._confirm(track)
        for track in young:
            if not track.id and track in gone:
                self.tracks.remove(track)
            elif not track.id and track.last_s - track.unreported[0][0] > LONGEST_TRIAL_S:
                del track.unreported[0]

    def _confirm(self, track: Track) -> None:
        if max(track.mean_score, track.belief) < SURE:
            # People walk together, and beside cars; but a dim person on a vehicle's way is its lamp or its driver.
            dim = track.mean_score < duplicates.DIM
            known = [trail for walks, trail in self.trails.values() if not walks and (dim or not track.walks)]
            track.forget(duplicates.retraced(track, known))
        if self._is_real(track):
            track.id = self.last_id = self.last_id + 1
            self.trails[track.id] = track.walks, list(track.unreported)

    def _is_real(self, track: Track, hits: int = MIN_HITS) -> bool:
        if track.clear_hits < hits or track.nested > MOST_NESTED or track.attached > duplicates.ATTACHED:
            return False
        sure = self.sure[track.votes.argmax()]
        if track.belief >= sure and (track.travel > TRAVEL or track.mean_score >= sure):
            return True
        return (
            track.travel > max(TRAVEL, STRAIGHT * track.path) and matching.confirming_cost(track, self.usual_score) < 0
        )

    def _is_coasting(self, track: Track) -> bool:
        return track.missing_s <= max(COAST_S, self.step_s + 1e-6)

    def _is_over(self, track: Track) -> bool:
        if self._is_coasting(track):
            return False
        if track.parked:
            return track.missing_s > PARKED_LOST_S
        ahead = track.centre + self.shake + track.drift  # in a second
        left_the_frame = any(track.cut) and not (0 < ahead.real < self.size[0] and 0 < ahead.imag < self.size[1])
        return left_the_frame or track.missing_s > LOST_S

    def _retire(self, tracks: list[Track]) -> list[int]:
        for track in tracks:
            self.tracks.remove(track)
        return [track.id for track in tracks]

    def _class_of(self, track: Track) -> str:
        return self.roles.vote(track.votes, track.hits, track.path / max(track.last_s - track.first_s, 0.1))

    def _road_user(self, track: Track) -> RoadUser:
        name = self._class_of(track)
        share = float(track.votes[self.names.index(name)] / track.votes.sum())
        return RoadUser(track.id, name, track.first_s, track.last_s, track.mean_score, share, track.rejoins)

    def _report(self, ended: list[int], unexplained: float) -> Tracked:
        rows, users = [], []
        for track in self.tracks:
            settled = track.unreported[: len(track.unreported) - track.jumped]
            if track.id and settled and track.attached <= duplicates.ATTACHED:
                del track.unreported[: len(settled)]
                rows += [(track.id, *point) for point in settled]
                users.append(self._road_user(track))
                trail = self.trails.setdefault(track.id, (track.walks, []))[1]
                trail += [point for point in settled if not trail or point[0] > trail[-1][0]]
        for number, (_, trail) in list(self.trails.items()):
            while trail and trail[0][0] < self.time_s - TRAIL_S:
                del trail[0]
            if not trail:
                del self.trails[number]
        points = np.array(rows, POINT)
        points["xyxy"] = np.round(points["xyxy"] * 4) / 4  # finer than any detector, and it stores in half the room
        return Tracked(points, users, ended, unexplained=unexplained)


def _boxes(tracks: list[Track]) -> Array:
    return np.array([track.xyxy for track in tracks]).reshape(-1, 4)
