"""Run the network on pictures, on worker threads, and give its candidate boxes in frame pixels."""

import math
import threading
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from counter.config import ROAD_USERS
from counter.core.boxes import Array, Detections, Image, Size, extents, fitted
from counter.detect.backend import Model
from counter.detect.classes import choose_classes
from counter.detect.colour import band_colours
from counter.detect.decode import letterbox

SQUEEZE = 0.03  # of the shorter side, given up to save a row of cells that is mostly padding
# A crop's width is a multiple of a quarter of the input's, and its height of a third. Each new shape costs OpenVINO
# 20 ms and 7 MB.
CROP_STEPS = (4, 3)


class Window(NamedTuple):
    """The part of a picture that the network is given, in the picture's pixels. It may reach into the padding."""

    left: int
    top: int
    width: int
    height: int

    @property
    def xyxy(self) -> Array:
        return np.array([self.left, self.top, self.left + self.width, self.top + self.height])


class _Request(NamedTuple):
    image: Image
    frame_size: Size
    floor: float
    window: Window
    enhanced: Image | None
    result: Future[Detections]


class Detector:
    """Pictures in, candidate boxes out. Several runs may share one."""

    def __init__(self, model: Model, classes: Mapping[str, str]) -> None:
        self.model = model
        chosen = choose_classes(model.names, classes)
        self.names = tuple(dict.fromkeys([*(name for name in ROAD_USERS if name in chosen.values()), *chosen.values()]))
        self.capacity = model.backend.workers * model.backend.batch  # pictures that it can work on at once
        self._indices = list(chosen)
        self._class_ids = np.array([self.names.index(name) for name in chosen.values()])
        self._requests: deque[_Request] = deque()
        self._lock = threading.Lock()
        self._pool = ThreadPoolExecutor(model.backend.workers, thread_name_prefix="detect")

    def picture_size(self, frame_size: Size, longest: int) -> Size:
        """The size to which a frame is shrunk before it is submitted."""
        if fixed := self.model.fixed_size:
            longest = int(max(frame_size) * min(fixed[0] / frame_size[0], fixed[1] / frame_size[1]))
        elif longest < max(frame_size):
            short = min(fitted(frame_size, longest))
            if (spare := short % self.model.stride) <= SQUEEZE * short:
                longest = longest * (short - spare) // short
        return fitted(frame_size, longest)

    def window(self, size: Size, region: Array | None = None) -> Window:
        """The smallest window that holds `region`, an xyxy box in a picture of `size`, or else all of the picture.

        It keeps to the grid of cells that the whole picture has, so that a crop gives much the same boxes.
        """
        stride, spans = self.model.stride, []
        for axis, (side, steps) in enumerate(zip(size, CROP_STEPS)):
            whole = self.model.fixed_size[axis] if self.model.fixed_size else side + -side % stride
            start, length = -((whole - side) // 2), whole
            if region is not None and not self.model.fixed_size:
                cells = whole // stride
                first, last = ((region[axis::2].clip(0, side - 1) - start) // stride).astype(int).tolist()
                choices = (math.ceil(cells * step / steps) for step in range(1, steps + 1))
                count = next(count for count in choices if count > last - first)
                first = min(max(0, first - (count - (last - first + 1)) // 2), cells - count)
                start, length = start + first * stride, count * stride
            spans.append((start, length))
        return Window(spans[0][0], spans[1][0], spans[0][1], spans[1][1])

    def submit(
        self, image: Image, frame_size: Size, floor: float, window: Window | None = None, enhanced: Image | None = None
    ) -> Future[Detections]:
        """Every box that scores `floor` or more, before NMS, scaled from `image` to `frame_size`.

        The network sees `enhanced` in place of `image`, if given. Colours always come from `image`.
        """
        request = _Request(image, frame_size, floor, window or self.window(image.shape[1::-1]), enhanced, Future())
        self._requests.append(request)
        self._pool.submit(self._work)
        return request.result

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _work(self) -> None:
        batch: list[_Request] = []
        with self._lock:
            while self._requests and len(batch) < self.model.backend.batch:
                if batch and self._requests[0].window[2:] != batch[0].window[2:]:
                    break
                batch.append(self._requests.popleft())
        if not batch:  # an earlier call took this one's picture
            return
        try:
            canvases = [letterbox(one.image if one.enhanced is None else one.enhanced, one.window) for one in batch]
            for request, raw in zip(batch, self.model.backend(np.stack(canvases))):
                request.result.set_result(self._candidates(request, raw))
        except Exception as error:  # raised again in the thread that waits for the result
            for request in batch:
                if not request.result.done():
                    request.result.set_exception(error)

    def _candidates(self, request: _Request, raw: Array) -> Detections:
        xyxy, scores = self.model.decode(raw, request.window[2:], self._indices, request.floor)
        corner = np.tile(request.image.shape[1::-1], 2)
        xyxy = (xyxy + np.tile(request.window[:2], 2)).clip(0, corner)
        visible = extents(xyxy).min(axis=1) >= 1
        xyxy, scores = xyxy[visible], scores[visible]
        return Detections(
            xyxy * np.tile(request.frame_size, 2) / corner,
            scores.max(axis=1),
            self._class_ids[scores.argmax(axis=1)],
            band_colours(request.image, xyxy),
        )
