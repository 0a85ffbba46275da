"""Run the network on pictures, on worker threads, and give its candidate boxes in frame pixels."""

import threading
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from counter.boxes import Array, Detections, Image, Size, extents, fitted
from counter.config import ROAD_USERS
from counter.detect.backend import Model
from counter.detect.classes import choose_classes
from counter.detect.colour import band_colours
from counter.detect.decode import letterbox

SQUEEZE = 0.03


class _Request(NamedTuple):
    image: Image
    frame_size: Size
    floor: float
    result: Future[Detections]


class Detector:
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
        elif (short := min(fitted(frame_size, longest))) % self.model.stride <= SQUEEZE * short and longest < max(
            frame_size
        ):
            longest = (
                longest * (short - short % self.model.stride) // short
            )  # saves a row of cells that is mostly padding
        return fitted(frame_size, longest)

    def submit(self, image: Image, frame_size: Size, floor: float) -> Future[Detections]:
        """Every box that scores `floor` or more, before NMS, scaled from `image` to `frame_size`."""
        request = _Request(image, frame_size, floor, Future())
        self._requests.append(request)
        self._pool.submit(self._work)
        return request.result

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _work(self) -> None:
        batch: list[_Request] = []
        with self._lock:
            while self._requests and len(batch) < self.model.backend.batch:
                if batch and self._requests[0].image.shape != batch[0].image.shape:
                    break
                batch.append(self._requests.popleft())
        if not batch:  # an earlier call took this one's picture
            return
        try:
            height, width = batch[0].image.shape[:2]
            stride = self.model.stride
            size = self.model.fixed_size or (width + -width % stride, height + -height % stride)
            canvases, origins = zip(*(letterbox(request.image, size) for request in batch))
            for request, raw in zip(batch, self.model.backend(np.stack(canvases))):
                request.result.set_result(self._candidates(request, raw, size, origins[0]))
        except Exception as error:  # raised again in the thread that waits for the result
            for request in batch:
                if not request.result.done():
                    request.result.set_exception(error)

    def _candidates(self, request: _Request, raw: Array, size: Size, origin: Array) -> Detections:
        xyxy, scores = self.model.decode(raw, size, self._indices, request.floor)
        corner = np.tile(request.image.shape[1::-1], 2)
        xyxy = (xyxy - np.tile(origin, 2)).clip(0, corner)
        visible = extents(xyxy).min(axis=1) >= 1
        xyxy, scores = xyxy[visible], scores[visible]
        return Detections(
            xyxy * np.tile(request.frame_size, 2) / corner,
            scores.max(axis=1),
            self._class_ids[scores.argmax(axis=1)],
            band_colours(request.image, xyxy),
        )
