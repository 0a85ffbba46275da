"""Read what boxes mean together: a rider and a bicycle are one road user, and a driver is none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from counter.boxes import Array, Detections, Size, extents
from counter.config import PEOPLE, TWO_WHEELERS, VEHICLES
from counter.detect.rules import Rules
from counter.track.overlap import iou, share_of_smaller

NESTED = 0.85  # the share of a box that lies inside a larger one
TWINS = 0.55  # the IoU of two boxes around one object
FAINT = 0.45  # a score
RIDING_SHARE = 0.15  # of the votes: a rider's bicycle is missed far more often than a walker is given one
CROWDED = 0.35
EDGE = 0.006  # of the frame: a side this near its edge is cut by it
EDGE_OF_BOX = 0.03  # or of the box, if that is more: a large one stops well short


@dataclass(frozen=True)
class Sightings:
    """One look's boxes, as the tracker reads them. A row for each."""

    xyxy: Array
    score: Array
    votes: Array  # a column for each class
    colour: Array
    strong: Array  # at or above `conf`
    nested: Array  # part of another's box: perhaps a cab, a torso or a driver
    crowded: Array  # partly behind another, so its colours are mixed
    cut: Array  # which of its four sides lie on the frame's edge

    def __len__(self) -> int:
        return len(self.score)


class Roles:
    """What each class is to the tracker."""

    def __init__(self, names: Sequence[str], group: Array) -> None:
        self.names = tuple(names)
        self.person, self.two_wheeler, self.vehicle = (
            np.isin(names, kind) for kind in (PEOPLE, TWO_WHEELERS, VEHICLES)
        )
        kin = group[:, None] == group
        for kind in (self.two_wheeler, self.vehicle):
            kin |= np.outer(kind, kind)
        road_user = self.person | self.two_wheeler | self.vehicle
        # How unlikely the network is to call one object both. A rider is often seen without the
        # bicycle, and a scooter as a small car.
        self.strangeness = np.select(
            [
                kin,
                np.outer(self.person, self.vehicle) | np.outer(self.vehicle, self.person),
                np.outer(road_user, road_user),
            ],
            [0.0, 1.0, 0.3],
            default=10.0,
        )

    def vote(self, votes: Array) -> str:
        riding = votes * self.two_wheeler
        return self.names[(riding if riding.sum() >= RIDING_SHARE * votes.sum() else votes).argmax()]


def sightings(found: Detections, rules: Rules, roles: Roles, size: Size, parked_xyxy: Array) -> Sightings:
    """`parked_xyxy` are the two-wheelers known to stand empty; walking past one is not riding it."""
    merger = _Merger(found, found.score >= rules.conf[found.class_id], roles)
    if roles.two_wheeler.any():
        merger.mount_riders(parked_xyxy)
        merger.join_twins()
    keep = merger.votes.any(axis=1)
    xyxy, score, strong, classes = (
        column[keep] for column in (merger.xyxy, merger.score, merger.strong, merger.classes)
    )
    width, height = extents(xyxy).T
    area = width * height
    shared = share_of_smaller(xyxy, xyxy)
    np.fill_diagonal(shared, 0)
    common = shared * np.minimum(area[:, None], area)
    overlap = common / np.maximum(area[:, None] + area - common, 1e-9)
    # In each of these tables, the row's box is the doubtful one.
    within = (shared > NESTED) & (area[:, None] < area)
    kin, weaker = rules.group[classes][:, None] == rules.group[classes], score[:, None] < score
    part = within & kin & (score > 0.6 * score[:, None]) & strong
    around_two = (within & kin).T & ~part.T & weaker
    echo = (overlap > np.where(kin, TWINS - 0.15, 0.75)) & weaker & (score[:, None] < FAINT)
    raised = (xyxy[:, 3] - xyxy[:, 3:]) / height  # off the ground that the other stands on
    aboard = within & roles.person[classes][:, None] & (raised > 0.12) & strong
    aboard &= roles.two_wheeler[classes] | (roles.vehicle[classes] & (height[:, None] < 0.75 * height))
    nested = (part | around_two | echo | aboard).any(axis=1)
    crowded = ((shared > CROWDED) & (score > FAINT) & (raised > 0)).any(axis=1)
    margin = np.maximum(EDGE * max(size), EDGE_OF_BOX * extents(xyxy))
    cut = np.concatenate([xyxy[:, :2] < margin, xyxy[:, 2:] > np.array(size) - margin], axis=1)
    return Sightings(xyxy, score, merger.votes[keep], merger.colour[keep], strong, nested, crowded, cut)


class _Merger:
    """Joins boxes that are one road user. A box that is merged away is left with no votes."""

    def __init__(self, found: Detections, strong: Array, roles: Roles) -> None:
        self.xyxy, self.score, self.classes, self.colour = (
            column.copy() for column in (found.xyxy, found.score, found.class_id, found.colour)
        )
        self.strong, self._roles = strong, roles
        self.votes = np.eye(len(roles.names))[found.class_id] * found.score[:, None]

    def mount_riders(self, parked_xyxy: Array) -> None:
        roles = self._roles
        people = np.flatnonzero(roles.person[self.classes])
        mounts = np.flatnonzero((roles.two_wheeler | roles.vehicle)[self.classes])
        if len(mounts) and len(parked_xyxy):
            mounts = mounts[iou(self.xyxy[mounts], parked_xyxy).max(axis=1) < 0.6]
        if not len(people) or not len(mounts):
            return
        person, mount = self.xyxy[people, None], self.xyxy[mounts]
        width, height = extents(mount).T
        off_centre = abs(person[..., 0] + person[..., 2] - mount[:, 0] - mount[:, 2]) / 2 / width
        head, feet = ((person[..., side] - mount[:, 1]) / height for side in (1, 3))  # 0 at its top, 1 on the ground
        seated = (off_centre < 0.4) & (feet > 0.2) & (feet < 1.1) & (head < 0.15) & (head > -2) & (feet - head > 0.45)
        # A car so narrow that one person sticks out of most of it is a scooter.
        scooter = (extents(person)[..., 0] > 0.42 * width) & (off_centre < 0.25) & (head < -0.15) & (feet < 0.8)
        seated &= roles.two_wheeler[self.classes[mounts]] | scooter
        for row in np.flatnonzero(seated.any(axis=1))[::-1]:  # the strongest person last, so its colours stay
            rider, ridden = people[row], mounts[np.where(seated[row], off_centre[row], np.inf).argmin()]
            if roles.vehicle[self.classes[ridden]]:
                self.votes[ridden, roles.two_wheeler.argmax()] += self.score[rider]
            self.colour[ridden] = self.colour[rider]
            self._merge(rider, ridden)

    def join_twins(self) -> None:
        """A car's box and a two-wheeler's around the same thing."""
        cycles = np.flatnonzero(self._roles.two_wheeler[self.classes])
        cars = np.flatnonzero(self._roles.vehicle[self.classes])
        if len(cycles) and len(cars):
            overlap = iou(self.xyxy[cars], self.xyxy[cycles])
            for row in np.flatnonzero(overlap.max(axis=1) > TWINS):
                self._merge(cars[row], cycles[overlap[row].argmax()])

    def _merge(self, gone: int, kept: int) -> None:
        both = self.xyxy[[gone, kept]]
        self.xyxy[kept] = [*both[:, :2].min(axis=0), *both[:, 2:].max(axis=0)]
        self.score[kept] = max(self.score[kept], self.score[gone])
        self.strong[kept] |= self.strong[gone]
        self.votes[kept] += self.votes[gone]
        self.votes[gone] = 0
