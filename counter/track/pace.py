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
SURVEYS_KEPT_S = 40
TINY = 20  # input pixels, as the root of a box's area: smaller objects are often missed
TINY_SHARE = 0.25
RATES = (8.0, 15.0, 30.0)
LONGEST_STEP = 0.8  # box lengths that a fast road user may move between looks
SPEEDS_KEPT_S = 20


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
        self._surveys: deque[tuple[int, Array]] = deque()
        self._speeds: deque[tuple[int, float]] = deque()
        self._choices = {-LAG: (rate or RATES[1], self._sizes[-1])}  # by the second after which each was made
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

    def observe(self, time_s: float, strong_xyxy: Array, tracks: list[Track]) -> None:
        second = int(time_s)
        if second != self.second and self.plan(second).survey_size == self._sizes[-1]:
            self._surveys.append((second, np.sqrt(extents(strong_xyxy).prod(axis=1)) / self._longest))
        self.second = second
        speeds = [max(abs(track.velocity) / track.extent) for track in tracks if track.hits > 2 and not track.missing_s]
        self._speeds.append((second, max(speeds, default=0.0)))
        for memory, kept_s in ((self._surveys, SURVEYS_KEPT_S), (self._speeds, SPEEDS_KEPT_S)):
            while memory and memory[0][0] <= second - kept_s:
                memory.popleft()
        self._choices[second] = (self._rate or self._choose_rate(), self._choose_size())
        if len(self._choices) > LAG + 1:
            del self._choices[min(self._choices)]

    def _choose_rate(self) -> float:
        speeds = sorted(speed for _, speed in self._speeds)
        fast = speeds[-min(3, len(speeds))]  # one or two wild steps are a wrong match, not traffic
        return next((rate for rate in RATES if fast / rate <= LONGEST_STEP), RATES[-1])

    def _choose_size(self) -> int:
        sizes = np.concatenate([[], *(sizes for _, sizes in self._surveys)])
        enough = (side for side in self._sizes if (sizes * side < TINY).sum() <= TINY_SHARE * len(sizes))
        return next(enough, self._sizes[-1])


def is_due(rate: float, last_s: float, time_s: float) -> bool:
    """Looks fall on a fixed grid, so a run that starts part-way takes the same frames."""
    return int(time_s) != math.floor(last_s) or int(time_s % 1 * rate + 1e-3) != int(last_s % 1 * rate + 1e-3)
