"""Find faint tracks that only repeat another: a pair of lamps, a reflection, a beam on the road."""

import math
from collections.abc import Iterable

import numpy as np

from counter.core.boxes import areas, intersections, shared_areas
from counter.track.track import Track, Trail

FAINT, DIM = 0.4, 0.25  # mean scores: a track above the first stands on its own
ON = 0.5  # the share of the smaller of two boxes that the other covers
BEAM = 0.5  # box sizes ahead of a vehicle that its lamps light up
BEAM_ON = 0.2  # as `ON`
OUTSHONE = 0.4  # of the vehicle's score: what is in its beam and scores less is the beam
SAME_SPEED = 0.5  # of the speed, and box sizes a second
SETTLES_S = 0.3  # the time constant of `Track.attached`
HEIR_AFTER_S, HEIR_ATTACHED = 0.15, 0.3  # a part takes over from a host that has been missing this long
RETRACED_ON = 0.25  # as `ON`, between a newcomer's box and where a known road user was at that moment,
RETRACED_SHARE = 0.4  # in this share of its points
ATTACHED = 0.5  # from here on a track is held back, until it parts from the other or ends


def note_attachments(tracks: list[Track], step_s: float) -> None:
    tracks = [track for track in tracks if track.missing_s < 0.3 and track.hits > 1]
    if not any(track.belief < FAINT or track.attached > 0.01 for track in tracks):
        return
    xyxy, belief, velocity, size, walks = map(
        np.array, zip(*((t.xyxy, t.belief, t.velocity, t.size, t.walks) for t in tracks))
    )
    reach = velocity / np.maximum(abs(velocity), 1e-6) * size * BEAM
    ahead = xyxy + np.column_stack([reach.real, reach.imag] * 2)
    smaller = np.minimum(areas(xyxy)[:, None], areas(xyxy))
    # In each of these tables, the row's track is the doubtful one.
    on = (intersections(xyxy, xyxy) > ON * smaller) & (belief[:, None] < belief)
    lit = (intersections(xyxy, ahead) > BEAM_ON * smaller) & (belief[:, None] < OUTSHONE * belief)
    together = abs(velocity[:, None] - velocity) < SAME_SPEED * (abs(velocity) + size)
    hosts = (on | lit) & together & (belief < FAINT)[:, None] & ~np.outer(walks, walks)  # people do walk together
    for track, attached, host in zip(tracks, hosts.any(axis=1).tolist(), (hosts * belief).argmax(axis=1).tolist()):
        if not track.missing_s:
            track.attached += (attached - track.attached) * max(1 / (track.hits - 1), 1 - math.exp(-step_s / SETTLES_S))
            track.host = tracks[host].key if attached else track.host


def heirs(tracks: list[Track]) -> list[tuple[Track, Track]]:
    """Each lost track whose part is still seen, with that part, which is the same road user."""
    lost = {track.key: track for track in tracks if track.missing_s > HEIR_AFTER_S}
    parts = (track for track in tracks if track.attached > HEIR_ATTACHED and not track.missing_s)
    return [(lost.pop(part.host), part) for part in parts if part.host in lost]


def retraced(track: Track, trails: Iterable[Trail]) -> int:
    """How many of a new track's points, from its first, only repeat the way that a known road user took."""
    times_s, xyxy = map(np.array, zip(*track.unreported))
    repeated = np.zeros(len(times_s), bool)
    for trail in trails:
        known_s, known = map(np.array, zip(*trail))
        theirs = np.column_stack([np.interp(times_s, known_s, side, np.nan, np.nan) for side in known.T])
        repeated |= shared_areas(xyxy, theirs) > RETRACED_ON * np.minimum(areas(xyxy), areas(theirs))
    leading = np.flatnonzero(repeated & (repeated.cumsum() > RETRACED_SHARE * np.arange(1, len(repeated) + 1)))
    return int(leading[-1]) + 1 if len(leading) else 0
