"""A clip's labelled boxes, from its gt.csv."""

import json
from pathlib import Path

import numpy as np

from benchmarks.scoring import GROUPS, rows_of
from counter.config import load_site
from counter.core.boxes import Array, area_in_pixels, ground_points, inside_polygon

BOX = np.dtype([("frame", int), ("id", int), ("group", "U12"), ("xyxy", float, 4)])


class Labels:
    """Ids are from 1. Boxes are cut by the frame, as a detector's are."""

    def __init__(self, clip: Path) -> None:
        meta = json.loads((clip / "meta.json").read_text())
        self.fps, self.frames, self.size = meta["fps"], meta["frames"], (meta["width"], meta["height"])
        self.groups = {GROUPS[name] for name in meta["labelled_classes"]}
        rows = []
        for row in rows_of(clip / "gt.csv"):
            x, y, width, height = (float(row[key]) for key in "xywh")
            rows.append((row["frame"], int(row["id"]) + 1, GROUPS.get(row["class"], ""), (x, y, x + width, y + height)))
        boxes = np.array(rows, BOX)
        boxes["xyxy"] = boxes["xyxy"].clip(0, self.size * 2)
        self._by_frame = by_frame(boxes, self.frames)
        self._ignored = [area_in_pixels(area, self.size) for area in load_site(clip / "site.yaml").ignore]

    def at(self, frame: int) -> Array:
        return self._by_frame[min(frame, self.frames - 1)]

    def covers(self, xyxy: Array, groups: Array) -> Array:
        """Which of these would have a label if they were real."""
        covered = np.isin(groups, list(self.groups))
        for area in self._ignored:
            covered &= ~inside_polygon(ground_points(xyxy), area)
        return covered


def by_frame(boxes: Array, frames: int) -> list[Array]:
    boxes = boxes[np.argsort(boxes["frame"], kind="stable")]
    return np.split(boxes, np.searchsorted(boxes["frame"], np.arange(1, frames + 1)))[:frames]
