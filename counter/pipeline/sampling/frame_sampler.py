"""Choose which frames are looked at: those that the schedule makes due, and more where `backtracking` asks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from counter.core.boxes import Detections, Size, fitted
from counter.core.machine import usable_cores
from counter.detect.detector import Detector
from counter.detect.filter import BoxFilter
from counter.pipeline.motion.motion_model import MOTION_SIDE, MotionModel
from counter.pipeline.sampling.backtracking import boost_for_speed, boost_to_go_back, should_go_back
from counter.pipeline.sampling.detection_queue import DetectionQueue
from counter.pipeline.sampling.detection_request import request_for
from counter.pipeline.sampling.scheduler import Scheduler, is_due
from counter.pipeline.sampling.step import SamplerState, Step
from counter.video.frame import Frame


class FrameSampler:
    """Turns frames into looks. Each must be shown to `scheduler` before the next is taken."""

    def __init__(
        self,
        size: Size,
        detector: Detector,
        scheduler: Scheduler,
        box_filter: Callable[[], BoxFilter],
        state: SamplerState | None = None,
        kept: Callable[[list[Frame]], list[Frame]] = lambda frames: frames[-1:],
    ) -> None:
        """`kept` gives what is wanted of a look's frames. It waits for the network, so it should be little."""
        self._size = size
        self._capacity = detector.capacity
        self._scheduler = scheduler
        self._box_filter = box_filter
        self._state = state
        self._queue = DetectionQueue(size, detector, box_filter, state.candidates if state else Detections.none(), kept)
        self._passed: list[Frame] = []  # since the last look

    def steps(self, frames: Iterable[Frame | None], live: bool) -> Iterator[Step | Frame | None]:
        """A live source also gives each frame that is passed over, as it arrives, and None while it is idle."""
        most_queued = 0 if live or usable_cores() == 1 else self._capacity + max(1, self._capacity // 2)
        for frame in frames:
            if frame is None:
                yield None
            else:
                yield from self._sample(frame, most_queued)
                if live and self._passed:
                    yield frame
        if self._passed:
            self._look(self._measure(self._passed[-1]))
        while self._queue:
            yield self._queue.take()

    def _sample(self, frame: Frame, most_queued: int) -> Iterator[Step]:
        """Consider a frame, and any that it sends the sampler back to. Gives the looks that finish meanwhile."""
        queue, waiting = self._queue, [frame]
        while waiting:
            frame = waiting.pop(0)
            # A queued look may yet change the schedule for this frame.
            while queue and not self._scheduler.is_decided(frame.time_s):
                yield queue.take()
            is_first = self._state is None
            waiting = self._consider(frame) + waiting
            while queue and (is_first or queue.backlog > most_queued or queue.is_ready()):
                yield queue.take()

    def _consider(self, frame: Frame) -> list[Frame]:
        """Look at it or pass it. Returns the frames to go back over, if it shows that something was too fast."""
        self._passed.append(frame)
        last, time_s = self._state, frame.time_s
        if last is None or frame.gap_s:
            self._look(self._measure(frame))
            return []
        schedule = self._scheduler.schedule(time_s)
        rate = max(schedule.rate, last.boost.rate_at(time_s))
        rates = {schedule.rate, rate} if self._is_decoded(frame) else {schedule.rate}
        if not any(is_due(one, last.motion.time_s, time_s) for one in rates):
            return []
        motion = self._measure(frame)
        if not self._scheduler.fixed_rate:
            if should_go_back(motion, rate, schedule.alert) and any(map(self._is_decoded, self._passed[:-1])):
                self._state = replace(last, boost=boost_to_go_back(time_s, rate))
                again, self._passed = self._passed, []
                return again
            if boost := boost_for_speed(motion, schedule.rate):
                self._state = replace(last, boost=boost)
        self._look(motion)
        return []

    def _is_decoded(self, frame: Frame) -> bool:
        """Whether it is sure to be, with or without video. Counts must not depend on the B-frames that may not."""
        return not frame.is_between or self._scheduler.schedule(frame.time_s).alert

    def _measure(self, frame: Frame) -> MotionModel:
        image = frame.image(fitted(self._size, MOTION_SIDE))
        return self._state.motion.after(image, frame.time_s) if self._state else MotionModel.first(image, frame.time_s)

    def _look(self, motion: MotionModel) -> None:
        request = request_for(self._passed, motion, self._state, self._scheduler, self._box_filter(), self._size)
        self._state = self._queue.submit(request)
        self._passed = []
