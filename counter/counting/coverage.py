"""The seconds that were really observed. An outage, or a frozen or black picture, is not an empty street."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from counter.boxes import Array

# A working camera's noise makes each picture new. A frozen one repeats, as do its re-encoded keyframes.
FROZEN_S = 5.0
PICTURES_KEPT = 64
BLACK = 8  # of 255; a street at night is lighter than this somewhere
BLANK_SHARE = 0.97  # of the picture, which leaves room for a clock or a NO SIGNAL

Span = tuple[float, float]


def is_blank(thumbnail: Array) -> bool:
    return bool(np.count_nonzero(thumbnail <= BLACK) >= BLANK_SHARE * thumbnail.size)


class Coverage:
    def __init__(self) -> None:
        self.span: Span | None = None  # the latest, which only ever grows
        self._open = False
        self._new_s = self._seen_s = 0.0  # when the picture last changed, and when it was last there
        self._pictures: deque[int] = deque(maxlen=PICTURES_KEPT)

    def update(self, time_s: float, gap_s: float, picture_hash: int, blank: bool) -> list[Span]:
        """The spans that this look changes. Time in which the picture stood still is added once it moves again."""
        changed = self.close(time_s - gap_s) if gap_s else self.close(self._seen_s) if blank else []
        is_new = picture_hash not in self._pictures
        if is_new:
            self._pictures.append(picture_hash)
        if time_s - self._new_s > FROZEN_S:
            self._open = False
        if is_new and not blank:
            self.span = (self.span[0] if self.span and self._open else time_s, time_s)
            self._open, self._new_s = True, time_s
            changed.append(self.span)
        self._seen_s = time_s
        return changed

    def close(self, end_s: float) -> list[Span]:
        if not (self._open and self.span):
            return []
        self._open, self.span = False, (self.span[0], max(self.span[1], end_s))
        return [self.span]


def gaps(spans: Iterable[Span], length_s: float, shortest_s: float = 0.01) -> list[Span]:
    """The rest of the time from 0 to `length_s`, given spans in order."""
    edges = [0.0, *(edge for span in spans for edge in span), length_s]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2]) if end - start >= shortest_s]
