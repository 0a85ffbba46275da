"""The seconds that were really observed. An outage, or a frozen or black picture, is not an empty street."""

from collections import deque
from collections.abc import Iterable

import cv2
import numpy as np

from counter.boxes import Array

FROZEN_S = 3.0
CHANGE = 8  # grey levels in a thumbnail; noise and compression give less
KEYFRAMES_KEPT = 16
BLACK = 8  # of 255; a street at night is lighter than this somewhere
BLACK_SHARE = 0.97  # of the picture, which leaves room for a clock or a NO SIGNAL

Span = tuple[float, float]


class Coverage:
    """Between keyframes an encoder repeats a still street bit for bit, so stillness alone proves nothing.

    A picture is frozen if a keyframe repeats, which a sensor's noise never allows, or if a road user
    stops dead in mid-stride.
    """

    def __init__(self) -> None:
        self.span: Span | None = None  # the latest, which only ever grows
        self._open = self._stopped_dead = self._repeated = self._was_moving = False
        self._alive_s = self._seen_s = 0.0  # when the camera last showed that it works, and any picture
        self._changed: Array | None = None  # the thumbnail at the last change
        self._keyframes: deque[int] = deque(maxlen=KEYFRAMES_KEPT)

    def update(self, time_s: float, gap_s: float, thumbnail: Array, keyframe: int | None, moving: bool) -> list[Span]:
        """The spans that this look changes. Time in which the picture stood still is added once it proves alive."""
        black = np.count_nonzero(thumbnail <= BLACK) >= BLACK_SHARE * thumbnail.size
        spans = self.close(time_s - gap_s) if gap_s else self.close(self._seen_s) if black else []
        change = 255 if self._changed is None else cv2.norm(thumbnail, self._changed, cv2.NORM_INF)
        self._stopped_dead = change <= CHANGE and (self._stopped_dead or self._was_moving)
        self._was_moving, self._seen_s = moving and change > CHANGE, time_s
        fresh = keyframe is not None and keyframe not in self._keyframes
        self._repeated |= keyframe is not None and not fresh
        if keyframe is not None and fresh:
            self._keyframes.append(keyframe)
        if (self._stopped_dead or self._repeated) and time_s - self._alive_s > FROZEN_S:
            self._open = False
        if change > CHANGE:
            self._changed = thumbnail
        if not black and (change > CHANGE or (fresh and not self._stopped_dead)):
            self.span = (self.span[0] if self.span and self._open else time_s, time_s)
            self._open, self._alive_s, self._repeated = True, time_s, False
            spans.append(self.span)
        return spans

    def close(self, end_s: float) -> list[Span]:
        if not (self._open and self.span):
            return []
        self._open, self.span = False, (self.span[0], max(self.span[1], end_s))
        return [self.span]


def gaps(spans: Iterable[Span], length_s: float, shortest_s: float = 0.01) -> list[Span]:
    """The rest of the time from 0 to `length_s`, given spans in order."""
    edges = [0.0, *(edge for span in spans for edge in span), length_s]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2]) if end - start >= shortest_s]
