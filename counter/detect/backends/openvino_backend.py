"""Run a network on the CPU with OpenVINO."""

import os
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import openvino as ov
from openvino.preprocess import PrePostProcessor

from counter.core.boxes import Array
from counter.core.machine import return_freed_memory, usable_cores

ALWAYS = {
    "ENABLE_CPU_PINNING": False,  # the decoder and encoder share these cores
    "INFERENCE_PRECISION_HINT": "f32",  # bfloat16 would make counts depend on the CPU
    "CPU_RUNTIME_CACHE_CAPACITY": 128,  # of each worker: 512 saves a hundredth of the time, and takes 35 MB more
}
MOST_WORKERS = 8  # each has its own kernels and buffers, of about 60 MB
KERNELS_KEPT = 640  # by oneDNN, for a file or two cameras: the 63 of each shape of input take 7 MB
LARGE = 600_000  # pixels of input, from which a worker's buffers are worth giving back
OUTSIZE = 1.5  # times the pixels of any recent input
INPUTS_KEPT = 8


class OpenVinoBackend:
    """The `Backend` for the CPU."""

    def __init__(self, network: ov.Model | bytes, at_once: int, cores: int | None = None) -> None:
        """`network` is as `compiled` takes it, or as `compiled` has exported it, which loads four times as fast."""
        os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(KERNELS_KEPT * max(1, at_once - 1)))
        cores = cores or usable_cores()
        self.workers = min(at_once, cores, MOST_WORKERS)  # they share out the cores
        settings = {"NUM_STREAMS": self.workers, "INFERENCE_NUM_THREADS": cores}
        self._idle: SimpleQueue[ov.InferRequest] = SimpleQueue()
        self._alone = threading.Lock()  # no call starts while it is held
        self._pixels: deque[int] = deque(maxlen=INPUTS_KEPT)  # of the latest inputs
        self._warm = False
        # In the background, while the caller opens the footage and the run.
        load = _imported if isinstance(network, bytes) else compiled
        self._compiled = ThreadPoolExecutor(1).submit(load, network, settings)

    def __call__(self, images: Array) -> Array:
        with self._alone:
            pixels = images[0, ..., 0].size
            is_outsize = pixels > max(LARGE, OUTSIZE * max(self._pixels, default=0))
            self._pixels.append(pixels)
            if not self._warm:  # OpenVINO's bindings can deadlock if two threads make the first call at once
                for _ in range(self.workers):
                    self._idle.put(self._compiled.result().create_infer_request())
                raw, self._warm = self._infer(images), True
                return raw
        if not is_outsize:
            return self._infer(images)
        self._release_buffers()
        raw = self._infer(images)
        self._release_buffers()
        return raw

    def _release_buffers(self) -> None:
        """Or each worker in turn would keep those of a probe for good."""
        with self._alone:
            requests = [self._idle.get() for _ in range(self.workers)]
            try:
                self._compiled.result().release_memory()
            finally:
                for request in requests:
                    self._idle.put(request)
        return_freed_memory()

    def _infer(self, images: Array) -> Array:
        request = self._idle.get()
        try:
            return request.infer(images, share_inputs=True)[0]
        finally:
            self._idle.put(request)


def compiled(network: ov.Model, settings: dict[str, int]) -> ov.CompiledModel:
    """`network` takes RGB from 0 to 1, channels first, as every YOLO export does."""
    steps = PrePostProcessor(network)
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255.0)
    return ov.Core().compile_model(steps.build(), "CPU", ALWAYS | settings)


def _imported(exported: bytes, settings: dict[str, int]) -> ov.CompiledModel:
    return ov.Core().import_model(exported, "CPU", ALWAYS | settings)
