"""One road user: where it is, how it moves, what it looks like and what it is."""

import math
from dataclasses import dataclass

import numpy as np

from counter.boxes import Array

# Distances are in box sizes (the root of the box's area), so nothing depends on the resolution.
JITTER = 0.07  # of a detected box's centre
WALKING = (1.5, 0.7)  # the spread of a newcomer's speed, and how much speed wanders in a second
DRIVING = (4.0, 2.0)
SIZE_SETTLES_S = 0.15
HIDDEN_BELOW = 0.85  # a box this much shorter than usual is taken to be partly hidden
HIDDEN_SETTLES_S = 1.0
COLOUR_SETTLES_S = 1.0
DRIFT_SETTLES_S = 0.5
PARKED_AFTER_S = 2.0
PARKED_WITHIN = 0.3


@dataclass(slots=True)
class Sighting:
    """One detection, as the tracker reads it."""

    xyxy: Array
    score: float
    class_id: int
    colour: Array
    strong: bool  # at or above `conf`
    nested: bool  # inside another's box: perhaps a cab, a torso or a driver
    crowded: bool  # shares its box with another, so its colours are mixed
    cut: Array  # which of its four sides lie on the frame's edge


class Track:
    def __init__(self, key: int, time_s: float, seen: Sighting, family: int, class_count: int, drives: bool) -> None:
        self.key = key  # unique from birth, for drawing
        self.id = 0  # given once it is confirmed as a road user
        self.family = family
        self.first_s = self.last_s = time_s
        self.missing_s = 0.0  # observed time since it was last seen
        self.centre = (seen.xyxy[:2] + seen.xyxy[2:]) / 2
        self.extent = seen.xyxy[2:] - seen.xyxy[:2]
        self.velocity = np.zeros(2)
        self.drift = np.zeros(2)  # velocity over a longer time, to carry it through an occlusion
        speed, self.wander = DRIVING if drives else WALKING
        self.variance = (JITTER**2, 0.0, speed**2)  # Kalman: of place, of place with speed, of speed
        self.colour = seen.colour
        self.votes = np.zeros(class_count)
        self.hits = self.clear_hits = self.free_hits = 0
        self.rejoins = 0
        self.rest = (self.centre, time_s)  # where it has stayed, and since when
        self.cut = seen.cut
        self.born_cut = bool(seen.cut.any())
        self.unreported: list[tuple[float, Array]] = []
        self._count(time_s, seen)

    @property
    def size(self) -> float:
        return math.sqrt(self.extent[0] * self.extent[1])

    @property
    def xyxy(self) -> Array:
        return np.concatenate([self.centre - self.extent / 2, self.centre + self.extent / 2])

    @property
    def parked(self) -> bool:
        return self.last_s - self.rest[1] >= PARKED_AFTER_S

    def spread(self, elapsed_s: float) -> tuple[float, float, float]:
        """`variance` after `elapsed_s` unseen."""
        place, both, speed = self.variance
        noise = self.wander**2 * elapsed_s
        return (
            place + elapsed_s * (2 * both + elapsed_s * (speed + noise / 3)),
            both + elapsed_s * (speed + noise / 2),
            speed + noise,
        )

    def update(self, time_s: float, seen: Sighting) -> None:
        elapsed_s = self.missing_s
        expected = self.centre if self.parked else self.centre + self.velocity * elapsed_s
        centre, extent = self._whole_box(seen, expected, elapsed_s)
        place, both, speed = self.spread(elapsed_s)
        total = place + (JITTER if seen.strong else 1.5 * JITTER) ** 2
        surprise = centre - expected
        if self.hits == 1 and math.hypot(*surprise) > self.size / 2:  # faster than any prior allows for
            self.centre, self.velocity = centre, surprise / elapsed_s
        else:
            self.centre = expected + surprise * (place / total)
            self.velocity = self.velocity + surprise * (both / total)
        self.variance = (place - place * place / total, both - place * both / total, speed - both * both / total)
        self.extent = self.extent + (extent - self.extent) * self._share(elapsed_s, SIZE_SETTLES_S)
        self.drift = self.drift + (self.velocity - self.drift) * self._share(elapsed_s, DRIFT_SETTLES_S)
        if not seen.crowded:
            self.colour = self.colour + (seen.colour - self.colour) * self._share(elapsed_s, COLOUR_SETTLES_S)
        if math.dist(self.centre, self.rest[0]) > PARKED_WITHIN * self.size:
            self.rest = (self.centre, time_s)
        self.last_s, self.missing_s, self.cut = time_s, 0.0, seen.cut
        self._count(time_s, seen)

    def continues(self, earlier: "Track") -> None:
        """Take over from a track that was lost."""
        self.id, self.first_s, self.rejoins = earlier.id, earlier.first_s, earlier.rejoins + 1
        self.votes += earlier.votes
        self.hits += earlier.hits
        self.colour = (self.colour + earlier.colour) / 2
        self.unreported = [point for point in self.unreported if point[0] > earlier.last_s]
        if math.dist(self.centre, earlier.rest[0]) <= PARKED_WITHIN * self.size:
            self.rest = earlier.rest

    def _share(self, elapsed_s: float, settles_s: float) -> float:
        """The weight of a new value in a running mean. One sighting after a long absence does not outweigh the rest."""
        return max(1 / (self.hits + 1), 1 - math.exp(-min(elapsed_s, 0.25) / settles_s))

    def _whole_box(self, seen: Sighting, expected: Array, elapsed_s: float) -> tuple[Array, Array]:
        """The centre and extent of the whole object, where the frame or something nearer hides a part."""
        centre, extent = (seen.xyxy[:2] + seen.xyxy[2:]) / 2, seen.xyxy[2:] - seen.xyxy[:2]
        for axis in (0, 1):
            lacking = self.extent[axis] - extent[axis]
            if lacking <= 0:
                continue
            if seen.cut[axis] != seen.cut[axis + 2]:
                side = -1.0 if seen.cut[axis] else 1.0
            elif axis == 1 and self.hits > 2 and extent[1] < HIDDEN_BELOW * self.extent[1]:
                side = float(np.clip((expected[1] - centre[1]) / (lacking / 2), -1, 1))
                lacking *= 1 - SIZE_SETTLES_S / HIDDEN_SETTLES_S
            else:
                continue
            centre[axis] += side * lacking / 2
            extent[axis] += lacking
        return centre, extent

    def _count(self, time_s: float, seen: Sighting) -> None:
        self.hits += 1
        self.free_hits += not seen.nested
        self.clear_hits += seen.strong and not seen.nested
        self.votes[seen.class_id] += seen.score
        self.unreported.append((time_s, self.xyxy))
