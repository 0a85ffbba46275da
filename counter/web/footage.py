"""The moving pictures of a run: its annotated videos, or the footage that it was counted from."""

import math
import tempfile
from collections.abc import Generator
from contextlib import closing
from functools import lru_cache
from pathlib import Path

import numpy as np

from counter.boxes import Array, Image
from counter.counting.coverage import Span
from counter.errors import InputError
from counter.recount import video_folder
from counter.store.reader import StoredRun
from counter.video.encoder import Encoder, video_size
from counter.video.file import VideoFile
from counter.video.frame import Frame
from counter.video.recorder import SEGMENT_S, join, videos
from counter.video.recording import Recording
from counter.web.pictures import hidden

CLIP_SIDE = 960
NEAR_S = 0.6  # a box stands for its road user this long before and after


class Footage:
    def __init__(self, run: StoredRun, recording: Recording | None, blur: bool) -> None:
        self._run, self.recording, self._blur = run, recording, blur
        self.videos = [(from_s, path) for from_s, path in videos(video_folder(run.folder)) if not path.is_symlink()]
        self.as_stored = run.info.site.blur or not blur  # whether the run's own pictures may be shown as they are

    def watchable(self) -> list[Span]:
        if self.recording:
            return [(0, self._run.info.length_s)]
        starts_s = [from_s for from_s, _ in self.videos]
        spans = []
        for (from_s, path), next_s in zip(self.videos, [*starts_s[1:], math.inf]):
            whole = abs(next_s - from_s - SEGMENT_S) < 1  # which spares opening nearly all of a year's segments
            spans.append((from_s, next_s if whole else min(next_s, from_s + _length_s(path, path.stat().st_size))))
        return spans

    def video_at(self, time_s: float) -> tuple[float, Path] | None:
        for from_s, path in reversed(self.videos):
            if from_s <= time_s:
                length_s = _length_s(path, path.stat().st_size)
                return (from_s, path) if time_s <= from_s + length_s else None
        return None

    def picture(self, time_s: float, longest: int) -> Image | None:
        with closing(self._pictures(time_s, time_s + 2, longest)) as pictures:
            return next((image for image, _ in pictures), None)

    def clip(self, from_s: float, to_s: float) -> bytes | None:
        """An MP4 whose time 0 is `from_s`."""
        with tempfile.TemporaryDirectory() as folder:
            part, whole, encoder = Path(folder, "part.ts"), Path(folder, "clip.mp4"), None
            for image, frame in self._pictures(from_s, to_s, CLIP_SIDE):
                time_s = frame.time_s - from_s if encoder else 0.0
                encoder = encoder or Encoder(part, image.shape[1::-1], frame.shown_s)
                encoder.write(image, time_s, frame.shown_s)
            if encoder is None:
                return None
            encoder.close()
            join([(0, part)], whole)  # gives it the index that a browser seeks by
            return whole.read_bytes()

    def _pictures(self, from_s: float, to_s: float, longest: int) -> Generator[tuple[Image, Frame], None, None]:
        frame_size = self._run.info.size
        blur = self._blur if self.recording else not self.as_stored
        points = self._run.points(from_s - NEAR_S, to_s + NEAR_S) if blur else None
        for frame in self._frames(from_s, to_s):
            image = frame.image(video_size(frame_size, longest))
            if points is not None:
                counted = frame.time_s <= self._run.info.length_s
                image = hidden(image, _near(points, frame.time_s) if counted else None, frame_size)
            yield image, frame

    def _frames(self, from_s: float, to_s: float) -> Generator[Frame, None, None]:
        if self.recording:
            yield from filter(None, self.recording.frames(from_s - 1e-3, to_s, None))
            return
        starts_s = [start_s for start_s, _ in self.videos]
        for (start_s, path), end_s in zip(self.videos, [*starts_s[1:], math.inf]):
            if start_s < to_s and from_s < end_s and _length_s(path, path.stat().st_size):
                for frame in VideoFile(path).frames(from_s - start_s):
                    if (time_s := frame.time_s + start_s) >= to_s:
                        return
                    if time_s >= from_s - 1e-3:
                        yield Frame(frame.picture, time_s, frame.shown_s)


def _near(points: Array, time_s: float) -> Array:
    return points["xyxy"][np.abs(points["time_s"] - time_s) <= NEAR_S]


@lru_cache(maxsize=4096)
def _length_s(path: Path, size: int) -> float:
    """`size` tells a segment that has grown from the one remembered."""
    try:
        return VideoFile(path).length_s or 0.0
    except InputError:  # it has only just been begun
        return 0.0
