"""The clues that a track is a road user of its own, and no torso, trailer, lamp, shadow or stray box."""

import numpy as np

from counter.core.boxes import Array, Size, areas, ground_points, grown, intersections
from counter.track.columns import Columns
from counter.track.decisions import Clues
from counter.track.flow import Flow
from counter.track.observations import DIM_SCORE
from counter.track.roles import Roles
from counter.track.track import Track
from counter.track.traffic_map import TrafficMap

SAME_SPEED = 0.5  # two tracks move together if their velocities differ by about this share, or less
SURROUNDINGS = 0.5  # this share of a box around it is its surroundings
LANE = 0.6  # a lane reaches this many box sizes to either side
HEADWAY_S = 0.6  # from one centre to the next: drivers seldom leave less, but a trailer or a headlight's beam does
TOWED_S = (0.1, 0.75)  # the least and the most by which a trailer's ground point follows that of what tows it
TOWED_ASIDE = 0.25  # box sizes by which it may be off that one's path
TOUCHING = 0.03  # of a box: a drawbar leaves no larger gap
LARGEST_TRAILER = 5.0  # times the area of what tows it, hidden parts included: more is a lorry behind a car
TELLING_WAY = 0.2  # box sizes, before it shows whether a vehicle is towed
SMOOTHING_S = 0.6  # the time constant of a track's running means
BARELY = 0.1  # a score. Under it, a car may well be one at night, but a person is glare
CHILD = 0.4  # the log of how much smaller than the usual a real person may be
MOST_NESTED = 0.7  # the share of its recent boxes that may be parts of others
# The running means in `Track.evidence`.
NOTED = ("nested", "within", "around", "around two", "no headway", "outshone", "no foreground", "missed")


def note_evidence(tracks: Columns, roles: Roles, step_s: float) -> None:
    """Add this look to each track's running means, by how it stands to the better tracks that move with it."""
    xyxy, velocity, area = tracks.xyxy, tracks.velocity, areas(tracks.xyxy)
    # In each of these tables, the row's track is the doubtful one.
    common = intersections(xyxy, xyxy)
    together = _bell(abs(velocity[:, None] - velocity) / (abs(velocity) + tracks.size), SAME_SPEED)
    classes = tracks.votes.argmax(axis=1)
    together *= roles.may_be_part[classes[:, None], classes] | (tracks.recent_score < DIM_SCORE)[:, None]
    rank = tracks.recent_score * np.minimum(tracks.hits, 5) * np.where(tracks.id > 0, 1.5, 1)
    with_better = together * (rank[:, None] < rank)
    near = with_better * intersections(xyxy, grown(xyxy, SURROUNDINGS)) / np.minimum(area[:, None], area)
    places = tracks.centre + tracks.carried
    apart_s = (places - places[:, None]) / (velocity + 1e-6)  # along the other's way, and across it
    in_lane = _bell(apart_s.imag * abs(velocity) / tracks.size, LANE)
    held = together * common / area * (area[:, None] > area) * (tracks.id > 0)
    noted = (
        np.where(tracks.missing_s, tracks.evidence[:, NOTED.index("nested")], tracks.is_part),  # a box counts once
        (with_better * common).max(axis=1) / area,
        (with_better * common / area).max(axis=1),
        held.sum(axis=1) - held.max(axis=1),
        (with_better * in_lane * _bell(apart_s.real, HEADWAY_S)).max(axis=1),
        (near * np.log(tracks.recent_score / tracks.recent_score[:, None]).clip(0)).max(axis=1),
        -tracks.foreground,
        tracks.missing_s > 0,
    )
    rates = np.maximum(1 / tracks.hits, 1 - np.exp(-step_s / SMOOTHING_S))[:, None]
    means = tracks.evidence + (np.column_stack(noted) - tracks.evidence) * rates
    in_front = (xyxy[:, 3:] < xyxy[:, 3]) & (tracks.id > 0)
    for track, evidence, hidden in zip(tracks.tracks, means, ((common * in_front).max(axis=1) / area).tolist()):
        track.evidence, track.hidden = evidence, hidden
        if not (track.id or track.missing_s):
            track.was_crowded = bool(crowding(track) >= 1)


