"""Read what boxes mean together: a rider and a bicycle are one road user, and a driver is none."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from counter.core.boxes import (
    Array,
    Detections,
    Size,
    areas,
    extents,
    holds,
    intersections,
    iou,
    rotated,
    shares_within,
)
from counter.detect.filter import BoxFilter
from counter.track.flow import Flow
from counter.track.riders import Merger
from counter.track.roles import Roles

FOREGROUND = 0.33  # motion vouches for a box if this share of it differs from the background
COHERENT_POINTS = 2  # it also vouches for a box that holds this many points that move like traffic
LEAST_FOREGROUND = 0.05  # such a box needs only this share of foreground, as little but the lamps may show at night
STRAY_SCORE = 0.45  # under this score, a box around too much is dropped
DIM_SCORE = 0.2  # under this score, a box gives way to any better one that it overlaps
WHOLE_PICTURE = 0.5  # of the frame: a faint box as large as this is the network's guess at the scene itself
LOOSE = 1.5  # a box of this many times a parked vehicle's area takes in something else too
SOLID = 0.5  # from this share of foreground, such a box is a lorry in front of it
NESTED = 0.85  # the share of a box that lies inside a larger one
CLAIMED = 0.3  # the share of a dim box, or of a better one, that the two have in common
EDGE = 0.006  # of the frame: a side this near its edge is cut by it
EDGE_OF_BOX = 0.03  # a large box stops well short of the edge, so this share of its own length counts too
SAME_BOX = 0.6  # the IoU from which a box is one that stood there before
REMEMBERED_S = 5.0  # the longest that a standing box is remembered while it is not drawn


class Observation(NamedTuple):
    """One box, as the tracker reads it."""

    xyxy: tuple[float, float, float, float]
    score: float
    votes: Array  # for each class
    colour: Array
    features: Array
    strong: bool  # it can start a track: at or above `conf`, or moving and at or above `moving_conf`
    nested: bool  # part of another's box: perhaps a cab, a torso or a driver
    cut: tuple[bool, ...]  # which of its four sides lie on the frame's edge
    coherent_points: int  # the points of flow in it that move like traffic
    foreground: float  # the share of it that is
    standing_s: float  # for which the network has drawn this very box
    guessed: bool


@dataclass(frozen=True)
class Observations:
    """One look's boxes, as columns. See `Observation`."""

    xyxy: Array
    score: Array
    votes: Array
    colour: Array
    features: Array
    strong: Array
    nested: Array
    cut: Array
    coherent_points: Array
    foreground: Array
    standing_s: Array
    guessed: Array
    points: Array  # which of the flow's points it holds
    frame: Array  # the xyxy of the frame's own edges, steadied as the boxes are

    def __getitem__(self, row: int) -> Observation:
        return Observation(
            xyxy=tuple(self.xyxy[row].tolist()),
            score=self.score.item(row),
            votes=self.votes[row],
            colour=self.colour[row],
            features=self.features[row],
            strong=self.strong.item(row),
            nested=self.nested.item(row),
            cut=tuple(self.cut[row].tolist()),
            coherent_points=self.coherent_points.item(row),
            foreground=self.foreground.item(row),
            standing_s=self.standing_s.item(row),
            guessed=self.guessed.item(row),
        )


@dataclass
class StandingBoxes:
    """Where boxes have stayed of late, however faint: on signs and shop fronts as on parked cars."""

    xyxy: Array = field(default_factory=lambda: np.empty((0, 4)))
    times_s: Array = field(default_factory=lambda: np.empty((0, 2)))  # when each was first drawn, and last

    def ages_s(self, xyxy: Array) -> Array:
        """For how long each of these boxes has been drawn where it is."""
        same = iou(xyxy, self.xyxy) > SAME_BOX
        return (same * (self.times_s[:, 1] - self.times_s[:, 0])).max(axis=1, initial=0)

    def remember(self, xyxy: Array, time_s: float) -> None:
        same = iou(xyxy, self.xyxy) > SAME_BOX
        self.times_s[same.any(axis=0), 1] = time_s
        new = xyxy[~same.any(axis=1)]
        # One that has stood long is remembered long, as passing traffic hides it.
        first_s, last_s = self.times_s.T
        kept = time_s - last_s <= np.minimum(last_s - first_s, REMEMBERED_S)
        self.xyxy = np.vstack([self.xyxy[kept], new])
        self.times_s = np.vstack([self.times_s[kept], np.full((len(new), 2), time_s)])


