"""Follow road users from look to look. Start at `Tracker.update`.

Each look predicts every track (`kalman`), matches tracks to observations (`matching`), and then rejoins, confirms or
drops the new ones (`confirmation`). A track's points are reported from its first observation, so its trial costs no
crossing. A road user's points wait again whenever it is doubted.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from counter.config.classes import CAR, OTHER, PEDESTRIAN, VEHICLES
from counter.core.boxes import POINT, Array, Detections, Size, grown, holds
from counter.core.pose import STEADY, Pose
from counter.detect.filter import BoxFilter
from counter.track import guesses
from counter.track.appraisal import Appraisal
from counter.track.association import Association
from counter.track.car_sizes import CarSizes
from counter.track.carrying import carried
from counter.track.columns import Columns, boxes_of
from counter.track.confirmation import CLEAR, Confirmation, parked_vehicles
from counter.track.flow import Flow
from counter.track.hindsight import Hindsight
from counter.track.lifetimes import COAST_S, FLOW_S, FRAGMENT_S, MAX_AGE_S, MOVING, Lifetimes
from counter.track.matching import match_observations, rejoin
from counter.track.observations import Observations, StandingBoxes, observations
from counter.track.pace import keeps_pace, note_pace
from counter.track.roles import Roles
from counter.track.track import Track
from counter.track.tracked import RoadUser, Shown, Tracked
from counter.track.traffic_map import TrafficMap

LONGEST_WAIT_S = 10.0  # a track that stays doubtful keeps its points for this long
SURE = 0.5  # a score, from which a box inside another may start a track
SHOWN_S = 0.3  # a missing track is drawn for this long, or for a second if it is parked
NEAR = 0.25  # of a box: movement this near it is its road user's, or the edge of its shadow
MOST_BOXES = 500  # in one look


@dataclass
class Tracker:
    """Boxes in, road users out. Its fields are all of its state."""

    names: tuple[str, ...]  # of the classes
    group: Array  # see `filter.group_ids`
    size: Size
    tracks: list[Track] = field(default_factory=list)
    fragments: list[Track] = field(default_factory=list)  # see `Verdict`
    traffic: TrafficMap = field(default_factory=TrafficMap)
    car_sizes: CarSizes = field(default_factory=CarSizes)
    standing: StandingBoxes = field(default_factory=StandingBoxes)
    hindsight: Hindsight = field(default_factory=Hindsight)
    last_id: int = 0
    last_key: int = 0
    time_s: float = 0.0
    step_s: float = 0.0  # observed since the look before
    pose: Pose = STEADY
    unsure_since_s: float | None = None  # see `hold`
    standing_conf: list[float] = field(default_factory=list)  # see `Confirmation`
    class_roles: tuple[str | None, ...] = ()  # see `Site.role_of`

    @cached_property
    def roles(self) -> Roles:
        return Roles(self.names, self.class_roles, self.group)

    @cached_property
    def association(self) -> Association:
        return Association(self.roles, self.traffic, self.size)

    @property
    def _lifetimes(self) -> Lifetimes:
        return Lifetimes(self.step_s, self.pose, self.size)

    @property
    def _confirmation(self) -> Confirmation:
        return Confirmation(self.tracks, self.traffic, self.size, self.standing_conf, self.step_s)

    @property
    def _waits(self) -> bool:
        return self.unsure_since_s is not None

    def update(self, time_s: float, found: Detections, flow: Flow, box_filter: BoxFilter, gap_s: float) -> Tracked:
        """`gap_s` is the unobserved time just before this look."""
        if flow.is_still and int(time_s) == int(self.time_s) and self._is_at_rest():
            return self._rest(time_s, flow)
        self.standing_conf = box_filter.standing_conf
        held = self._predict(time_s, flow, gap_s)
        ended = self._retire_old_tracks() + self._split_returns()
        found = self._with_guesses(found, flow, box_filter)
        observed_xyxy = np.empty((0, 4))
        if len(found):
            observed = self._observations(found, flow, box_filter)
            self._match(observed, held)
            observed_xyxy = observed.xyxy
        self._weigh(flow)
        unexplained = self._unexplained(flow)
        if not self._waits:
            self._trace_back(self._confirm_tracks(), box_filter)
        for track in self.tracks:
            if track.id:  # it explains the movement that it held while it was on trial
                unexplained -= track.coherent_points_held
                track.coherent_points_held = 0
        tracked = self._report(ended, unexplained)
        if gap_s or self._waits:  # nobody is traced back across these
            self.hindsight = Hindsight()
        else:
            self.hindsight.remember(time_s, flow, observed_xyxy, tracked.points)
        return tracked

    def carry(self, time_s: float, found: Detections, flow: Flow) -> Detections:
        """The boxes of the last look, where `flow` has taken them by this one. They then go to `update`."""
        steadied = self.pose.inverse.boxes(found.xyxy)
        found = replace(found, xyxy=flow.pose.boxes(steadied))
        return carried(found, self.standing.ages_s(steadied), flow, time_s - self.time_s, self.size)

    def hold(self, since_s: float | None, lost: bool) -> None:
        """From `since_s` the picture has not been known for the site's. Points wait until it is, or is `lost`."""
        self.unsure_since_s = since_s
        if lost and since_s is not None:
            self.tracks, self.fragments = [track for track in self.tracks if track.id], []
            for track in self.tracks:
                track.unreported = [point for point in track.unreported if point[0] < since_s]
                # No step is made across the gap, and what was parked before it is probably there after it.
                track.missing_s = max(track.missing_s, 0 if track.parked else 2 * MAX_AGE_S)

    def finish(self) -> Tracked:
        """End every track, as the footage has."""
        self._confirm_tracks(final=True)
        tracked = self._report([], -sum(track.coherent_points_held for track in self.tracks), final=True)
        tracked.ended = self._retire([t for t in self.tracks if t.missing_s > COAST_S and not t.parked])
        tracked.remaining = self._retire(list(self.tracks))
        return tracked

    def road_users(self) -> list[RoadUser]:
        return [self._road_user(track) for track in self.tracks if track.id]

    def any_moving(self) -> bool:
        """Whether a road user is plainly on the move, well inside the picture."""
        brisk = max(self.size) / 30  # pixels a second
        observed = (track for track in self.tracks if track.id and not track.missing_s and not any(track.cut))
        return any(abs(track.velocity) > max(track.size / 2, brisk) for track in observed if track.is_stirring)

    def shown(self) -> dict[int, Shown]:
        """The road users in view, by a key that lasts from a track's first observation."""
        is_likely = self._confirmation.is_likely
        return {
            track.key: Shown(track.id, self.type_of(track)[0], np.array(track.xyxy))
            for track in self.tracks
            if track.missing_s <= (1 if track.parked else SHOWN_S) and is_likely(track)
        }

    def on_wheels(self) -> list[Track]:
        """The tracks that are likely to be vehicles or two-wheelers."""
        is_likely = self._confirmation.is_likely
        return [track for track in self.tracks if self._has_wheels(self.voted_class(track)) and is_likely(track)]

    def voted_class(self, track: Track) -> str:
        speed = track.path / max(track.last_s - track.first_s, 0.1)
        return self.roles.vote(track.votes, track.hits, speed, keeps_pace(track))

    def type_of(self, track: Track) -> tuple[str, float]:
        """What it is taken for, and how surely: by a second look if it has had one, and otherwise by the votes."""
        voted = self.voted_class(track)
        if track.appraisal.name and self._has_wheels(voted):
            return track.appraisal.name, track.appraisal.chance
        return voted, float(track.votes[self.names.index(voted)] / track.votes.sum())

    def _has_wheels(self, name: str) -> bool:
        return self.class_roles[self.names.index(name)] not in (PEDESTRIAN, OTHER)

    def _is_at_rest(self) -> bool:
        return not (self.fragments or self._waits) and all(track.parked for track in self.tracks)

    def _rest(self, time_s: float, flow: Flow) -> Tracked:
        """In an empty street the same boxes say nothing new, so they are matched only once a second."""
        self.time_s, self.step_s, self.pose = time_s, time_s - self.time_s, flow.pose
        self.hindsight = Hindsight()
        for track in self.tracks:
            track.stay(time_s, self.step_s)
        return self._report([], 0.0)

    def _predict(self, time_s: float, flow: Flow, gap_s: float) -> dict[Track, Array]:
        """Move each track on. Returns the points of flow that were in its box."""
        elapsed_s, self.pose = time_s - self.time_s, flow.pose
        self.time_s, self.step_s = time_s, max(elapsed_s - gap_s, 0)
        held = holds(flow.pose.boxes(boxes_of(self.tracks)), flow.points - flow.velocities * elapsed_s)
        held &= np.array([track.missing_s < FLOW_S for track in self.tracks], bool)[:, None]
        # People hide each other all the time, and a point in two boxes would drag the one behind along.
        unshared = held.sum(axis=0) == 1
        velocities = flow.velocities @ np.array([1, 1j]) / flow.pose.turn
        for track, own in zip(self.tracks, held):
            # What was parked before an outage is probably there after it; what moved is long gone.
            step_s = max(self.step_s, 1e-3) if track.parked else elapsed_s
            track.predict(step_s, velocities[own & unshared if track.walks else own].tolist())
        for fragment in self.fragments:
            fragment.predict(elapsed_s, [])
        self.fragments = [fragment for fragment in self.fragments if fragment.missing_s < FRAGMENT_S]
        return dict(zip(self.tracks, held))

    def _with_guesses(self, found: Detections, flow: Flow, box_filter: BoxFilter) -> Detections:
        found = guesses.without_held_phones(found[np.arange(min(len(found), MOST_BOXES))], self.roles)
        if box_filter.from_above:  # the user has said that these are cars
            found = replace(found, guessed=found.guessed & (found.score < guesses.PHONE_SCORE))
        # Where some kinds of vehicle are not looked for, what the network leaves unexplained is one of those.
        if not set(VEHICLES) <= set(self.class_roles):
            return found
        car = self.class_roles.index(CAR)
        if box_filter.moving_conf[car] > guesses.BLOB_SCORE:
            return found
        found = guesses.with_lamps(found, self.roles, self.traffic, self.size, flow, car)
        return guesses.with_blobs(found, flow, car)

    def _observations(self, found: Detections, flow: Flow, box_filter: BoxFilter) -> Observations:
        parked = parked_vehicles(self.tracks)
        racked = np.array([track.votes @ self.roles.two_wheeler > 0.9 * track.votes.sum() for track in parked], bool)
        observed = observations(found, flow, box_filter, self.roles, self.size, boxes_of(parked), racked)
        self.traffic.see(observed)
        standing_s = self.standing.ages_s(observed.xyxy)
        self.standing.remember(observed.xyxy, self.time_s)
        return replace(observed, standing_s=standing_s)

    def _match(self, observed: Observations, held: dict[Track, Array]) -> None:
        """Give each observation to a track, or else start one with it if it is strong enough."""
        lifetimes = self._lifetimes
        tracks = [track for track in self._present() if not lifetimes.has_left(track)]
        spare = match_observations(self.association, tracks, held, observed, self.time_s, self.step_s)
        for row in np.flatnonzero(spare & ~(observed.nested & (observed.score < SURE))).tolist():
            self.last_key += 1
            walks = self.roles.walks(observed.votes[row])
            self.tracks.append(Track.start(self.last_key, self.time_s, observed[row], walks))

    def _present(self) -> list[Track]:
        lifetimes = self._lifetimes
        return [track for track in self.tracks if track.parked or lifetimes.is_coasting(track)]

    def _split_returns(self) -> list[int]:
        """Give a new id to each track that has slipped to oncoming traffic. Returns their old ids."""
        returned = [track for track in self.tracks if track.id and track.came_back and track.recent_score >= SURE]
        ended = [track.id for track in returned]
        for track in returned:
            self.last_id += 1
            track.start_again(self.last_id)
        return ended

    def _weigh(self, flow: Flow) -> None:
        """Bring each track's credit up to date, and learn from those that are plainly traffic."""
        if not (present := self._present()):
            return
        self._confirmation.update_credit(present, self.roles, flow)
        if people := [track for track in present if track.walks and track.hits > 2 and not track.missing_s]:
            note_pace(Columns(people), self.traffic, self.step_s, self.size)
        plain = (track for track in present if track.id and track.doubt < 0 and not (track.missing_s or any(track.cut)))
        if moving := [track for track in plain if abs(track.drift) > MOVING * track.size]:
            self.traffic.learn(Columns(moving), self.step_s, self.size)

    def _unexplained(self, flow: Flow) -> float:
        """The coherent points outside every road user's box. A track on trial notes those that it holds."""
        points = flow.points[flow.coherent]
        tracks = sorted((track for track in self.tracks if track.missing_s < FLOW_S), key=lambda track: not track.id)
        if not (tracks and len(points)):
            return len(points) * self.step_s
        held = holds(grown(flow.pose.boxes(boxes_of(tracks)), NEAR), points)
        shares = np.bincount(held.argmax(axis=0)[held.any(axis=0)], minlength=len(tracks)).tolist()
        for track, share in zip(tracks, shares):
            track.coherent_points_held += 0 if track.id else share * self.step_s
        return (len(points) - sum(share for track, share in zip(tracks, shares) if track.id)) * self.step_s

    def _confirm_tracks(self, final: bool = False) -> list[Track]:
        """Rejoin, confirm or drop the tracks whose trial is over. Returns those that got a new id."""
        verdict = self._confirmation.verdict(final)
        if verdict.rejoinable:
            lifetimes = self._lifetimes
            lost = [track for track in self.tracks if track.id and track.missing_s and not lifetimes.has_left(track)]
            for replaced in rejoin(self.association, lost, verdict.rejoinable):
                self.tracks.remove(replaced)
        if newcomers := [track for track in verdict.confirmed if not track.id]:
            for replaced in rejoin(self.association, self.fragments, newcomers):
                self.fragments.remove(replaced)
        for track in newcomers:
            self.last_id += 1
            track.id, track.credit = self.last_id, CLEAR
        for track in verdict.fragments:
            if not track.id:
                track.appraisal = Appraisal()  # its crop must not wait in a checkpoint
                self.fragments.append(track)
        self.tracks = [track for track in self.tracks if track.id or track not in verdict.expired]
        return newcomers

    def _trace_back(self, newcomers: list[Track], box_filter: BoxFilter) -> None:
        for track in newcomers:
            # Most of a rider's boxes may be a person's.
            has_wheels = not track.walks or self._has_wheels(self.voted_class(track))
            if has_wheels and (earlier := self.hindsight.before(track.unreported, self.size, box_filter)):
                track.first_s, track.unreported = earlier[0][0], earlier + track.unreported

    def _retire_old_tracks(self) -> list[int]:
        lifetimes = self._lifetimes
        over = [track for track in self.tracks if track.id and lifetimes.is_over(track)]
        return self._retire([track for track in over if not (self._waits and track.unreported)])

    def _retire(self, tracks: list[Track]) -> list[int]:
        for track in tracks:
            self.tracks.remove(track)
        return [track.id for track in tracks]

    def _road_user(self, track: Track) -> RoadUser:
        name, share = self.type_of(track)
        return RoadUser(track.id, name, track.first_s, track.last_s, track.mean_score, share, track.rejoins)

    def _report(self, ended: list[int], unexplained: float, final: bool = False) -> Tracked:
        rows, users, pictures = [], [], {}
        lifetimes = self._lifetimes
        may_report = final or not self._waits
        for track in self.tracks:
            ready = track.unreported[:-1] if track.jumped else track.unreported[:]
            is_last_chance = final or not lifetimes.is_coasting(track)
            credit_needed = 0 if is_last_chance else CLEAR
            if track.id and ready and may_report and track.credit >= credit_needed:
                del track.unreported[: len(ready)]
                rows += [(track.id, *point) for point in ready]
                track.appraisal.revised = track.is_reported = True
            elif ready and track.last_s - ready[0][0] > LONGEST_WAIT_S:
                del track.unreported[0]
            if track.is_reported and (appraisal := track.appraisal).revised:
                users.append(self._road_user(track))
                if appraisal.picture is not None:
                    pictures[track.id] = appraisal.picture
                appraisal.revised, appraisal.picture = False, None
        points = np.array(rows, POINT)
        points["xyxy"] = np.round(points["xyxy"] * 4) / 4  # finer than any detector, and it stores in half the room
        return Tracked(points, users, ended, unexplained=unexplained, pictures=pictures)
