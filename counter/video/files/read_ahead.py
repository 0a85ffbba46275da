"""Decode a recording on a thread of its own, a few frames ahead of its reader."""

import math
from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

from counter.core.boxes import Size
from counter.core.machine import usable_cores
from counter.video.frame import Frame

AHEAD_PIXELS = (16_000_000, 6_000_000)  # at once, in a run without video and in one with it
MOST_AHEAD = 18  # frames: the scheduler has seldom decided on later ones, so none of those could be left undecoded
BATCHES = 3  # frames are handed over several at a time, as waking a thread costs as much as decoding a small one


def read_ahead(frames: Generator[Frame, None, None], size: Size, kept: bool) -> Generator[Frame, None, None]:
    """The same frames. Closing it closes them. Frames that are `kept` leave less room for others."""
    count = min(AHEAD_PIXELS[kept] // math.prod(size), MOST_AHEAD) // BATCHES
    with closing(frames), ThreadPoolExecutor(1, thread_name_prefix="decode") as thread:
        if not count or usable_cores() == 1:
            yield from frames
            return
        batches = deque(thread.submit(list, islice(frames, count)) for _ in range(BATCHES - 1))
        while batch := batches.popleft().result():
            batches.append(thread.submit(list, islice(frames, count)))
            yield from batch
