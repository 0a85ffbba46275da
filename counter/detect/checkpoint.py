"""Load an Ultralytics checkpoint as a network that returns its head's raw output.

This is the only module that imports ultralytics, which takes seconds.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from counter.detect.classes import choose_classes
from counter.errors import InputError
from counter.machine import cache_folder

TASKS = {"pose": "a pose", "segment": "a segmentation", "classify": "a classification", "obb": "an oriented-box"}


class RawHead(torch.nn.Module):  # type: ignore[misc]
    """Stands in for the head. Gives a row for each cell: its distance bins, then its class logits."""

    def __init__(self, head: Any, class_indices: list[int]) -> None:
        super().__init__()
        self.f, self.i = head.f, head.i  # how Ultralytics wires a layer to those before it
        self.distances, self.classes = head.cv2, head.cv3
        for branch in self.classes:
            last = branch[-1]
            last.weight.data, last.bias.data = last.weight.data[class_indices], last.bias.data[class_indices]

    def forward(self, levels: list[torch.Tensor]) -> torch.Tensor:
        rows = [
            torch.cat([branch(level).permute(0, 2, 3, 1).flatten(1, 2) for branch in branches], dim=2)
            for level, *branches in zip(levels, self.distances, self.classes)
        ]
        return torch.cat(rows, dim=1)


def load_checkpoint(path: Path, classes: Mapping[str, str]) -> tuple[torch.nn.Module, list[str], list[int]]:
    """The network cut to the classes in use, their names in the model, and the stride of each level."""
    cache_folder().mkdir(parents=True, exist_ok=True)  # or Ultralytics keeps its settings elsewhere
    from ultralytics.nn import tasks

    tasks.SAFE_LOAD = True  # the switch in the environment is missed if the caller imported ultralytics first
    try:
        network, _ = tasks.load_checkpoint(str(path.absolute()))
    except Exception as error:  # unpickling a foreign file can raise anything
        raise InputError(
            f"{path}: not an Ultralytics checkpoint, or it holds code, which is never run ({type(error).__name__})"
        ) from None
    if network.task in TASKS:
        raise InputError(f"{path}: is {TASKS[network.task]} model; counting needs a detection model")
    head = network.model[-1]
    if getattr(head, "cv2", None) is None or not isinstance(head.cv3[0][-1], torch.nn.Conv2d):
        raise InputError(f"{path}: its {type(head).__name__} head cannot be read; export the model to ONNX")
    names = [network.names[index] for index in range(head.nc)]
    indices = list(choose_classes(names, classes))
    network.model[-1] = RawHead(head, indices)
    strides = [int(stride) for stride in head.stride]
    return network.fuse(verbose=False).float().eval(), [names[index] for index in indices], strides


def bundled_pictures() -> list[Path]:
    from ultralytics.utils import ASSETS

    return sorted(ASSETS.glob("*.jpg"))
