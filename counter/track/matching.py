"""The costs of saying that two boxes are one road user. Each is roughly a negative log-likelihood."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment
from trackers import BIoU

from counter.boxes import Array, Size, centres, extents
from counter.track.track import JITTER, Sighting, Track

NEVER = 1e6
MOST_COST = 9.0
SHAPE_SPREAD = np.array([0.3, 0.15])  # of the log of width and of height; a stride changes a walker's width
COLOUR_WEIGHT = 30.0
OVERLAP_WEIGHT = 2.0
WEAK_COST = 2.0
YOUNG_COST = 1.5
MOST_LEAP = 2.2  # box sizes between a newcomer's first two sightings
MOST_REJOIN_COST = 8.0
REJOIN_SPREAD = (0.3, 0.4)  # box sizes at once, and for each second unseen
REJOIN_COLOUR_WEIGHT = 40.0
EDGE_BIRTH_COST = 3.0
_overlap = BIoU(buffer_ratio=0.2)


def pairs(cost: Array, most: float) -> list[tuple[int, int]]:
    """The cheapest pairing, in which staying single costs `most`."""
    rows, columns = linear_sum_assignment(np.minimum(cost, most))
    return [(row, column) for row, column in zip(rows.tolist(), columns.tolist()) if cost[row, column] < most]


def _shape_cost(ours: Array, theirs: Array) -> Array:
    """Heavy-tailed, as a half-hidden box has quite another shape."""
    return np.log1p((np.log(theirs / ours) / SHAPE_SPREAD) ** 2).sum(axis=-1)


def _colour_distance(ours: Array, theirs: Array) -> Array:
    return abs(ours - theirs).mean(axis=-1)


def following_cost(tracks: list[Track], seen: list[Sighting], size: Size) -> Array:
    """For each track and sighting: the cost of the one going on as the other."""
    centre = np.array(
        [track.centre if track.parked else track.centre + track.velocity * track.missing_s for track in tracks]
    )
    half = np.array([track.extent for track in tracks]) / 2
    expected = np.concatenate([centre - half, centre + half], axis=1).clip(0, np.tile(size, 2))
    expected[:, 2:] = np.maximum(expected[:, 2:], expected[:, :2] + 1)
    found = np.array([sighting.xyxy for sighting in seen])
    ours, theirs = extents(expected)[:, None], extents(found)
    # Where one box is a part of the other, their centres differ though nothing moved.
    apart = np.maximum(abs(centres(found) - centres(expected)[:, None]) - abs(theirs - ours) / 4, 0)
    variance = np.array(
        [track.spread(min(track.missing_s, 0.2) if track.parked else track.missing_s)[0] for track in tracks]
    )
    variance = (variance + JITTER**2)[:, None]
    surprise = (apart**2).sum(axis=2) / (4 * half.prod(axis=1, keepdims=True) * variance)
    colours = _colour_distance(
        np.array([track.colour for track in tracks])[:, None], np.array([s.colour for s in seen])
    )
    return (
        3 * np.log1p(surprise / 4)
        + np.log(variance / (2 * JITTER**2)) / 2
        + _shape_cost(ours, theirs)
        + COLOUR_WEIGHT * colours
        + OVERLAP_WEIGHT * (1 - _overlap.compute(expected, found))
        + WEAK_COST * np.array([not sighting.strong or sighting.nested for sighting in seen])
        + YOUNG_COST * np.array([not track.id for track in tracks])[:, None]
        + NEVER * (surprise > 25)
    )


def leap_cost(track: Track, seen: Sighting) -> float:
    """For a track seen once, whose speed is unknown and may be more than its own length a frame."""
    leap = math.dist(track.centre, centres(seen.xyxy)) / track.extent.max()
    if leap > MOST_LEAP:
        return NEVER
    shape = _shape_cost(track.extent, extents(seen.xyxy))
    return float(2 * leap + shape + COLOUR_WEIGHT * _colour_distance(track.colour, seen.colour))


def rejoining_cost(lost: Track, young: Track) -> float:
    """The cost of `young` being `lost` seen again, by where each would have been while it was hidden."""
    time_s, xyxy = next(((time_s, xyxy) for time_s, xyxy in young.unreported if time_s > lost.last_s), (0, None))
    if xyxy is None or lost.family != young.family or lost.last_s > (young.first_s + young.last_s) / 2:
        return NEVER
    hidden_s = max(0.0, lost.missing_s - (young.last_s - time_s))
    size = max(lost.size, young.size)
    moved = centres(xyxy) - lost.centre
    moved = np.sign(moved) * np.maximum(abs(moved) - abs(extents(xyxy) - lost.extent) / 2, 0)
    if lost.parked:
        miss = min(math.hypot(*moved), math.dist(moved, young.drift * min(hidden_s, 2) / 2))
        spread = REJOIN_SPREAD[0] + min(hidden_s, 2) * math.hypot(*young.drift) / size / 4
    else:
        guesses = (lost.drift, young.drift, (lost.drift + young.drift) / 2)
        miss = sum(sorted(math.dist(moved, guess * hidden_s) for guess in guesses)[:2]) / 2
        speed = math.hypot(*guesses[2]) / size
        spread = REJOIN_SPREAD[0] + hidden_s * (REJOIN_SPREAD[1] + speed / 8)
    turn = math.dist(lost.drift, young.drift) / size / (lost.wander * math.sqrt(1 + hidden_s))
    return float(
        (miss / size / spread) ** 2 / 2
        + 2 * math.log(spread / REJOIN_SPREAD[0])
        + math.log1p(turn**2)
        + _shape_cost(lost.extent, young.extent) / 2
        + REJOIN_COLOUR_WEIGHT * _colour_distance(lost.colour, young.colour)
        + EDGE_BIRTH_COST * (young.born_cut and not lost.cut.any())
    )
