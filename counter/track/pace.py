"""Choose how often to detect, and at what size, from what the footage shows.

Each second's plan rests on what was seen up to two seconds before it. Looks can so be in flight on
any number of cores while the plan, and with it the counts, stay the same on every machine.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from counter.boxes import Array, Size, extents
from counter.track.track import Track

LAG = 2  # seconds
USUAL_SIZE = 640
CLOSER_SIZES = (960, 1280)
SURVEY_EVERY = 4  # seconds between looks at the largest size, which show what the usual size misses
# Input pixels, as the root of a box's area, below which an object is often missed. Vehicles may be
# smaller, as most come nearer before they are counted.
TINY_WALKER, TINY = 24, 16
TINY_SHARE = 0.25
RATES = (5.0, 8.0, 15.0, 30.0)
UNSURE_RATE = 15.0  # until something has moved
WALKER_SHARE = 0.25  # with more of what moves on foot, the lowest rate is too low: people weave and hide each other
LONGEST_STEP = 0.8  # box lengths that a fast road user may move between looks
FAST_SHARE = 0.05  # of the looks with movement; fewer wild steps are wrong matches, not traffic
FLEETING_SCORE = 0.6
# Memory is by number, not by time, so that a quiet spell does not leave the next fast car unready.
BOXES_KEPT, SPEEDS_KEPT, NEWCOMERS_KEPT = 200, 300, 20
FEW = 10


class Plan(NamedTuple):
    rate: float  # looks a second
    size: int  # the input's longer side
    survey_size: int  # for the second's first look


class Pace:
    def __init__(self, frame_size: Size, rate: float | None, size: int | None) -> None:
        """`rate` and `size` are the user's, where they have set them."""
        self._longest = max(frame_size)
        self._rate = rate
        self._sizes = sorted({min(side, self._longest) for side in ((size,) if size else (USUAL_SIZE, *CLOSER_SIZES))})
        self._size = self._sizes[0]
        self._sizes_needed: deque[float] = deque(maxlen=BOXES_KEPT)  # for each box not to be tiny
        self._speeds: deque[float] = deque(maxlen=SPEEDS_KEPT)
        self._walkers: deque[float] = deque(maxlen=SPEEDS_KEPT)
        self._fleeting: deque[bool] = deque(maxlen=NEWCOMERS_KEPT)
        # By the second after which each was made. Until the footage has shown otherwise, look closely.
        self._choices = {-LAG: (rate or RATES[1], self._sizes[-1])}
        self.second = -1  # of the latest look

    def plan(self, second: int) -> Plan:
        """Settled once every look up to the end of `second - LAG` has been observed."""
        rate, size = self._choices[
            max((made for made in self._choices if made <= second - LAG), default=min(self._choices))
        ]
        return Plan(rate, size, self._sizes[-1] if second % SURVEY_EVERY == 0 else size)

    def spare(self, earlier_s: float, time_s: float) -> bool:
        """Whether a frame at `earlier_s` makes a look at `time_s` needless. False while the plan is open."""
        second = int(time_s)
        return second - LAG < self.second and not is_due(self.plan(second).rate, earlier_s, time_s)

    def observe(self, time_s: float, strong_xyxy: Array, walks: Array, tracks: list[Track]) -> None:
        second = int(time_s)
        if second != self.second and second % SURVEY_EVERY == 0:
            shares = np.sqrt(extents(strong_xyxy).prod(axis=1)) / self._longest
            self._sizes_needed += (np.where(walks, TINY_WALKER, TINY) / shares).tolist()
            self._size = self._choose_size()
        self.second = second
        moving = [track for track in tracks if track.hits > 2 and not track.missing_s and not track.parked]
        if moving:
            self._speeds.append(max(max(abs(track.velocity) / track.extent) for track in moving))
            self._walkers.append(sum(track.walks for track in moving) / len(moving))
        # What is too fast to be followed at all has no speed. It shows as plain boxes that are seen only once or twice.
        self._fleeting += [t.hits < 3 for t in tracks if t.looks == 4 and t.free_hits and t.belief > FLEETING_SCORE]
        self._choices[second] = (self._rate or self._choose_rate(), self._size)
        if len(self._choices) > LAG + 1:
            del self._choices[min(self._choices)]

    def _choose_rate(self) -> float:
        if sum(self._fleeting) > max(2, len(self._fleeting) / 2):
            return RATES[-1]
        if len(self._speeds) < FEW:
            return UNSURE_RATE
        fast = sorted(self._speeds)[-1 - max(2, int(FAST_SHARE * len(self._speeds)))]
        rates = RATES[1:] if sum(self._walkers) > WALKER_SHARE * len(self._walkers) else RATES
        return next((rate for rate in rates if fast / rate <= LONGEST_STEP), RATES[-1])

    def _choose_size(self) -> int:
        allowed = TINY_SHARE * max(FEW, len(self._sizes_needed))
        enough = (side for side in self._sizes if sum(needed > side for needed in self._sizes_needed) <= allowed)
        return next(enough, self._sizes[-1])


def size_for_picture(frame_size: Size, asked: int | None, strong_xyxy: Array, walks: Array) -> int:
    """The input size that a run would settle on, given these boxes from a look at the largest."""
    pace = Pace(frame_size, None, asked)
    pace.observe(0, strong_xyxy, walks, [])
    return pace.plan(LAG).size


def is_due(rate: float, last_s: float, time_s: float) -> bool:
    """Looks fall on a fixed grid, so a run that starts part-way takes the same frames."""
    return int(time_s) != math.floor(last_s) or int(time_s % 1 * rate + 1e-3) != int(last_s % 1 * rate + 1e-3)
