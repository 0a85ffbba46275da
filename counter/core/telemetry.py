"""Several of our libraries report usage to their makers, or fetch things, unless told not to before they load."""

import os

from counter.core.machine import cache_folder

_HUB = {"HF_HUB_DISABLE_TELEMETRY": "1"}
_ONNX_RUNTIME = {"ORT_DISABLE_TELEMETRY": "1"}  # others import it if it happens to be installed
SWITCHES = {
    "huggingface_hub": _HUB,
    "nncf": {"NNCF_CI": "1", **_ONNX_RUNTIME},
    "openvino": {"OPENVINO_TELEMETRY_OPTOUT": "1"},
    "ray": {"RAY_USAGE_STATS_ENABLED": "0"},
    # Without the first, loading an old model asks the hub to convert it.
    "transformers": {"DISABLE_SAFETENSORS_CONVERSION": "1", **_HUB, **_ONNX_RUNTIME},
    "ultralytics": {
        "YOLO_OFFLINE": "1",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_VERBOSE": "false",
        "ULTRALYTICS_SAFE_LOAD": "1",
        **_ONNX_RUNTIME,
    },
}


def silence(library: str) -> None:
    """Call it just before the import, so that a host program's environment changes only for what is used."""
    os.environ.update(SWITCHES[library])
    if library == "ultralytics":
        os.environ["YOLO_CONFIG_DIR"] = str(cache_folder())
