"""One road user: a Kalman filter, with what its boxes have shown of its size, appearance and class.

Places and velocities are complex numbers, and distances are in box sizes, as in `kalman`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from counter.core.boxes import FEATURES, Array
from counter.track.appraisal import Appraisal
from counter.track.kalman import JITTER, Box, KalmanFilter
from counter.track.observations import LEAST_FOREGROUND, Observation
from counter.track.partial_boxes import completed, is_part_of

Trail = list[tuple[float, Box]]  # boxes with their times

WALKING_SPREAD = 1.5  # of a new walker's unknown speed, in box sizes a second
DRIVING_SPREAD = 4.0  # of a new vehicle's unknown speed, in box sizes a second
WALKING_NOISE = 1.4  # how much a walker's speed wanders in a second
DRIVING_NOISE = 2.0  # how much a vehicle's speed wanders in a second
FLOW_LEAST = 0.25  # of a vehicle's speed: a slower point is on the road that shows in a corner of its box
SIZE_SMOOTHING_S = 0.15  # the time constant of its width and height
SIZE_SMOOTHING_TRAVEL = 0.8  # after moving this many box sizes, it takes a new box's size at once
SHAPE_SMOOTHING_S = 1.0  # the time constant of its aspect ratio
COLOUR_SMOOTHING_S = 1.0  # the time constant of its appearance
DRIFT_SMOOTHING_S = 0.5  # the time constant of its drift
SCORE_SMOOTHING_S = 0.7  # the time constant of its recent score
UNSMOOTHED = 0.03  # a vehicle that has moved this many box sizes since its last box is reported as it was detected
HIDDEN = 0.5  # the share of a walker's box behind another's, from which the flow in it is the other's
JUMP = 0.2  # box sizes: a step that its speed does not explain may be one bad box
PARKED_AFTER_S = 2.0  # it is parked once it has stayed in one place for this long
PARKED_WITHIN = 0.3  # the radius of that place, in box sizes
FADED_RISE = 2.0  # a distant vehicle is this many box sizes up the picture from where it began
FADED_SCORE = 0.45  # a distant vehicle scores less than this
RETURN = 1.0  # a distant vehicle has come back once it is this many box sizes down the picture again


@dataclass(slots=True, eq=False, kw_only=True)
class Track(KalmanFilter):
    """Call `predict` at every look, and `update` with each observation that is matched to it."""

    key: int  # unique from birth, for drawing
    walks: bool
    first_s: float
    last_s: float
    origin: complex
    colour: Array
    votes: Array  # for each class, the sum of its scores
    rest: tuple[complex, float]  # where it has stayed, and since when
    features: Array = field(default_factory=lambda: np.zeros(FEATURES))
    id: int = 0  # given once it is confirmed as a road user
    missing_s: float = 0.0  # observed time since it was last seen
    drift: complex = 0j  # velocity over a longer time, to bridge an occlusion
    cut: tuple[bool, ...] = ()  # which of its four sides lie on the frame's edge
    born_cut: bool = False
    well_seen: tuple[float, float] = (1, 1)  # its size when its score last held up: a fading box is only a part
    aspect: float | None = None  # its usual width over its height, once it has been seen whole
    recent_score: float = 0.0  # the running mean of its scores
    score_sum: float = 0.0
    coherent_points_held: float = 0.0  # while on trial: see `Tracked.unexplained`
    path: float = 0.0  # box sizes
    hits: int = 0
    strong_hits: int = 0  # those that were no part of another box, and could have started a track
    guessed: int = 0  # those that the network did not call a road user
    rejoins: int = 0
    score: float = 0.0  # of its latest box
    is_part: bool = False  # its latest box was nested
    was_crowded: bool = False  # at its latest box: see `confirmation_clues.crowding`
    foreground: float = 0.0  # of its latest box
    standing_s: float = 0.0  # see `Observation`; of its latest box
    stood_s: float = 0.0  # the same, of its first box
    hidden: float = 0.0  # the share of it that a nearer road user covers
    evidence: Array = field(default_factory=lambda: np.zeros(8))  # see `confirmation_clues.NOTED`
    whole_way: float = 0.0  # box sizes that it has gone while it was seen whole
    towed_way: float = 0.0  # those of them on the tail of another vehicle
    road_way: float = 0.0  # box sizes that it has gone as a person, where vehicles go
    paced_way: float = 0.0  # those of them in which it kept up with the vehicles: see `pace`
    doubt: float = 0.0  # the cost of taking it for a road user of its own
    credit: float = 0.0  # the evidence that it is one: its doubt summed over time, with the sign turned, within bounds
    faded_at_y: float | None = None  # the highest place at which it was distant
    jumped: bool = False  # its latest point waits for the next to bear it out
    ground: complex | None = None  # the ground point of its latest box that was no jump
    is_reported: bool = False  # under its id
    tried_s: float | None = None  # when it was last tried against the lost tracks
    unreported: Trail = field(default_factory=list)
    appraisal: Appraisal = field(default_factory=Appraisal)

    @classmethod
    def start(cls, key: int, time_s: float, observed: Observation, walks: bool) -> "Track":
        centre, width, height = _measured(observed.xyxy)
        speed_spread = WALKING_SPREAD if walks else DRIVING_SPREAD
        track = cls(
            key=key,
            walks=walks,
            first_s=time_s,
            last_s=time_s,
            origin=centre,
            centre=centre,
            width=width,
            height=height,
            variance=(JITTER**2, 0.0, speed_spread**2),
            colour=observed.colour,
            votes=np.zeros_like(observed.votes),
            rest=(centre, time_s),
        )
        track._note(time_s, observed, track.xyxy)
        track.features, track.born_cut, track.stood_s = observed.features, any(observed.cut), observed.standing_s
        return track

    @property
    def mean_score(self) -> float:
        return self.score_sum / self.hits

    @property
    def travel(self) -> float:
        return abs(self.centre - self.origin) / self.size

    @property
    def resting_s(self) -> float:
        return self.last_s - self.rest[1]

    @property
    def parked(self) -> bool:
        return self.last_s - self.rest[1] >= PARKED_AFTER_S

    @property
    def is_stirring(self) -> bool:
        """Whether motion bears it out. The box of a shadow may wander over a picture in which nothing changes."""
        return self.foreground > LEAST_FOREGROUND

    @property
    def came_back(self) -> bool:
        """A vehicle that fades into the distance and returns is another: the track has slipped to oncoming traffic."""
        return self.faded_at_y is not None and self.centre.imag - self.faded_at_y > RETURN * self.size

    def predict(self, step_s: float, flow: list[complex]) -> None:
        """Move on by `step_s`. `flow` holds the velocities of the points that were in its box."""
        stays = self.parked and self.missing_s > 0.2
        self.missing_s += step_s
        if stays:
            return
        # The flow in a hidden walker's box, or in a parked vehicle's, is that of what passes it.
        if self.walks:
            self.advance(step_s, WALKING_NOISE, [] if self.hidden > HIDDEN else flow)
        else:
            least = FLOW_LEAST * abs(self.velocity)
            self.advance(step_s, DRIVING_NOISE, [] if self.parked else [one for one in flow if abs(one) >= least])

    def update(self, time_s: float, observed: Observation) -> None:
        centre, width, height = _measured(observed.xyxy)
        if self.parked and not self.walks and self._shows_another_outline(observed):
            centre, width, height = self.centre, self.width, self.height
        self._forget_stray_first_box(centre)
        aspect = width / height
        centre, width, height = self._whole_box(centre, width, height, observed.cut)
        self._update_place(centre, observed.nested)
        self._update_size(width, height)
        # Smoothing hides the jitter of what stands, but lags behind a moving vehicle, which would falsify its speed.
        unsmoothed = 0 if self.walks else min(1, abs(self.carried) / self.size / UNSMOOTHED)
        self.carried = 0j
        self.drift += (self.velocity - self.drift) * self._share(DRIFT_SMOOTHING_S, self.hits)
        self._update_appearance(observed, aspect)
        self._update_journey(time_s)
        x, y = centre.real, centre.imag
        whole = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        self._note(time_s, observed, [smooth + (side - smooth) * unsmoothed for smooth, side in zip(self.xyxy, whole)])

    def stay(self, time_s: float, step_s: float) -> None:
        """In place of `predict` and `update`: it is as the last look left it, seen or missing."""
        if self.missing_s:
            self.missing_s += step_s
        else:
            self.last_s = time_s
            self.unreported.append((time_s, self.xyxy))

    def start_again(self, number: int) -> None:
        """As another road user, from the last point, so that no step is lost between the two."""
        self.id, self.first_s, self.rejoins = number, self.last_s, 0
        self.origin, self.faded_at_y = self.centre, None
        self.votes, self.score_sum, self.hits = self.votes * (3 / self.hits), self.recent_score * 3, 3
        self.guessed, self.appraisal, self.is_reported = 0, Appraisal(), False
        self.unreported = self.unreported or [(self.last_s, self.xyxy)]
        self.jumped = False

    def continues(self, earlier: "Track") -> None:
        """Take over from a track that was lost."""
        self.id, self.first_s, self.rejoins = earlier.id, earlier.first_s, earlier.rejoins + 1
        self.origin, self.faded_at_y = earlier.origin, earlier.faded_at_y
        self.votes, self.credit = self.votes + earlier.votes, max(self.credit, earlier.credit)
        self.is_reported = earlier.is_reported
        self.appraisal.add(earlier.appraisal)
        self.hits += earlier.hits
        self.guessed += earlier.guessed
        self.path += earlier.path
        self.road_way += earlier.road_way
        self.paced_way += earlier.paced_way
        self.coherent_points_held += earlier.coherent_points_held
        self.score_sum += earlier.score_sum
        self.strong_hits += earlier.strong_hits
        self.colour, self.features = (self.colour + earlier.colour) / 2, (self.features + earlier.features) / 2
        self.unreported = earlier.unreported + [point for point in self.unreported if point[0] > earlier.last_s]
        if abs(self.centre - earlier.rest[0]) <= PARKED_WITHIN * self.size:
            self.rest = earlier.rest

    def _share(self, smoothing_s: float, count: int = 0) -> float:
        """The weight of a new value in a running mean. One box after a long absence does not outweigh the rest."""
        return max(1 / (count or self.hits + 1), 1 - math.exp(-min(self.missing_s, 0.25) / smoothing_s))

    def _shows_another_outline(self, observed: Observation) -> bool:
        """Whether the box is a part of it, as something hides the rest, or a poor one that takes in more than it."""
        is_loose = observed.score < self.mean_score and is_part_of(self.xyxy, observed.xyxy)
        return is_loose or is_part_of(observed.xyxy, self.xyxy)

    def _forget_stray_first_box(self, centre: complex) -> None:
        """Its first box was stray if the second jumped away from it, and the third stays with the second."""
        if self.hits == 2 and self.jumped and abs(centre - self.centre) < abs(self.centre - self.origin) / 4:
            self.origin = self.centre
            self.velocity = self.drift = self.carried = 0j
            del self.unreported[0]

    def _whole_box(
        self, centre: complex, width: float, height: float, cut: tuple[bool, ...]
    ) -> tuple[complex, float, float]:
        """A detected box, with the part that is cut off or hidden put back."""
        usual_width, usual_height, restored = 0.0, 0.0, 1.0
        if self.hits > 2 and self.walks:  # who may have sat down, so the height gives way slowly
            usual_height, restored = self.height, 1 - SIZE_SMOOTHING_S / SHAPE_SMOOTHING_S
        elif self.hits > 2 and self.aspect and not any(cut):  # what drives away shrinks both ways at once
            usual_width, usual_height = height * self.aspect, width / self.aspect
        expected = self.centre + self.carried
        x, width = completed(centre.real, width, expected.real, self.width, usual_width, cut[::2], restored)
        y, height = completed(centre.imag, height, expected.imag, self.height, usual_height, cut[1::2], restored)
        return complex(x, y), width, height

    def _update_place(self, centre: complex, nested: bool) -> None:
        before = self.centre
        innovation = centre - (before + self.carried)
        self.jumped = abs(innovation) > max(JUMP * self.size, 2 * abs(self.carried))
        self.correct(innovation, 1.5 * JITTER if nested else JITTER)
        if self.hits == 1 and self.jumped:  # perhaps faster than any prior allows for
            self.centre = centre
            self.velocity = (centre - before) / self.missing_s

    def _update_size(self, width: float, height: float) -> None:
        # A parked vehicle that took the size of one loose box would see only parts of itself from then on.
        smoothing_s = SHAPE_SMOOTHING_S if self.parked and not self.walks else SIZE_SMOOTHING_S
        share = max(self._share(smoothing_s), min(1, abs(self.carried) / self.size / SIZE_SMOOTHING_TRAVEL))
        self.width += (width - self.width) * share
        self.height += (height - self.height) * share

    def _update_appearance(self, observed: Observation, aspect: float) -> None:
        if not any(observed.cut):
            usual = aspect if self.aspect is None else self.aspect
            self.aspect = usual + (aspect - usual) * self._share(SHAPE_SMOOTHING_S)
        if observed.colour.any():  # a blob has no appearance
            clear = (1 - self.hidden) * min(1, observed.score / self.mean_score)  # what hides it must not rub off on it
            share = max(1 / (self.hits + 1), self._share(COLOUR_SMOOTHING_S) * clear**2) if self.colour.any() else 1
            self.colour = self.colour + (observed.colour - self.colour) * share
            self.features = self.features + (observed.features - self.features) * share

    def _update_journey(self, time_s: float) -> None:
        """Where it rests, how far it has gone, and whether it is fading into the distance."""
        if abs(self.centre - self.rest[0]) > PARKED_WITHIN * self.size:
            self.rest = (self.centre, time_s)
        self.path += abs(self.velocity) * self.missing_s / self.size
        if self.parked and not self.id:  # its trial starts when it moves off
            self.origin, self.path = self.rest[0], 0.0
        is_faint_vehicle = self.recent_score < FADED_SCORE and not self.walks
        if is_faint_vehicle and (self.origin - self.centre).imag > FADED_RISE * self.size:
            self.faded_at_y = min(self.faded_at_y or math.inf, self.centre.imag)

    def _note(self, time_s: float, observed: Observation, xyxy: Sequence[float]) -> None:
        if observed.score >= self.recent_score:
            self.well_seen = self.width, self.height
        self.recent_score += (observed.score - self.recent_score) * self._share(SCORE_SMOOTHING_S)
        self.is_part, self.foreground, self.standing_s = observed.nested, observed.foreground, observed.standing_s
        self.last_s, self.missing_s, self.cut, self.score = time_s, 0.0, observed.cut, observed.score
        self.hits += 1
        self.guessed += observed.guessed
        self.strong_hits += observed.strong and not observed.nested
        self.score_sum += observed.score
        self.votes = self.votes + observed.votes
        left, top, right, bottom = xyxy
        if self.cut[3]:  # its feet are out of the frame, and smoothing must not bring them in
            bottom = max(bottom, observed.xyxy[3])
        if not self.jumped:
            self.ground = complex((left + right) / 2, bottom)
        self.unreported.append((time_s, (left, top, right, bottom)))


def _measured(xyxy: Box) -> tuple[complex, float, float]:
    left, top, right, bottom = xyxy
    return complex(left + right, top + bottom) / 2, right - left, bottom - top
