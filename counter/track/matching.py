"""The cost of saying that two boxes are one road user: the log of the odds against it.

Each cost is a weighted sum of clues. The weights are a logistic fit to labelled tracks; see docs/figures.md.
"""

import math
from typing import Any

import numpy as np

from counter.boxes import Array, Size, centres, extents
from counter.track.overlap import buffered_iou
from counter.track.sightings import Roles, Sightings
from counter.track.track import JITTER, Track

NEVER = 1e6
FOLLOWING = {
    "base": -5.0,
    "surprise": 2.3,
    "apart": 4.0,
    "width": 0.8,
    "height": 0.4,
    "colour": 17.0,
    "faintness": 0.7,
    "nested": 1.1,
    "young": 0.3,
    "dormant": 1.0,
    "strangeness": 2.0,
}
REJOINING = {
    "base": -5.6,
    "surprise": 1.9,
    "vagueness": 1.2,
    "turn": 0.7,
    "reversal": 2.0,
    "width": 0.9,
    "height": 0.8,
    "colour": 20.5,
    "entered": 3.3,
    "left": 1.0,
    "faintness": 0.7,
    "overlap in time": 1.3,
    "strangeness": 2.0,
}
MOST_FOLLOWING_COST = 3.0
MOST_REJOINING_COST = 2.0
MOST_LEAP = 2.2  # box lengths between a newcomer's first two sightings
MOST_LEAP_COST = 7.0
SHAPE_SPREAD = np.array([0.3, 0.15])  # of the log of width and of height; a stride changes a walker's width
REJOIN_SPREAD = (0.3, 0.4)  # box sizes at once, and for each second unseen

Clues = dict[str, Any]


def _weighed(clues: Clues, weights: dict[str, float]) -> Array:
    return np.asarray(sum((weights[name] * clue for name, clue in clues.items()), weights["base"]))


def _column(tracks: list[Track], name: str) -> Array:
    return np.array([getattr(track, name) for track in tracks])


def _likeness(
    tracks: list[Track], extent: Array, other_extent: Array, colour: Array, votes: Array, roles: Roles
) -> Clues:
    """The clues of shape, colour and class. Those of shape are heavy-tailed, as a half-hidden box has quite another."""
    shape = np.log1p((np.log(other_extent / extent[:, None]) / SHAPE_SPREAD) ** 2)
    ours = _column(tracks, "votes")
    strangeness = ours @ roles.strangeness @ votes.T / np.outer(ours.sum(axis=1), votes.sum(axis=1))
    return {
        "width": shape[..., 0],
        "height": shape[..., 1],
        "colour": abs(_column(tracks, "colour")[:, None] - colour).mean(axis=2),
        "strangeness": strangeness,
    }


def following_clues(tracks: list[Track], seen: Sightings, roles: Roles, size: Size) -> Clues:
    centre = _column(tracks, "centre") + _column(tracks, "velocity") * _column(tracks, "coasted_s")[:, None]
    extent = _column(tracks, "extent")
    expected = np.concatenate([centre - extent / 2, centre + extent / 2], axis=1).clip(0, size * 2)
    expected[:, 2:] = np.maximum(expected[:, 2:], expected[:, :2] + 1)
    ours, theirs = extents(expected), extents(seen.xyxy)
    # Where one box is a part of the other, their centres differ though nothing moved.
    moved = np.maximum(abs(centres(seen.xyxy) - centres(expected)[:, None]) - abs(theirs - ours[:, None]) / 4, 0)
    variance = np.array([[track.spread()[0] + JITTER**2] for track in tracks])
    surprise = (moved**2).sum(axis=2) / (extent.prod(axis=1, keepdims=True) * variance)
    clues = _likeness(tracks, ours, theirs, seen.colour, seen.votes, roles)
    return clues | {
        "surprise": np.where(surprise > 30, NEVER, np.log1p(surprise / 4)),
        "apart": 1 - buffered_iou(expected, seen.xyxy),
        "faintness": -np.log(seen.score),
        "nested": seen.nested,
        "young": _column(tracks, "id")[:, None] == 0,
        "dormant": _column(tracks, "missing_s")[:, None] > 1,
    }


