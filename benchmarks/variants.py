"""Make harder copies of labelled clips, with the labels changed to match.

    python -m benchmarks.variants CLIPS OUTPUT --crossings crossings.py

OUTPUT gets a folder of clips for each variant, which benchmarks.accuracy scores.
"""

import argparse
import csv
import json
import math
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from counter.boxes import Array, Image, Size
from counter.video.encoder import Encoder, video_size
from counter.video.file import VideoFile


@dataclass(frozen=True)
class Variant:
    mirror: bool = False
    kept: float = 1.0  # of each side, about the middle
    shake: float = 0.0  # of the frame's height
    speed: float = 1.0
    most_fps: float = 30.0
    light: float = 1.0

    def placement(self, size: Size, time_s: float | None) -> Array:
        """The 2 x 3 matrix from the clip's pixels to the variant's; with no time, that of the steady camera."""
        shift = -np.array(size) * (1 - self.kept) // 2
        if time_s is not None:
            sway = [math.sin(7.1 * time_s) + math.sin(17 * time_s), math.sin(9.3 * time_s + 1) + math.sin(23 * time_s)]
            shift += np.round(np.array(sway) * self.shake * size[1] / 2)
        flip = -1 if self.mirror else 1
        return np.array([[flip, 0, flip * shift[0] + size[0] * self.mirror], [0, 1, shift[1]]])

    def lit(self, image: Image) -> Image:
        if self.light == 1:
            return image
        noise = np.empty(image.shape, np.int16)
        cv2.randn(noise, np.zeros(3), np.full(3, 3.0))
        return cv2.add(cv2.convertScaleAbs(image, alpha=self.light), noise, dtype=cv2.CV_8U)


VARIANTS = {
    "mirror": Variant(mirror=True),
    "crop": Variant(kept=0.8),
    "shake": Variant(kept=0.96, shake=0.02),
    "fast": Variant(speed=2),
    "very-fast": Variant(speed=5),
    "5fps": Variant(most_fps=5),
    "dusk": Variant(mirror=True, light=0.35),
}


def moved_box(box: Any, matrix: Array) -> list[float]:
    x, y, width, height = map(float, box)
    corners = np.array([[x, y, 1], [x + width, y + height, 1]]) @ matrix.T
    return [*corners.min(axis=0).tolist(), width, height]


def make(clip: Path, target: Path, variant: Variant) -> None:
    target.mkdir(parents=True)
    meta = json.loads((clip / "meta.json").read_text())
    source = VideoFile(clip / "video.mp4")
    every = max(1, round(meta["fps"] * variant.speed / variant.most_fps))
    fps = meta["fps"] * variant.speed / every
    size = video_size((round(source.size[0] * variant.kept), round(source.size[1] * variant.kept)), 8192)
    encoder = Encoder(target / "video.mp4", size, 1 / fps)
    for index, frame in enumerate(source.frames()):
        if index % every == 0:
            matrix = variant.placement(source.size, index / meta["fps"])
            image = cv2.warpAffine(
                frame.image(source.size), matrix, size, None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE
            )
            encoder.write(variant.lit(image), index // every / fps, 1 / fps)
    encoder.close()

    with (clip / "gt.csv").open(newline="") as labels, (target / "gt.csv").open("w", newline="") as moved:
        table = csv.writer(moved)
        table.writerow(["frame", "id", "x", "y", "w", "h", "class"])
        for row in csv.DictReader(labels):
            index = int(row["frame"])
            x, y, w, h = moved_box(map(row.get, "xywh"), variant.placement(source.size, index / meta["fps"]))
            if index % every == 0 and 0 < x + w / 2 < size[0] and 0 < y + h / 2 < size[1]:
                table.writerow([index // every, row["id"], x, y, w, h, row["class"]])

    steady = variant.placement(source.size, None)

    def moved_shape(points: Array, margin: float = 0) -> list[list[float]]:
        pixels = np.column_stack([np.array(points) * source.size, np.ones(len(points))]) @ steady.T
        return (pixels / size).clip(margin, 1 - margin).round(4).tolist()

    site = yaml.safe_load((clip / "site.yaml").read_text())
    areas = [area for area in map(moved_shape, site.get("ignore", [])) if np.ptp(area, axis=0).min() > 0.01]
    site = {"lines": {name: moved_shape(line, 0.01) for name, line in site["lines"].items()}, "ignore": areas}
    (target / "site.yaml").write_text(yaml.safe_dump(site))
    meta |= {
        "fps": fps,
        "width": size[0],
        "height": size[1],
        "ignore": [moved_box(box, steady) for box in meta["ignore"]],
    }
    if variant.kept < 0.9:  # people walk out of the crop and back, so the total is no longer known
        meta.pop("distinct", None)
    (target / "meta.json").write_text(json.dumps(meta))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--crossings", type=Path, required=True, help="the script that derives truth.csv")
    options = parser.parse_args()
    for name, variant in VARIANTS.items():
        for clip in sorted(path.parent for path in options.clips.glob("*/gt.csv")):
            make(clip, target := options.output / name / clip.name, variant)
            subprocess.run([sys.executable, options.crossings, target], check=True)


if __name__ == "__main__":
    main()
