"""Run the network over footage once, then count it again under other thresholds with the run's own Scene."""

import pickle
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from counter.config import Site
from counter.core.boxes import POINT, Array, Size
from counter.core.errors import InputError
from counter.core.machine import usable_cores
from counter.counting.crossings import Event
from counter.counting.movements import Movements
from counter.detect.detector import Detector
from counter.detect.filter import BoxFilter
from counter.evaluate.comparison import Counted
from counter.evaluate.samples import Example, strong_boxes
from counter.pipeline.look import Look
from counter.pipeline.lookout import Lookout
from counter.pipeline.scene import Scene, Update
from counter.video.frame import Source

LOOKS_PER_PROCESS = 3000  # fewer are replayed sooner than a process starts


@dataclass(frozen=True)
class Capture:
    path: Path  # of the looks: they are on disk, so memory does not grow with the footage
    look_count: int
    names: tuple[str, ...]
    size: Size
    end_s: float

    def looks(self) -> Iterator[Look]:
        with self.path.open("rb") as file:
            for _ in range(self.look_count):
                yield pickle.load(file)

    def replay(self, site: Site, box_filter: BoxFilter | None = None) -> list[Counted]:
        """The events that a run under `site` gives, if it looks at the same frames."""
        classes, events, points = dict[int, str](), defaultdict[int, list[Event]](list), [np.empty(0, POINT)]
        for update in self._updates(site, box_filter or BoxFilter(site, self.names, self.size)):
            classes.update((user.id, user.name) for user in update.tracked.users)
            for event in update.events:
                events[event.track].append(event)
            if site.legs:
                points.append(update.tracked.points)
        named = [(event, classes[track]) for track in events for event in events[track]]
        if site.legs:
            named += _movements(site, self.size, classes, events, np.concatenate(points))
        return sorted(Counted(event.time_s, event.kind, event.name, event.direction, name) for event, name in named)

    def replay_all(self, sites: Sequence[Site]) -> list[list[Counted]]:
        workers = min(usable_cores(), len(sites), self.look_count * len(sites) // LOOKS_PER_PROCESS)
        if workers < 2:
            return list(map(self.replay, sites))
        pool = ProcessPoolExecutor(workers, get_context("spawn"), cv2.setNumThreads, (1,))
        try:
            return list(pool.map(self.replay, sites))
        finally:
            pool.shutdown(cancel_futures=True)

    def _updates(self, site: Site, box_filter: BoxFilter) -> Iterator[Update]:
        scene = Scene(site, self.names, self.size)
        for look in self.looks():
            yield scene.advance(look, box_filter)
        yield scene.finish(self.end_s)


def capture(
    source: Source, detector: Detector, site: Site, until_s: float, path: Path
) -> tuple[Capture, Example, Array]:
    """Also gives the busiest frame, and the boxes of one look in each second."""
    scene, box_filter = Scene(site, detector.names, source.size), BoxFilter(site, detector.names, source.size)
    boxes, busiest, most, count, end_s = [], None, -1, 0, 0.0
    with path.open("wb") as file, closing(source.frames(scene.time_s, until_s, scene.pace.spare)) as frames:
        steps = Lookout(source.size, detector, scene.pace, lambda: box_filter).steps(frames, live=False)
        for look, (*_, frame), _ in filter(None, steps):
            if int(look.time_s) > scene.time_s:
                boxes.append(strong_boxes(look.candidates, box_filter).xyxy)
                if len(boxes[-1]) > most:
                    most, busiest = len(boxes[-1]), Example(frame.image(source.size), look.candidates)
            scene.advance(look, box_filter)  # which sets the pace of the looks to come
            pickle.dump(look, file)
            count, end_s = count + 1, frame.time_s + frame.shown_s
    if busiest is None:
        raise InputError(f"{source.name}: no frame of it can be decoded")
    return Capture(path, count, detector.names, source.size, end_s), busiest, np.concatenate(boxes)


def _movements(
    site: Site, size: Size, classes: dict[int, str], events: dict[int, list[Event]], points: Array
) -> list[tuple[Event, str]]:
    movements = Movements(site, size)
    points = points[np.argsort(points["track"], kind="stable")]
    tracks, starts = np.unique(points["track"], return_index=True)
    for track, own in zip(tracks.tolist(), np.split(points, starts[1:])):
        crossings = sorted(event for event in events[track] if event.kind == "line" and event.name in site.legs)
        movements.add(track, classes[track], crossings, own)
    return movements.finish()
