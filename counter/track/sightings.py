"""Read what boxes mean together: a rider and a bicycle are one road user, and a driver is none."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import supervision as sv

from counter.boxes import Array, Detections, Size, extents
from counter.config import PEOPLE, TWO_WHEELERS, VEHICLES
from counter.detect.rules import Rules
from counter.track.track import Sighting

NESTED = 0.85  # the share of a box that lies inside a larger one
CROWDED = 0.35
EDGE = 0.006  # of the frame: a side this near its edge is cut by it


class Roles:
    """What each class is to the tracker."""

    def __init__(self, names: Sequence[str], group: Array) -> None:
        self.person, self.two_wheeler, self.vehicle = (
            np.isin(names, kind) for kind in (PEOPLE, TWO_WHEELERS, VEHICLES)
        )
        # A track can be matched by any class of its family. A rider is often seen without the bicycle.
        self.family = group.copy()
        for kin in (self.vehicle, self.person | self.two_wheeler):
            self.family[np.isin(self.family, self.family[kin])] = self.family.max() + 1


def sightings(found: Detections, rules: Rules, roles: Roles, size: Size, parked_xyxy: Array) -> list[Sighting]:
    """`parked_xyxy` are the two-wheelers known to stand empty; walking past one is not riding it."""
    strong = found.score >= rules.conf[found.class_id]
    found, strong = _mount_riders(found, strong, roles, parked_xyxy)
    xyxy, classes = found.xyxy, found.class_id
    width, height = extents(xyxy).T
    area = width * height
    shared = sv.box_iou_batch(xyxy, xyxy, sv.OverlapMetric.IOS)
    np.fill_diagonal(shared, 0)
    within = (shared > NESTED) & (area[:, None] < area)
    kin = rules.group[classes][:, None] == rules.group[classes]
    # Of a part and its whole the part is the doubtful one, unless the whole is weak: that is a box around two.
    part = within & kin & (found.score > 0.6 * found.score[:, None]) & strong
    whole = (within & kin).T & ~part.T & (found.score > found.score[:, None])
    aboard = within & roles.person[classes][:, None] & roles.vehicle[classes]
    aboard &= (xyxy[:, 3:] < xyxy[:, 3] - 0.15 * height) & (height[:, None] < 0.75 * height)
    pillion = (
        within & roles.person[classes][:, None] & roles.two_wheeler[classes] & (xyxy[:, 3:] < xyxy[:, 3] - 0.1 * height)
    )
    nested = (part | whole | aboard | pillion).any(axis=1)
    crowded = ((shared > CROWDED) & strong & (xyxy[:, 3:] < xyxy[:, 3])).any(axis=1)
    margin = EDGE * max(size)
    cut = np.concatenate([xyxy[:, :2] < margin, xyxy[:, 2:] > np.array(size) - margin], axis=1)
    columns: tuple[Any, ...] = (
        xyxy,
        found.score.tolist(),
        classes.tolist(),
        found.colour,
        strong.tolist(),
        nested.tolist(),
        crowded.tolist(),
        cut,
    )
    return [Sighting(*row) for row in zip(*columns)]


def _mount_riders(found: Detections, strong: Array, roles: Roles, parked_xyxy: Array) -> tuple[Detections, Array]:
    """Merge each person who sits on a two-wheeler into its box."""
    people, cycles = np.flatnonzero(roles.person[found.class_id]), np.flatnonzero(roles.two_wheeler[found.class_id])
    if len(cycles) and len(parked_xyxy):
        cycles = cycles[sv.box_iou_batch(found.xyxy[cycles], parked_xyxy).max(axis=1) < 0.6]
    if not len(people) or not len(cycles):
        return found, strong
    person, cycle = found.xyxy[people, None], found.xyxy[cycles]
    width, height = extents(cycle).T
    off_centre = abs((person[..., 0] + person[..., 2]) - (cycle[:, 0] + cycle[:, 2])) / 2 / width
    feet = (person[..., 3] - cycle[:, 1]) / height  # 0 at the top of the two-wheeler, 1 on the ground
    tall = extents(person)[..., 1] / height
    seated = (off_centre < 0.4) & (feet > 0.2) & (feet < 1.1) & (tall > 0.45) & (tall < 2.8)
    seated &= person[..., 1] < cycle[:, 1] + 0.15 * height
    xyxy, score, colour, strong = found.xyxy.copy(), found.score.copy(), found.colour.copy(), strong.copy()
    keep = np.ones(len(found), bool)
    for row in np.flatnonzero(seated.any(axis=1))[::-1]:  # the strongest person last, so its colours stay
        rider, mount = people[row], cycles[np.where(seated[row], off_centre[row], np.inf).argmin()]
        xyxy[mount] = [*np.minimum(xyxy[mount, :2], xyxy[rider, :2]), *np.maximum(xyxy[mount, 2:], xyxy[rider, 2:])]
        score[mount], colour[mount] = max(score[mount], score[rider]), colour[rider]
        strong[mount] |= strong[rider]
        keep[rider] = False
    return Detections(xyxy, score, found.class_id, colour)[keep], strong[keep]
