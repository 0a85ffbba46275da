"""Cluster a site's box sizes as YOLOv2 chose its anchors: k-means, with 1 - IoU as the distance."""

import math
from dataclasses import dataclass

import numpy as np

from counter.core.boxes import Array

INPUT = 640  # sizes are in pixels of an input with this longer side
ANCHORS = 9
GENERIC = np.array([(side * ratio**0.5, side / ratio**0.5) for side in (32, 64, 128) for ratio in (1, 0.5, 2)])
SMALLEST = 20  # input pixels, as the root of a box's area: smaller objects are often missed
LARGEST_INPUT = 1920
MOST_BOXES = 5000
RESTARTS = 5


@dataclass(frozen=True)
class Anchors:
    """The usual shapes of a site's boxes."""

    sizes: Array  # width and height, the smallest first
    boxes: Array
    frame_side: int

    @property
    def fit(self) -> float:
        return mean_best_iou(self.boxes, self.sizes)

    @property
    def generic_fit(self) -> float:
        return mean_best_iou(self.boxes, GENERIC)

    @property
    def smallest(self) -> float:
        return math.sqrt(self.sizes[0].prod())

    @property
    def needed_size(self) -> int:
        return 32 * math.ceil(INPUT * SMALLEST / self.smallest / 32)

    @property
    def input_size(self) -> int:
        return min(max(INPUT, self.needed_size), self.frame_side, LARGEST_INPUT)  # enlarging adds no detail

    @property
    def advice(self) -> str:
        text = f"The smallest cluster is {math.floor(self.smallest)} pixels across at an input of {INPUT}"
        if self.needed_size > self.input_size:
            return f"{text}. Use input_size: {self.input_size}; even so it is under {SMALLEST}, so move or zoom closer."
        if self.needed_size > INPUT:
            return f"{text}; input_size: {self.input_size} would bring it to {SMALLEST}."
        return f"{text}, so input_size: {self.input_size} is enough."


def shape_iou(sizes: Array, anchors: Array) -> Array:
    """Of boxes and anchors that share a centre."""
    shared = np.minimum(sizes[:, None], anchors).prod(axis=2)
    return shared / (sizes.prod(axis=1)[:, None] + anchors.prod(axis=1) - shared)


def mean_best_iou(sizes: Array, anchors: Array) -> float:
    return float(shape_iou(sizes, anchors).max(axis=1).mean())


def find_anchors(shares: Array, frame_side: int) -> Anchors | None:
    """`shares` are widths and heights over the frame's longer side. None if there are too few to cluster."""
    random = np.random.default_rng(0)
    sizes = random.permutation(shares * INPUT)[:MOST_BOXES]
    if len(np.unique(sizes.round(1), axis=0)) < ANCHORS:
        return None
    best = max((_cluster(sizes, random) for _ in range(RESTARTS)), key=lambda anchors: mean_best_iou(sizes, anchors))
    return Anchors(best[best.prod(axis=1).argsort()], sizes, frame_side)


def _cluster(sizes: Array, random: np.random.Generator) -> Array:
    anchors = sizes[[random.integers(len(sizes))]]
    while len(anchors) < ANCHORS:  # k-means++: start far from the anchors so far
        odds = (1 - shape_iou(sizes, anchors).max(axis=1)) ** 2
        anchors = np.vstack([anchors, random.choice(sizes, p=odds / odds.sum())])
    nearest = None
    for _ in range(50):
        previous, nearest = nearest, shape_iou(sizes, anchors).argmax(axis=1)
        if previous is not None and (previous == nearest).all():
            break
        for index in np.unique(nearest):
            anchors[index] = sizes[nearest == index].mean(axis=0)
    return anchors
