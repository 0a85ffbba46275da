"""The cost of saying that a box, or a new track, is a known road user, or that a faint track is one at all.

Each cost is a weighted sum of clues: the log of the odds against, shifted so that whatever is under 0 is accepted.
benchmarks/fit.py makes the weights.
"""

import json
import math
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from counter.core.boxes import Array, Size, centres, extents, grown, iou
from counter.track.roles import Roles
from counter.track.sightings import Sightings
from counter.track.track import JITTER, Track

NEVER = 1e6
WEIGHTS: dict[str, dict[str, float]] = json.loads(Path(__file__).with_name("weights.json").read_bytes())
FOLLOWING_GATE, REJOINING_GATE = 30, 16  # squared Mahalanobis distances beyond which no clue can help
MOST_LEAP = 2.2  # box lengths between a newcomer's first two sightings
MOST_LEAP_COST = 7.0  # a leap of two lengths passes only if the boxes are alike and sure
SHAPE_SPREAD = np.array([0.3, 0.15])  # of the log of width and of height; a stride changes a walker's width
REJOIN_SPREAD = (0.3, 0.4)  # box sizes at once, and for each second unseen

Clues = dict[str, Any]


def _weighed(clues: Clues, weights: dict[str, float]) -> Array:
    return np.asarray(sum((weights[name] * clue for name, clue in clues.items()), weights["base"]))


def _column(tracks: list[Track], name: str) -> Array:
    return np.array(list(map(attrgetter(name), tracks)))


def _extents(tracks: list[Track]) -> Array:
    return np.array([(track.width, track.height) for track in tracks])


def _likeness(
    tracks: list[Track], extent: Array, other_extent: Array, colour: Array, votes: Array, roles: Roles
) -> Clues:
    """The clues of shape, colour and class. Those of shape are heavy-tailed, as a half-hidden box has quite another."""
    shape = np.log1p(((np.log(other_extent) - np.log(extent)[:, None]) / SHAPE_SPREAD) ** 2)
    ours = _column(tracks, "votes")
    return {
        "width": shape[..., 0],
        "height": shape[..., 1],
        "colour": abs(_column(tracks, "colour")[:, None] - colour).mean(axis=2),
        "class mismatch": ours @ roles.mismatch @ votes.T / np.outer(ours.sum(axis=1), votes.sum(axis=1)),
    }


def following_clues(tracks: list[Track], held: Array, seen: Sightings, roles: Roles, size: Size) -> Clues:
    """`held` says which of the flow's points were in each track's box at the last look."""
    expected = _column(tracks, "xyxy").clip(-seen.shake, size * 2 - seen.shake)
    expected[:, 2:] = np.maximum(expected[:, 2:], expected[:, :2] + 1)
    ours, theirs = extents(expected), extents(seen.xyxy)
    # Where one box is a part of the other, their centres differ though nothing moved.
    moved = np.maximum(abs(centres(seen.xyxy) - centres(expected)[:, None]) - abs(theirs - ours[:, None]) / 4, 0)
    variance = np.array([[track.width * track.height * (track.variance[0] + JITTER**2)] for track in tracks])
    mahalanobis = (moved[..., 0] ** 2 + moved[..., 1] ** 2) / variance
    kept, own = held.astype(np.float32) @ seen.points.T, held.sum(axis=1)[:, None]
    likeness = _likeness(tracks, ours, theirs, seen.colour, seen.votes, roles)
    # A rider's bicycle is often missed, so that the box is now a person's and now twice as wide.
    walking, riding = (_column(tracks, "votes") @ kind > 0 for kind in (roles.person, roles.two_wheeler))
    mounts = (walking & riding)[:, None] | np.outer(walking | riding, seen.votes @ roles.two_wheeler > 0)
    likeness["width"] *= ~mounts
    return likeness | {
        "walks": -1.0 * _column(tracks, "walks")[:, None],  # people are hidden in part far more often
        "clothes": likeness["colour"] * _column(tracks, "walks")[:, None],
        "mahalanobis": np.where(mahalanobis > FOLLOWING_GATE, NEVER, np.log1p(mahalanobis / 4)),
        "apart": 1 - iou(grown(expected, 0.2), grown(seen.xyxy, 0.2)),
        "fading": np.log(_column(tracks, "belief")[:, None] / seen.score).clip(0),
        "flow lost": (own - kept) / (own + 2),
        "flow kept": -kept / (own + seen.points.sum(axis=1) - kept + 2),
        "attached": _column(tracks, "attached")[:, None],
        "moved off": _column(tracks, "parked")[:, None] * (seen.travellers > 1),
        "nested": seen.nested,
        "young": _column(tracks, "id")[:, None] == 0,
    }


