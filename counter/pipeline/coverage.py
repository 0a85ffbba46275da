"""The seconds that were really observed. An outage, or a frozen or black picture, is not an empty street."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from counter.core.boxes import Array
from counter.core.clock import Span

FROZEN_S = 3.0
CHANGE = 8  # grey levels in a thumbnail; noise and compression give less
KEYFRAMES_KEPT = 16
BLACK = 8  # of 255; a street at night is lighter than this somewhere
BLACK_SHARE = 0.97  # of the picture, which leaves room for a clock or a NO SIGNAL


@dataclass
class Coverage:
    """Between keyframes an encoder repeats a still street bit for bit, so stillness alone proves nothing.

    A picture is frozen if a keyframe repeats, which a sensor's noise never allows, or if a road user
    stops dead in mid-stride.
    """

    span: Span | None = None  # the latest, which only ever grows
    is_open: bool = False
    stopped_dead: bool = False
    repeated: bool = False
    was_moving: bool = False
    alive_s: float = 0.0  # when the camera last showed that it works
    seen_s: float = 0.0  # and any picture
    changed: Array | None = None  # the thumbnail at the last change
    keyframes: list[int] = field(default_factory=list)

    def update(self, time_s: float, gap_s: float, thumbnail: Array, keyframe: int | None, moving: bool) -> list[Span]:
        """The spans that this look changes. Time in which the picture stood still is added once it proves alive."""
        black = np.count_nonzero(thumbnail <= BLACK) >= BLACK_SHARE * thumbnail.size
        spans = self.close(time_s - gap_s) if gap_s else self.close(self.seen_s) if black else []
        change = 255 if self.changed is None else cv2.norm(thumbnail, self.changed, cv2.NORM_INF)
        self.stopped_dead = change <= CHANGE and (self.stopped_dead or self.was_moving)
        self.was_moving, self.seen_s = moving and change > CHANGE, time_s
        fresh = keyframe is not None and keyframe not in self.keyframes
        self.repeated |= keyframe is not None and not fresh
        if keyframe is not None and fresh:
            self.keyframes = [*self.keyframes, keyframe][-KEYFRAMES_KEPT:]
        if (self.stopped_dead or self.repeated) and time_s - self.alive_s > FROZEN_S:
            self.is_open = False
        if change > CHANGE:
            self.changed = thumbnail
        if not black and (change > CHANGE or (fresh and not self.stopped_dead)):
            self.span = (self.span[0] if self.span and self.is_open else time_s, time_s)
            self.is_open, self.alive_s, self.repeated = True, time_s, False
            spans.append(self.span)
        return spans

    def close(self, end_s: float) -> list[Span]:
        if not (self.is_open and self.span):
            return []
        self.is_open, self.span = False, (self.span[0], max(self.span[1], end_s))
        return [self.span]


def gaps(spans: Iterable[Span], length_s: float, shortest_s: float = 0.01) -> list[Span]:
    """The rest of the time from 0 to `length_s`, given spans in order."""
    edges = [0.0, *(edge for span in spans for edge in span), length_s]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2]) if end - start >= shortest_s]
