"""One road user: where it is, how it moves, what it looks like and what it is."""

import math

import numpy as np

from counter.boxes import Array, centres, extents
from counter.track.sightings import Sightings

# Distances are in box sizes (the root of the box's area), so nothing depends on the resolution.
JITTER = 0.1  # of a detected box's centre
WALKING = (1.5, 1.1)  # the spread of a newcomer's speed, and how much speed wanders in a second
DRIVING = (4.0, 2.0)
SIZE_SETTLES_S = 0.15
HIDDEN_BELOW = 0.75  # a box this much shorter than usual is taken to be partly hidden
HIDDEN_SETTLES_S = 1.0
COLOUR_SETTLES_S = 1.0
DRIFT_SETTLES_S = 0.5
BELIEF_SETTLES_S = 0.7
LURCH = 0.2  # a step of this size that its speed does not explain may be one bad box
PARKED_AFTER_S = 2.0
PARKED_WITHIN = 0.3
FADED_RISE, FADED_SCORE = 2.0, 0.45  # a vehicle this far up the picture from where it began, and this faint, is distant
RETURN = 1.0


class Track:
    def __init__(self, key: int, time_s: float, seen: Sightings, row: int, walks: bool) -> None:
        self.key = key  # unique from birth, for drawing
        self.id = 0  # given once it is confirmed as a road user
        self.first_s = self.last_s = time_s
        self.missing_s = 0.0  # observed time since it was last seen
        self.origin = self.centre = centres(seen.xyxy[row])
        self.extent = extents(seen.xyxy[row])
        self.velocity = np.zeros(2)
        self.drift = np.zeros(2)  # velocity over a longer time, to carry it through an occlusion
        self.walks = walks
        speed, self.wander = WALKING if walks else DRIVING
        self.variance = (JITTER**2, 0.0, speed**2)  # Kalman: of place, of place with speed, of speed
        self.colour = seen.colour[row]
        self.votes = np.zeros_like(seen.votes[row])
        self.belief = 0.0  # its recent scores
        self.score_sum = 0.0
        self.looks = 1  # since it was first seen
        self.hits = self.clear_hits = self.free_hits = self.rejoins = 0
        self.rest = (self.centre, time_s)  # where it has stayed, and since when
        self.faded_at_y = math.inf  # the highest place at which it was distant
        self.born_cut = bool(seen.cut[row].any())
        self.lurched = False  # its latest point waits for the next to bear it out
        self.tried = False  # against the lost tracks
        self.unreported: list[tuple[float, Array]] = []
        self._note(time_s, seen, row)

    @property
    def size(self) -> float:
        return math.sqrt(self.extent[0] * self.extent[1])

    @property
    def xyxy(self) -> Array:
        return np.concatenate([self.centre - self.extent / 2, self.centre + self.extent / 2])

    @property
    def parked(self) -> bool:
        return self.last_s - self.rest[1] >= PARKED_AFTER_S

    @property
    def coasted_s(self) -> float:
        """How long it has been moving unseen. What is parked stays put."""
        return min(self.missing_s, 0.2) if self.parked else self.missing_s

    @property
    def came_back(self) -> bool:
        """A vehicle that fades into the distance and returns is another: the track has slipped to oncoming traffic."""
        return bool(self.centre[1] - self.faded_at_y > RETURN * self.size)

    def spread(self) -> tuple[float, float, float]:
        """`variance` now."""
        (place, both, speed), elapsed_s = self.variance, self.coasted_s
        noise = self.wander**2 * elapsed_s
        return (
            place + elapsed_s * (2 * both + elapsed_s * (speed + noise / 3)),
            both + elapsed_s * (speed + noise / 2),
            speed + noise,
        )

    def update(self, time_s: float, seen: Sightings, row: int) -> None:
        if self.hits == 2 and self.lurched:
            self._forget_a_false_start(centres(seen.xyxy[row]))
        expected = self.centre + self.velocity * self.coasted_s
        centre, extent = self._whole_box(seen.xyxy[row], seen.cut[row], expected)
        place, both, speed = self.spread()
        total = place + (JITTER * (1.5 if seen.nested[row] else 1)) ** 2
        surprise = centre - expected
        self.lurched = math.hypot(*surprise) > max(LURCH * self.size, 2 * math.dist(expected, self.centre))
        if self.hits == 1 and self.lurched:  # perhaps faster than any prior allows for
            self.centre, self.velocity = centre, surprise / self.missing_s
        else:
            self.centre = expected + surprise * (place / total)
            self.velocity = self.velocity + surprise * (both / total)
        self.variance = (place - place * place / total, both - place * both / total, speed - both * both / total)
        self.extent = self.extent + (extent - self.extent) * self._share(SIZE_SETTLES_S)
        self.drift = self.drift + (self.velocity - self.drift) * self._share(DRIFT_SETTLES_S, self.hits)
        if not seen.crowded[row]:
            self.colour = self.colour + (seen.colour[row] - self.colour) * self._share(COLOUR_SETTLES_S)
        if math.dist(self.centre, self.rest[0]) > PARKED_WITHIN * self.size:
            self.rest = (self.centre, time_s)
        if self.belief < FADED_SCORE and self.origin[1] - self.centre[1] > FADED_RISE * self.size and not self.walks:
            self.faded_at_y = min(self.faded_at_y, self.centre[1])
        self._note(time_s, seen, row)

    def start_again(self, number: int) -> None:
        """As another road user, from the last point, so that no step is lost between the two."""
        self.id, self.first_s, self.rejoins = number, self.last_s, 0
        self.origin, self.faded_at_y = self.centre, math.inf
        self.votes, self.score_sum, self.hits = self.votes * (3 / self.hits), self.belief * 3, 3
        self.unreported = self.unreported or [(self.last_s, self.xyxy)]
        self.lurched = False

    def continues(self, earlier: "Track") -> None:
        """Take over from a track that was lost."""
        self.id, self.first_s, self.rejoins = earlier.id, earlier.first_s, earlier.rejoins + 1
        self.origin, self.faded_at_y = earlier.origin, earlier.faded_at_y
        self.votes += earlier.votes
        self.hits += earlier.hits
        self.score_sum += earlier.score_sum
        self.colour = (self.colour + earlier.colour) / 2
        self.unreported = [point for point in self.unreported if point[0] > earlier.last_s]
        if math.dist(self.centre, earlier.rest[0]) <= PARKED_WITHIN * self.size:
            self.rest = earlier.rest

    def _forget_a_false_start(self, third: Array) -> None:
        if math.dist(third, self.centre) < math.dist(self.centre, self.origin) / 4:
            self.origin, self.velocity, self.drift = self.centre, np.zeros(2), np.zeros(2)
            del self.unreported[0]

    def _share(self, settles_s: float, count: int = 0) -> float:
        """The weight of a new value in a running mean. One sighting after a long absence does not outweigh the rest."""
        return max(1 / (count or self.hits + 1), 1 - math.exp(-min(self.missing_s, 0.25) / settles_s))

    def _whole_box(self, xyxy: Array, cut: Array, expected: Array) -> tuple[Array, Array]:
        """The centre and extent of the whole object, where the frame or something nearer hides a part."""
        centre, extent = centres(xyxy), extents(xyxy)
        shrinkage = 1 if self.walks else min(1, extent[0] / self.extent[0])  # what drives away narrows too
        for axis in (0, 1):
            lacking = self.extent[axis] - extent[axis]
            if lacking <= 0:
                continue
            if cut[axis] != cut[axis + 2]:
                side = -1.0 if cut[axis] else 1.0
            elif axis == 1 and self.hits > 2 and extent[1] < HIDDEN_BELOW * self.extent[1] * shrinkage:
                side = max(-1.0, min(1.0, (expected[1] - centre[1]) / (lacking / 2)))
                lacking *= 1 - SIZE_SETTLES_S / HIDDEN_SETTLES_S
            else:
                continue
            centre[axis] += side * lacking / 2
            extent[axis] += lacking
        return centre, extent

    def _note(self, time_s: float, seen: Sightings, row: int) -> None:
        score, free = float(seen.score[row]), not seen.nested[row]
        self.belief += (score - self.belief) * self._share(BELIEF_SETTLES_S)
        self.last_s, self.missing_s = time_s, 0.0
        self.cut = seen.cut[row]
        self.hits += 1
        self.free_hits += free
        self.clear_hits += free and bool(seen.strong[row])
        self.score_sum += score
        self.votes += seen.votes[row]
        xyxy = self.xyxy
        if self.cut[3]:  # its feet are out of the frame, and smoothing must not bring them in
            xyxy[3] = max(xyxy[3], seen.xyxy[row, 3])
        self.unreported.append((time_s, xyxy))
