"""Run the network on pictures, on worker threads, and give its candidate boxes in frame pixels."""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from counter.config import ROAD_USERS
from counter.core.boxes import FEATURES, Array, Detections, Image, Size, extents, fitted
from counter.detect.appearance import band_colours, band_features
from counter.detect.backend import Model
from counter.detect.classes import choose_classes
from counter.detect.decode import letterbox
from counter.detect.windows import Window, windows_over

SQUEEZE = 0.03  # of the shorter side, given up to save a row of cells that is mostly padding


class Detector:
    """Pictures in, candidate boxes out. Several runs may share one."""

    def __init__(self, model: Model, classes: Mapping[str, str]) -> None:
        self.model = model
        chosen = choose_classes(model.names, classes)
        self.names = tuple(dict.fromkeys([*(name for name in ROAD_USERS if name in chosen.values()), *chosen.values()]))
        self.capacity = model.backend.workers  # pictures that it can work on at once
        self._indices = list(chosen)
        self._class_ids = np.array([self.names.index(name) for name in chosen.values()])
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

    def windows(self, size: Size, regions: Array | None = None) -> list[Window]:
        """Those that hold `regions`, which are xyxy boxes in a picture of `size`, or else one with all of it."""
        stride, fixed = self.model.stride, self.model.fixed_size
        whole = Window.whole(size, fixed or (size[0] + -size[0] % stride, size[1] + -size[1] % stride))
        return [whole] if regions is None or fixed or not self.model.crops else windows_over(regions, whole, stride)

    def submit(
        self, image: Image, frame_size: Size, floor: float, window: Window | None = None, enhanced: Image | None = None
    ) -> Future[Detections]:
        """Every box that scores `floor` or more, before NMS, scaled from `image` to `frame_size`.

        The network sees `enhanced` in place of `image`, if given. Colours always come from `image`.
        """
        window = window or self.windows(image.shape[1::-1])[0]
        return self._pool.submit(self._candidates, image, frame_size, floor, window, enhanced)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _candidates(
        self, image: Image, frame_size: Size, floor: float, window: Window, enhanced: Image | None
    ) -> Detections:
        (raw,) = self.model.backend(letterbox(image if enhanced is None else enhanced, window)[None])
        xyxy, scores = self.model.decode(raw, window[2:], self._indices, floor)
        corner = np.tile(image.shape[1::-1], 2)
        xyxy = (xyxy + np.tile(window[:2], 2)).clip(0, corner)
        visible = extents(xyxy).min(axis=1) >= 1
        xyxy, scores = xyxy[visible], scores[visible]
        if self.model.feature_maps:
            in_input = (xyxy - np.tile(window[:2], 2)) / np.tile(window[2:], 2)
            features = band_features(self.model.feature_maps(raw, window[2:]), in_input)
        else:
            features = np.zeros((len(xyxy), FEATURES), np.float32)
        return Detections(
            xyxy * np.tile(frame_size, 2) / corner,
            scores.max(axis=1),
            self._class_ids[scores.argmax(axis=1)],
            band_colours(image, xyxy),
            features,
        )