def following_cost(tracks: list[Track], held: Array, seen: Sightings, roles: Roles, size: Size) -> Array:
    """For each track and each sighting, the cost of the one going on as the other."""
    return _weighed(following_clues(tracks, held, seen, roles, size), WEIGHTS["following"])


def leap_cost(tracks: list[Track], seen: Sightings, roles: Roles) -> Array:
    """For tracks seen once, whose speed is unknown and may be more than their own length a frame."""
    extent = _extents(tracks)
    leap = abs(centres(seen.xyxy) @ [1, 1j] - _column(tracks, "centre")[:, None]) / extent.max(axis=1)[:, None]
    clues = _likeness(tracks, extent, extents(seen.xyxy), seen.colour, seen.votes, roles)
    unlike = clues["width"] + clues["height"] + 30 * clues["colour"] + 5 * clues["class mismatch"]
    faint = -np.log(seen.score * _column(tracks, "belief")[:, None])
    return np.where(leap > MOST_LEAP, NEVER, 2 * leap + unlike + faint - MOST_LEAP_COST)


def rejoining_clues(lost: list[Track], young: list[Track], roles: Roles) -> Clues:
    motion = np.array([[_motion_clues(earlier, later) for later in young] for earlier in lost])
    clues = _likeness(
        lost, _column(lost, "well_seen"), _extents(young), _column(young, "colour"), _column(young, "votes"), roles
    )
    at_edge = _column(lost, "cut").any(axis=1, keepdims=True)
    return clues | {
        "mahalanobis": motion[..., 0],
        "uncertainty": motion[..., 1],
        "reversal": motion[..., 2],
        "entered": _column(young, "born_cut") & ~at_edge,
        "left": at_edge,
        "overlap in time": _column(lost, "last_s")[:, None] >= _column(young, "first_s"),
    }


def rejoining_cost(lost: list[Track], young: list[Track], roles: Roles) -> Array:
    """For each lost track and each young one, the cost of the one being the other seen again."""
    return _weighed(rejoining_clues(lost, young, roles), WEIGHTS["rejoining"])


def confirming_clues(track: Track, usual_score: float) -> Clues:
    return {
        "faintness": -math.log(track.mean_score),
        "outshone": max(0, math.log(usual_score / track.mean_score)),  # by the rest of the scene's traffic
        "brevity": -math.log(min(track.clear_hits, 30)),
        "nested": track.nested,
        "attached": track.attached,
        "no flow": -track.travellers_sum / track.hits,
    }


def confirming_cost(track: Track, usual_score: float) -> float:
    """For a faint track that has travelled, the cost of taking it for a road user."""
    return float(_weighed(confirming_clues(track, usual_score), WEIGHTS["confirming"]))


def _motion_clues(lost: Track, young: Track) -> tuple[float, ...]:
    """By where each of the two would have been while it was hidden."""
    if lost.last_s > young.last_s - min(0.5, (young.last_s - young.first_s) / 2):
        return NEVER, 0, 0
    time_s, (left, top, right, bottom) = next(point for point in young.unreported if point[0] > lost.last_s)
    hidden_s = max(0.0, lost.missing_s - (young.last_s - time_s))
    size, moved = max(lost.size, young.size), complex(left + right, top + bottom) / 2 - lost.centre
    slack = abs(right - left - lost.width) / 2, abs(bottom - top - lost.height) / 2
    moved = complex(
        *(math.copysign(max(abs(way) - free, 0), way) for way, free in zip((moved.real, moved.imag), slack))
    )
    if lost.parked:
        walked = young.drift * min(hidden_s, 2)
        miss = min(abs(moved), abs(moved - walked / 2))
        spread = REJOIN_SPREAD[0] + abs(walked) / size / 4
    else:
        guesses = (lost.drift, young.drift, (lost.drift + young.drift) / 2)
        miss = sum(sorted(abs(moved - guess * hidden_s) for guess in guesses)[:2]) / 2
        spread = REJOIN_SPREAD[0] + hidden_s * (REJOIN_SPREAD[1] + abs(guesses[2]) / size / 8)
    mahalanobis = (miss / size / spread) ** 2
    along = lost.drift * young.drift.conjugate() / size**2
    distance = NEVER if mahalanobis > REJOINING_GATE else math.log1p(2 * mahalanobis)
    return distance, math.log(spread / REJOIN_SPREAD[0]), max(0, -along.real) / (abs(along) + 0.05)