def following_cost(tracks: list[Track], seen: Sightings, roles: Roles, size: Size) -> Array:
    """For each track and each sighting, the cost of the one going on as the other."""
    return _weighed(following_clues(tracks, seen, roles, size), FOLLOWING)


def leap_cost(tracks: list[Track], seen: Sightings, roles: Roles) -> Array:
    """For tracks seen once, whose speed is unknown and may be more than their own length a frame."""
    extent = _column(tracks, "extent")
    leap = np.linalg.norm(centres(seen.xyxy) - _column(tracks, "centre")[:, None], axis=2) / extent.max(axis=1)[:, None]
    clues = _likeness(tracks, extent, extents(seen.xyxy), seen.colour, seen.votes, roles)
    unlike = clues["width"] + clues["height"] + 30 * clues["colour"] + 5 * clues["strangeness"]
    faint = -np.log(seen.score * _column(tracks, "belief")[:, None])
    return np.where(leap > MOST_LEAP, NEVER, 2 * leap + unlike + faint)


def rejoining_clues(lost: list[Track], young: list[Track], roles: Roles) -> Clues:
    motion = np.array([[_motion_clues(earlier, later) for later in young] for earlier in lost])
    extent, colour, votes = (_column(young, name) for name in ("extent", "colour", "votes"))
    clues = _likeness(lost, _column(lost, "extent"), extent, colour, votes, roles)
    at_edge = _column(lost, "cut").any(axis=1, keepdims=True)
    return clues | {
        "surprise": motion[..., 0],
        "vagueness": motion[..., 1],
        "turn": motion[..., 2],
        "reversal": motion[..., 3],
        "entered": _column(young, "born_cut") & ~at_edge,
        "left": at_edge,
        "faintness": -np.log(_column(young, "belief")),
        "overlap in time": _column(lost, "last_s")[:, None] >= _column(young, "first_s"),
    }


def rejoining_cost(lost: list[Track], young: list[Track], roles: Roles) -> Array:
    """For each lost track and each young one, the cost of the one being the other seen again."""
    return _weighed(rejoining_clues(lost, young, roles), REJOINING)


def _motion_clues(lost: Track, young: Track) -> tuple[float, ...]:
    """By where each of the two would have been while it was hidden."""
    if lost.last_s > young.last_s - min(0.5, (young.last_s - young.first_s) / 2):
        return NEVER, 0, 0, 0
    time_s, xyxy = next(point for point in young.unreported if point[0] > lost.last_s)
    hidden_s = max(0.0, lost.missing_s - (young.last_s - time_s))
    size = max(lost.size, young.size)
    moved = centres(xyxy) - lost.centre
    moved = np.sign(moved) * np.maximum(abs(moved) - abs(extents(xyxy) - lost.extent) / 2, 0)
    if lost.parked:
        walked = young.drift * min(hidden_s, 2)
        miss = min(math.hypot(*moved), math.dist(moved, walked / 2))
        spread = REJOIN_SPREAD[0] + math.hypot(*walked) / size / 4
    else:
        guesses = (lost.drift, young.drift, (lost.drift + young.drift) / 2)
        miss = sum(sorted(math.dist(moved, guess * hidden_s) for guess in guesses)[:2]) / 2
        spread = REJOIN_SPREAD[0] + hidden_s * (REJOIN_SPREAD[1] + math.hypot(*guesses[2]) / size / 8)
    surprise = (miss / size / spread) ** 2
    turn = math.dist(lost.drift, young.drift) / size / (lost.wander * math.sqrt(1 + hidden_s))
    against = float(-lost.drift @ young.drift) / size**2
    reversal = max(0, against) / (math.hypot(*lost.drift) * math.hypot(*young.drift) / size**2 + 0.05)
    unlikely = NEVER if surprise > 16 else math.log1p(2 * surprise)
    return unlikely, math.log(spread / REJOIN_SPREAD[0]), math.log1p(turn**2), reversal
