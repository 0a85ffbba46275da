"""Run a network with PyTorch: the path for `--device cuda` and `--device mps`."""

import numpy as np
import torch

from counter.core.boxes import Array
from counter.core.errors import InputError

FILE_BATCH = 8  # pictures at once; a camera gets one, for the least delay


def check_device(device: str) -> None:
    if device != "cpu" and not {"cuda": torch.cuda, "mps": torch.backends.mps}[device].is_available():
        raise InputError(f"--device {device}: PyTorch {torch.__version__} finds no such device here; use --device cpu")


class TorchBackend:
    """The `Backend` for a GPU."""

    workers = 1

    def __init__(self, network: torch.nn.Module, device: str, live: bool) -> None:
        self.batch = 1 if live else FILE_BATCH
        self._device = device
        self._type = torch.float32 if device == "cpu" else torch.float16
        self._network = network.to(device, self._type)

    def __call__(self, images: Array) -> Array:
        # A GPU picks its kernels, and so its rounding, by batch size. How many pictures were waiting
        # is a matter of timing, which must not reach the counts.
        full = np.zeros((self.batch, *images.shape[1:]), np.uint8)
        full[: len(images)] = images
        with torch.inference_mode():
            tensor = torch.from_numpy(full).to(self._device).permute(0, 3, 1, 2).to(self._type) / 255
            return self._network(tensor)[: len(images)].float().cpu().numpy()
