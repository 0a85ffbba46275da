"""Time `counter tune` against a manual count, as a whole process. A one-minute clip must take under a minute.

    python -m benchmarks.tuning CLIP

CLIP is a folder with video.mp4, site.yaml and truth.csv.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from counter.core.machine import usable_cores
from counter.detect.models import load_model
from counter.video.file import VideoFile


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    clip = parser.parse_args().clip
    load_model("yolov8n", {})  # converting it is no part of tuning
    files = {"source": "video.mp4", "config": "site.yaml", "manual": "truth.csv"}
    command = [sys.executable, "-m", "counter", "tune", *(f"--{key}={clip / name}" for key, name in files.items())]
    with tempfile.TemporaryDirectory() as output:
        began = time.monotonic()
        subprocess.run([*command, "--output", output], check=True)
        wall_s, used = time.monotonic() - began, os.times()
    length_s = VideoFile(clip / "video.mp4").length_s or 0
    cpu_s = used.children_user + used.children_system
    print(f"{length_s:.0f} s of footage tuned in {wall_s:.0f} s on {usable_cores()} cores, with {cpu_s:.0f} s of CPU")
    return int(wall_s > max(60, length_s))


if __name__ == "__main__":
    sys.exit(main())