def observations(
    found: Detections, flow: Flow, box_filter: BoxFilter, roles: Roles, size: Size, parked_xyxy: Array, racked: Array
) -> Observations:
    """Places come out steadied. `racked` says which of the parked vehicles are two-wheelers, standing empty."""
    parked_xyxy, foreground = flow.pose.boxes(parked_xyxy), flow.foreground(found.xyxy)
    wanted = ~_is_stray(found.xyxy, foreground, parked_xyxy, size) | (found.score >= STRAY_SCORE)
    found, foreground = found[wanted], foreground[wanted]
    coherent_points = holds(found.xyxy, flow.points[flow.coherent]).sum(axis=1)
    moving = foreground > np.where(coherent_points >= COHERENT_POINTS, LEAST_FOREGROUND, FOREGROUND)
    strong = found.score >= np.where(moving, box_filter.moving_conf[found.class_id], box_filter.conf[found.class_id])
    # A rider is above the saddle, and a driver off the ground, only with the picture the right way up.
    upright, upright_size = rotated(found.xyxy, flow.rotation, size)
    merger = Merger(replace(found, xyxy=upright), strong, roles)
    parked_xyxy = rotated(parked_xyxy, flow.rotation, size)[0]
    if roles.two_wheeler.any():
        merger.mount_riders(parked_xyxy[racked])
        merger.join_twins()
    kept = merger.votes.any(axis=1)
    upright, score, strong, classes = (
        column[kept] for column in (merger.xyxy, merger.score, merger.strong, merger.classes)
    )
    # A parked vehicle's box has no claim on what passes it.
    on_parked = shares_within(upright, parked_xyxy).max(axis=1, initial=0) > NESTED
    rivals = ~np.outer(moving[kept] & ~on_parked, on_parked)
    nested = _nested(upright, score, strong, classes, rivals, box_filter.group, roles)
    xyxy = rotated(upright, -flow.rotation, upright_size)[0]
    margin = np.maximum(EDGE * max(size), EDGE_OF_BOX * extents(xyxy))
    steadied = flow.pose.inverse.boxes
    return Observations(
        xyxy=steadied(xyxy),
        score=score,
        votes=merger.votes[kept],
        colour=merger.colour[kept],
        features=merger.features[kept],
        strong=strong,
        nested=nested,
        cut=np.concatenate([xyxy[:, :2] < margin, xyxy[:, 2:] > np.array(size) - margin], axis=1),
        coherent_points=coherent_points[kept],
        foreground=foreground[kept],
        standing_s=np.zeros(len(xyxy)),
        guessed=found.guessed[kept],
        points=holds(xyxy, flow.points),
        frame=steadied(np.array([0, 0, *size])),
    )


def _is_stray(xyxy: Array, foreground: Array, parked_xyxy: Array, size: Size) -> Array:
    """The network also draws faint boxes around the whole scene, and around a parked car with whatever passes it."""
    area = areas(xyxy)
    takes_in = (shares_within(parked_xyxy, xyxy) > NESTED) & (LOOSE * areas(parked_xyxy)[:, None] < area)
    return (area > WHOLE_PICTURE * size[0] * size[1]) | (takes_in.any(axis=0) & (foreground < SOLID))


def _nested(
    xyxy: Array, score: Array, strong: Array, classes: Array, rivals: Array, group: Array, roles: Roles
) -> Array:
    area, height, common = areas(xyxy), xyxy[:, 3] - xyxy[:, 1], intersections(xyxy, xyxy)
    np.fill_diagonal(common, 0)
    shared = common / np.minimum(area[:, None], area)
    # In each of these tables, the row's box is the doubtful one.
    within = (shared > NESTED) & (area[:, None] < area)
    kin, weaker = group[classes][:, None] == group[classes], (score[:, None] < score) & rivals
    part = within & kin & (score > 0.6 * score[:, None]) & strong
    around_two = (within & kin).T & ~part.T & weaker
    claimed = (shared > CLAIMED) & weaker & (score[:, None] < DIM_SCORE)
    raised = (xyxy[:, 3] - xyxy[:, 3:]) / height  # off the ground that the other stands on
    aboard = within & roles.person[classes][:, None] & (raised > 0.12) & strong
    aboard &= roles.two_wheeler[classes] | (roles.vehicle[classes] & (height[:, None] < 0.75 * height))
    return (part | around_two | claimed | aboard).any(axis=1)
