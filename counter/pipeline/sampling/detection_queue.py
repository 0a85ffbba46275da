"""Keep the detector busy with several looks while more frames are decoded, and give their results in order."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from counter.core.boxes import Array, Detections, Size, holds
from counter.detect.detector import Detector
from counter.detect.filter import WEAKEST, BoxFilter
from counter.pipeline.look import Look
from counter.pipeline.sampling.changes import fills, renewed
from counter.pipeline.sampling.detection_request import DetectionRequest
from counter.pipeline.sampling.enhance import ENHANCED_SCALE, enhanced, running_mean
from counter.pipeline.sampling.orientation import ROTATIONS
from counter.pipeline.sampling.scheduler import coherent_score
from counter.pipeline.sampling.step import SamplerState, Step
from counter.track.flow import Flow
from counter.video.frame import Frame

KEPT_FOREGROUND = 0.2  # a box with this share of foreground is worth keeping at any score

Crops = list[tuple[Array, Future[Detections]]]  # each with its box in the frame
Trials = dict[int, Future[Detections]]  # by rotation


class _Pending(NamedTuple):
    step: Step  # with no new candidates yet
    changes: Array
    crops: Crops
    trials: Trials


class DetectionQueue:
    """The looks that wait for the network, the oldest first."""

    def __init__(
        self,
        size: Size,
        detector: Detector,
        box_filter: Callable[[], BoxFilter],
        candidates: Detections,
        kept: Callable[[list[Frame]], list[Frame]],
    ) -> None:
        self._size = size
        self._detector = detector
        self._box_filter = box_filter
        self._candidates = candidates  # of the latest look that was taken
        self._kept = kept
        self._pending: deque[_Pending] = deque()

    def __len__(self) -> int:
        return len(self._pending)

    @property
    def backlog(self) -> int:
        """The looks that keep the network busy. The others may queue behind those."""
        return sum(bool(pending.crops) for pending in self._pending)

    def submit(self, request: DetectionRequest) -> SamplerState:
        """Returns the state that the next look starts from."""
        pending = self._start(request) if request.needs_network else _Pending(request.step, request.changes, [], {})
        step = pending.step._replace(frames=self._kept(pending.step.frames))
        self._pending.append(pending._replace(step=step))
        return step.state

    def is_ready(self) -> bool:
        """Whether `take` would return at once."""
        oldest = self._pending[0]
        return all(result.done() for _, result in oldest.crops) and all(one.done() for one in oldest.trials.values())

    def take(self) -> Step:
        """Wait for the oldest look. It gets new boxes where the network ran, and the last ones everywhere else."""
        step, changes, crops, trials = self._pending.popleft()
        look, old = step.look, self._candidates
        if look.carried:  # flow has yet to move the old boxes, so the new ones stay apart from them
            fresh = self._merged(Detections.none(), crops, np.empty((0, 4)), look.flow)
            look = replace(look, crops=[crop for crop, _ in crops], fresh=fresh)
        else:
            self._candidates = self._merged(old[~look.flow.left_behind(old.xyxy)], crops, changes, look.flow)
        look = replace(look, candidates=self._candidates)
        if trials:
            look = replace(look, rotation_scores=_rotation_scores(look, trials))
        return step._replace(look=look, state=replace(step.state, candidates=self._candidates))

    def _start(self, request: DetectionRequest) -> _Pending:
        look, _, state, frame = request.step
        detector, rotation, floor = self._detector, look.flow.rotation, self._box_filter().floor
        longest = min(look.input_size, round(ENHANCED_SCALE * max(self._size))) if look.enhanced else look.input_size
        image = frame.image(detector.picture_size(self._size, longest))
        improved = None
        if look.enhanced:
            mean = running_mean(state.mean, image, look.flow.mask)
            state = replace(state, mean=mean)
            improved = enhanced(image, mean)

        scale = np.tile(np.array(image.shape[1::-1]) / self._size, 2)
        windows = detector.windows(image.shape[1::-1], None if request.regions is None else request.regions * scale)
        crops: Crops = []
        detected = state.detected_picture.copy()
        for window in windows:
            crop = window.xyxy / scale
            crops.append((crop, detector.submit(image, self._size, floor, window, improved, rotation, guesses=True)))
            left, top, right, bottom = look.flow.cells(crop[None])[0]
            detected[top:bottom, left:right] = state.motion.picture[top:bottom, left:right]

        trials: Trials = {}
        if request.try_rotations:  # there is then only one window
            others = (one for one in ROTATIONS if one != rotation and detector.can_rotate(one))
            trials = {one: detector.submit(image, self._size, floor, windows[-1], improved, one) for one in others}
        step = request.step._replace(state=state if look.carried else replace(state, detected_picture=detected))
        return _Pending(step, request.changes, crops, trials)

    def _merged(self, old: Detections, crops: Crops, changes: Array, flow: Flow) -> Detections:
        if not crops:
            return old
        new = Detections.none()
        for crop, result in crops:
            found = result.result()
            new += found[renewed(found.xyxy, crop, changes, self._size) & ~fills(found.xyxy, crop, self._size)]
            old = old[~renewed(old.xyxy, crop, changes, self._size)]
        moving = flow.foreground(new.xyxy) >= KEPT_FOREGROUND
        moving |= holds(new.xyxy, flow.points[flow.coherent]).any(axis=1)
        moving &= ~new.guessed  # a faint guess is worth nothing
        return new[moving | (new.score >= min(WEAKEST, self._box_filter().conf.min()))] + old


def _rotation_scores(look: Look, trials: Trials) -> tuple[float, ...]:
    results = {rotation: result.result() for rotation, result in trials.items()}
    results[look.flow.rotation] = look.candidates
    return tuple(coherent_score(results.get(rotation, Detections.none()), look.flow) for rotation in ROTATIONS)
