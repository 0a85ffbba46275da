"""Judge whether optical flow may stand in for the network, and for whom it may not.

Where a track may break, every detection is needed.
"""

from dataclasses import dataclass, field

import numpy as np

from counter.core.boxes import Array, grown, intersections, iou, shares_within
from counter.track.columns import boxes_of
from counter.track.lifetimes import COAST_S
from counter.track.observations import DIM_SCORE
from counter.track.track import Track
from counter.track.tracker import NEAR, Tracker

BRISK = 0.5  # box sizes a second: a slower vehicle may be hidden in a queue for long
SMALLEST = 0.04  # of the frame's longer side: a smaller one may be fading into the distance
CLEAR_SCORE = 0.35  # one with a lower mean score goes missing anywhere
WHOLE = 0.99  # of a box, inside the picture
MISSING_SHARE = 0.05  # of the looks at vehicles; a gantry or a tree across the road causes more
ASSUMED_MISSING = 1  # so that the first few looks prove nothing
LOOKS_KEPT = 600  # a look counts once for each vehicle
OWN_BOX = 0.5  # the IoU from which a box is a track's own


@dataclass
class CarryGate:
    """Call `note` after every look."""

    missing: list[bool] = field(default_factory=list)  # for each look at a vehicle that should have been seen

    @property
    def is_open(self) -> bool:
        return sum(self.missing) + ASSUMED_MISSING <= MISSING_SHARE * len(self.missing)

    def note(self, tracker: Tracker) -> None:
        vehicles = [track for track in _moving(tracker) if _should_be_seen(track, tracker)]
        in_picture = shares_within(tracker.pose.boxes(boxes_of(vehicles)), np.array([[0, 0, *tracker.size]]))[:, 0]
        self.missing += [track.missing_s > 0 for track, share in zip(vehicles, in_picture) if share >= WHOLE]
        del self.missing[:-LOOKS_KEPT]


def doubtful_areas(tracker: Tracker, ahead_s: float) -> Array:
    """Boxes in the frame around the way that each walker or rider in doubt will go, for so long."""
    return _ways(_in_doubt(tracker), tracker, ahead_s)


def ways_ahead(tracker: Tracker, ahead_s: float) -> Array:
    """The same, for every road user that moves."""
    return _ways([track for track in _moving(tracker) if track.id], tracker, ahead_s)


def staying(xyxy: Array, tracker: Tracker) -> Array:
    """These boxes of the frame, less those of vehicles that will soon be elsewhere, and with those parked unseen."""
    leaving = boxes_of([track for track in tracker.tracks if _is_brisk_vehicle(track) and not track.missing_s])
    hidden = boxes_of([track for track in tracker.tracks if track.id and track.parked and track.missing_s])
    stays = iou(xyxy, tracker.pose.boxes(leaving)).max(axis=1, initial=0) < OWN_BOX
    return np.vstack([xyxy[stays], tracker.pose.boxes(hidden)])


def _ways(tracks: list[Track], tracker: Tracker, ahead_s: float) -> Array:
    now = boxes_of(tracks)
    then = now + np.reshape([(track.drift.real, track.drift.imag) * 2 for track in tracks], (-1, 4)) * ahead_s
    ways = np.hstack([np.minimum(now, then)[:, :2], np.maximum(now, then)[:, 2:]])
    return tracker.pose.boxes(grown(ways, NEAR))


def _moving(tracker: Tracker) -> list[Track]:
    return [track for track in tracker.tracks if track.missing_s < COAST_S and not track.parked]


def _is_brisk_vehicle(track: Track) -> bool:
    return not track.walks and abs(track.drift) > BRISK * track.size


def _should_be_seen(track: Track, tracker: Tracker) -> bool:
    is_plain = track.mean_score > CLEAR_SCORE and track.size > SMALLEST * max(tracker.size) and not any(track.cut)
    return bool(track.id) and _is_brisk_vehicle(track) and is_plain


def _in_doubt(tracker: Tracker) -> list[Track]:
    """The walkers and riders who are faint, or who overlap another road user, whose flow could drag the box along."""
    tracks = [track for track in _moving(tracker) if track.id or (track.strong_hits > 1 and track.is_stirring)]
    xyxy = boxes_of(tracks)
    overlaps = np.count_nonzero(intersections(xyxy, xyxy), axis=1) > 1  # each box overlaps itself
    return [
        track
        for track, overlap in zip(tracks, overlaps)
        if not tracker.roles.vehicle[track.votes.argmax()] and (overlap or track.recent_score < DIM_SCORE)
    ]
