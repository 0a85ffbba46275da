"""What the tracker gives to the stages after it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from counter.core.boxes import POINT, Array


class RoadUser(NamedTuple):
    """A row of the record for each distinct road user."""

    id: int
    name: str  # the class, voted over its life so far
    first_s: float
    last_s: float
    score: float  # mean confidence
    class_share: float  # of the vote
    rejoins: int


class Shown(NamedTuple):
    """A road user as it is drawn."""

    id: int  # 0 while on trial
    name: str
    xyxy: Array


@dataclass
class Tracked:
    """What one look adds to the record."""

    points: Array = field(default_factory=lambda: np.empty(0, POINT))
    users: list[RoadUser] = field(default_factory=list)  # those that the points belong to
    ended: list[int] = field(default_factory=list)
    remaining: list[int] = field(default_factory=list)  # still there when the footage ended
    # Movement in no road user's box, in point-seconds of flow, less the earlier movement that a newcomer accounts for.
    unexplained: float = 0.0