def note_towing(tracks: Columns, is_sure: Array, roles: Roles, step_s: float) -> None:
    """A trailer touches the vehicle ahead and keeps to its path, all the way. The road shows before a driver."""
    ground, speed = ground_points(tracks.xyxy) @ [1, 1j], abs(tracks.velocity) / tracks.size
    is_vehicle = roles.vehicle[tracks.votes.argmax(axis=1)]
    # In each of these tables, the row's track is the one that may be towed.
    ahead_s = (ground - ground[:, None]) / (tracks.velocity[:, None] + 1e-6)  # along its way, and across it
    follows = (ahead_s.real > TOWED_S[0]) & (ahead_s.real < TOWED_S[1])
    follows &= abs(ahead_s.imag) * speed[:, None] < TOWED_ASIDE
    touches = intersections(grown(tracks.xyxy, TOUCHING), tracks.xyxy) > 0
    may_tow = is_vehicle & is_sure  # or a car would be lost to its own reflection, or to the beam ahead of it
    may_be_towed = is_vehicle & (tracks.recent_score >= DIM_SCORE)  # a dim box is too loose to show a gap
    area = areas(tracks.xyxy)
    can_pull = area[:, None] * (1 - tracks.hidden) < LARGEST_TRAILER * area
    is_towed = may_be_towed & (follows & touches & may_tow & can_pull).any(axis=1)
    # By the way, and not by time: far off, where a queue's boxes all touch, a vehicle hardly moves in the picture.
    for track, way, towed in zip(tracks.tracks, (speed * step_s).tolist(), is_towed.tolist()):
        if not (track.missing_s or any(track.cut)):
            track.whole_way += way
            track.towed_way += way if towed else 0


def confirming(tracks: Columns, traffic: TrafficMap, size: Size, flow: Flow) -> Clues:
    undersize = (traffic.undersize(tracks.xyxy, size) - CHILD).clip(0, 1) * (flow.rotation == 0)
    usual = traffic.at(tracks.xyxy, tracks.walks, size)
    heading = tracks.drift / (abs(tracks.drift) + 0.2 * tracks.size)
    noted = dict(zip(NOTED, tracks.evidence.T))
    missed = noted.pop("missed")  # no clue by itself, as the network often misses a car in the dark
    return noted | {
        "comes and goes within": missed * noted["within"],  # as a torso's box does, in its owner's
        "faint": -tracks.recent_score,
        "barely seen": np.log(BARELY / tracks.recent_score).clip(0),
        "smaller than those behind": undersize * tracks.walks * (1 - tracks.recent_score) ** 2,
        "fainter than the traffic": np.log(traffic.score / tracks.recent_score).clip(0),
        "guessed": tracks.guessed / tracks.hits,
        "brief": -np.log1p(np.minimum(tracks.strong_hits, 20)),
        "wrong way": -(heading * usual.heading.conj()).real,
        "too large": usual.oversize.clip(0),
        "too small": (-usual.oversize).clip(0),
        "towed": (tracks.towed_way / (tracks.whole_way + TELLING_WAY)) ** 2,
        "walks": tracks.walks,
        "no motion": not flow.mask.any(),
    }


def is_nested(track: Track) -> bool:
    """A driver's box is a good one, and no score makes it a pedestrian's."""
    return bool(track.evidence[NOTED.index("nested")] > MOST_NESTED)


def crowding(track: Track) -> float:
    """From 0 to 1, how close it has kept to better tracks. One that ends in doubt needs the more credit for it."""
    return min(1.0, sum(track.evidence[NOTED.index(name)] for name in ("within", "around", "no headway")))


def _bell(values: Array, spread: float) -> Array:
    return np.exp(-((values / spread) ** 2))
