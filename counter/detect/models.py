"""Turn what the user gave as `--model` into a model that is ready to run."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from counter.detect.backend import Backend, Model
from counter.detect.decode import decode_distances
from counter.detect.weights import STOCK_MODELS, stock_checkpoint
from counter.errors import InputError, suggestion


def load_model(name: str, classes: Mapping[str, str], device: str = "cpu", live: bool = False) -> Model:
    if device != "cpu":
        from counter.detect.torch_backend import check_device

        check_device(device)
    path = Path(name).expanduser()
    if name in STOCK_MODELS:
        path = stock_checkpoint(name)
    elif not path.exists():
        raise InputError(f"--model: {name!r} is neither a file nor a stock model; {suggestion(name, STOCK_MODELS)}")
    if device != "cpu":
        return with_torch(path, classes, device, live)
    return with_openvino(path, classes, int8=name in STOCK_MODELS, live=live)


def with_openvino(checkpoint: Path, classes: Mapping[str, str], int8: bool, live: bool = False) -> Model:
    import openvino as ov

    from counter.detect.convert import converted
    from counter.detect.openvino_backend import OpenVinoBackend

    folder = converted(checkpoint, classes, int8)
    backend = OpenVinoBackend(ov.Core().read_model(folder / "network.xml"), live)
    description = f"{checkpoint.stem}, OpenVINO {'INT8' if int8 else 'float'}"
    return _anchor_free(backend, description, **json.loads((folder / "head.json").read_text()))


def with_torch(checkpoint: Path, classes: Mapping[str, str], device: str, live: bool = False) -> Model:
    from counter.detect.checkpoint import load_checkpoint
    from counter.detect.torch_backend import TorchBackend

    network, names, strides = load_checkpoint(checkpoint, classes)
    return _anchor_free(TorchBackend(network, device, live), f"{checkpoint.stem}, PyTorch {device}", names, strides)


def _anchor_free(backend: Backend, description: str, names: list[str], strides: list[int]) -> Model:
    decode = partial(decode_distances, strides=tuple(strides), class_count=len(names))
    return Model(backend, decode, names, description, stride=max(strides))
