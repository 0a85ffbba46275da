"""Pick the frames to detect on, and keep the detector busy with them while more are decoded."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass

import cv2

from counter.boxes import Array, Detections, Size, fitted
from counter.detect.detector import Detector
from counter.track.pace import LAG, Pace, is_due
from counter.video.frame import Frame

THUMBNAIL = 160
STILL = 8  # grey levels: if no part of the thumbnail changes by more, nothing has moved


@dataclass(frozen=True)
class Look:
    """All that the later stages need from one frame. Tuning replays these."""

    time_s: float
    gap_s: float
    thumbnail: Array
    keyframe: int | None  # the checksum of the latest, if one came since the last look
    input_size: int
    candidates: Detections  # before NMS


@dataclass
class _Pending:
    frames: list[Frame]
    thumbnail: Array
    keyframe: int | None
    input_size: int
    candidates: Future[Detections]

    def result(self) -> tuple[Look, list[Frame]]:
        frame = self.frames[-1]
        look = Look(frame.time_s, frame.gap_s, self.thumbnail, self.keyframe, self.input_size, self.candidates.result())
        return look, self.frames


def looks(
    frames: Iterable[Frame | None],
    size: Size,
    detector: Detector,
    pace: Pace,
    floor: Callable[[], float],
    after_s: float,
    live: bool,
) -> Iterator[tuple[Look, list[Frame]] | None]:
    """Each look with the frames since the last, its own last of all; None while a live source is idle.

    The caller must show each look to `pace` before it takes the next.
    """
    ahead = 0 if live else detector.capacity + max(1, detector.capacity // 2)
    pending: deque[_Pending] = deque()
    passed: list[Frame] = []
    reference: _Pending | None = None  # the last picture that the network saw

    def submit() -> None:
        nonlocal reference, after_s, passed
        frame = passed[-1]
        plan, opens_second = pace.plan(int(frame.time_s)), int(frame.time_s) > after_s // 1
        input_size = plan.survey_size if opens_second else plan.size
        image = frame.image(detector.picture_size(size, input_size))
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        thumbnail = cv2.resize(grey, fitted(size, THUMBNAIL), interpolation=cv2.INTER_AREA)
        keyframes = [one for one in passed if one.picture.key_frame]
        keyframe = keyframes[-1].checksum() if keyframes else None
        if reference and not opens_second and cv2.norm(thumbnail, reference.thumbnail, cv2.NORM_INF) <= STILL:
            pending.append(_Pending(passed, thumbnail, keyframe, input_size, reference.candidates))
        else:
            reference = _Pending(passed, thumbnail, keyframe, input_size, detector.submit(image, size, floor()))
            pending.append(reference)
        after_s, passed = frame.time_s, []

    for frame in frames:
        if frame is None:
            yield None
            continue
        while pending and int(pending[0].frames[-1].time_s) <= int(frame.time_s) - LAG:
            yield pending.popleft().result()
        passed.append(frame)
        if frame.gap_s or is_due(pace.plan(int(frame.time_s)).rate, after_s, frame.time_s):
            submit()
        while len(pending) > ahead:
            yield pending.popleft().result()
    if passed:
        submit()
    while pending:
        yield pending.popleft().result()
