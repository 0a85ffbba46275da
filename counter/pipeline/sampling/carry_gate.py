"""Judge whether optical flow may stand in for the network. Where a track may break, every detection is needed."""

from dataclasses import dataclass, field

import numpy as np

from counter.core.boxes import intersections, shares_within
from counter.track.columns import boxes_of
from counter.track.lifetimes import COAST_S
from counter.track.observations import DIM_SCORE
from counter.track.track import Track
from counter.track.tracker import Tracker

BRISK = 0.5  # box sizes a second: a slower vehicle may be hidden in a queue for long
SMALLEST = 0.04  # of the frame's longer side: a smaller one may be fading into the distance
CLEAR_SCORE = 0.35  # one with a lower mean score goes missing anywhere
WHOLE = 0.99  # of a box, inside the picture
MISSING_SHARE = 0.05  # of the looks at vehicles; a gantry or a tree across the road causes more
ASSUMED_MISSING = 1  # so that the first few looks prove nothing
LOOKS_KEPT = 600  # a look counts once for each vehicle


@dataclass
class CarryGate:
    """Call `note` after every look."""

    missing: list[bool] = field(default_factory=list)  # for each look at a vehicle that should have been seen
    anyone_in_doubt: bool = False

    @property
    def is_open(self) -> bool:
        return not self.anyone_in_doubt and sum(self.missing) + ASSUMED_MISSING <= MISSING_SHARE * len(self.missing)

    def note(self, tracker: Tracker) -> None:
        moving = [track for track in tracker.tracks if track.missing_s < COAST_S and not track.parked]
        vehicles = [track for track in moving if _should_be_seen(track) and track.size > SMALLEST * max(tracker.size)]
        in_picture = shares_within(boxes_of(vehicles), np.array([[0, 0, *tracker.size]]))[:, 0] >= WHOLE
        self.missing += [track.missing_s > 0 for track, inside in zip(vehicles, in_picture) if inside]
        del self.missing[:-LOOKS_KEPT]
        self.anyone_in_doubt = _is_anyone_in_doubt([track for track in moving if _may_be_traffic(track)], tracker)


def _should_be_seen(track: Track) -> bool:
    is_brisk_vehicle = not track.walks and abs(track.drift) > BRISK * track.size
    return bool(track.id) and is_brisk_vehicle and track.mean_score > CLEAR_SCORE and not any(track.cut)


def _may_be_traffic(track: Track) -> bool:
    return bool(track.id) or (track.strong_hits > 1 and track.is_stirring)


def _is_anyone_in_doubt(tracks: list[Track], tracker: Tracker) -> bool:
    """Whether a walker or a rider is faint, or overlaps another road user, whose flow could drag the box along."""
    xyxy = boxes_of(tracks)
    overlaps = np.count_nonzero(intersections(xyxy, xyxy), axis=1) > 1  # each box overlaps itself
    return any(
        not tracker.roles.vehicle[track.votes.argmax()] and (overlap or track.recent_score < DIM_SCORE)
        for track, overlap in zip(tracks, overlaps)
    )
