"""Run the network over footage once, then count it again under other thresholds with the run's own tracker."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

import numpy as np

from counter.config import Site
from counter.core.boxes import POINT, Array, Size, by_track
from counter.core.clock import elapsed_text
from counter.core.errors import InputError
from counter.core.machine import usable_cores
from counter.counting.crossings import Crossings, Event, Rotations
from counter.counting.movements import Movements
from counter.detect.detector import Detector
from counter.detect.filter import BoxFilter
from counter.evaluate.boxes.samples import Example, strong_boxes
from counter.evaluate.manual.comparison import Counted, as_counted
from counter.pipeline.look import Look
from counter.pipeline.sampling.frame_sampler import FrameSampler
from counter.pipeline.sampling.step import Step
from counter.pipeline.scene import Scene, Update
from counter.runs.parallel.workers import local_workers
from counter.track.tracked import Tracked
from counter.video.frame import Source

LOOKS_PER_PROCESS = 3000  # fewer are replayed sooner than a process starts
T = TypeVar("T")


class Replayed(NamedTuple):
    """The tracks of one replay."""

    classes: dict[int, str]
    events: dict[int, list[Event]]
    points: Array  # empty unless asked for


@dataclass(frozen=True)
class Capture:
    """One pass of the detector over some footage, to be counted again and again."""

    path: Path  # of the looks: they are on disk, so memory does not grow with the footage
    look_count: int
    names: tuple[str, ...]
    size: Size
    end_s: float
    rotations: Rotations = ()

    def looks(self) -> Iterator[Look]:
        with self.path.open("rb") as file:
            for _ in range(self.look_count):
                yield pickle.load(file)

    def tracks(self, site: Site, box_filter: BoxFilter | None = None, keep_points: bool = False) -> Replayed:
        """What a run under `site` gives, if it looks at the same frames."""
        classes, events, points = dict[int, str](), defaultdict[int, list[Event]](list), [np.empty(0, POINT)]
        for update in self.updates(site, box_filter or BoxFilter(site, self.names, self.size)):
            classes.update((user.id, user.name) for user in update.tracked.users)
            for event in update.events:
                events[event.track].append(event)
            if keep_points:
                points.append(update.tracked.points)
        return Replayed(classes, events, np.concatenate(points))

    def replay(self, site: Site, box_filter: BoxFilter | None = None) -> list[Counted]:
        """That run's events, movements included."""
        classes, events, points = self.tracks(site, box_filter, keep_points=bool(site.legs))
        named = [(event, classes[track]) for track in events for event in events[track]]
        if site.legs:
            named += _movements(site, self.size, classes, events, points)
        scheme = site.scheme(self.names)
        return sorted(as_counted(site, event, scheme.class_of(name)) for event, name in named)

    def replay_all(self, sites: Sequence[Site]) -> list[list[Counted]]:
        return self.under_each(self.replay, sites)

    def under_each(self, replay: Callable[[Site], T], sites: Sequence[Site]) -> list[T]:
        """On several cores where that pays, so `replay` must pickle."""
        workers = min(usable_cores(), len(sites), self.look_count * len(sites) // LOOKS_PER_PROCESS)
        if workers < 2:
            return _each(replay, sites)
        with local_workers(workers) as submit:  # sites that stand side by side cost alike, so they are dealt out
            hands = [submit(_each, replay, sites[first::workers]) for first in range(workers)]
            return [hands[index % workers].result()[index // workers] for index in range(len(sites))]

    def updates(
        self, site: Site, box_filter: BoxFilter, before: Callable[[Look, Scene], None] = lambda look, scene: None
    ) -> Iterator[Update]:
        """Only what thresholds bear on is done again. The pace and the camera's aim stay as in the first pass."""
        scene, crossings = Scene(site, self.names, self.size), Crossings(site, self.size, rotations=self.rotations)

        def counted(tracked: Tracked) -> Update:
            return Update(tracked, crossings.update(tracked.points, tracked.ended, tracked.remaining), [])

        for look in self.looks():
            before(look, scene)
            found = scene.found_at(look, box_filter)
            yield counted(scene.tracker.update(look.time_s, found, look.flow, box_filter, look.gap_s))
        yield counted(scene.tracker.finish())


def _each(replay: Callable[[Site], T], sites: Sequence[Site]) -> list[T]:
    return list(map(replay, sites))


@contextmanager
def looks_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="counter-tune-", ignore_cleanup_errors=True) as scratch:
        yield Path(scratch)


def capture(
    source: Source, detector: Detector, site: Site, until_s: float, path: Path, parts: int = 1, from_s: float = 0.0
) -> tuple[Capture, dict[float, Example], Array]:
    """Also gives, by its time, the busiest frame in each of the footage's `parts`; and the boxes of a look a second."""
    scene, box_filter = Scene(site, detector.names, source.size), BoxFilter(site, detector.names, source.size)
    if from_s:
        scene.state.time_s = from_s - 1e-3
        scene.state.camera.catch_up(source, from_s)
    boxes, count, end_s, part_s = [], 0, 0.0, min(until_s, source.length_s or until_s) / parts
    busiest: dict[int, tuple[int, float, Example]] = {}
    with path.open("wb") as file, closing(source.frames(scene.time_s, until_s, scene.scheduler.spare)) as frames:
        steps = FrameSampler(source.size, detector, scene.scheduler, lambda: box_filter).steps(frames, live=False)
        for look, _, _, frame in (step for step in steps if isinstance(step, Step)):
            if int(look.time_s) > scene.time_s:
                boxes.append(strong_boxes(look.candidates, box_filter).xyxy)
                part = min(int(look.time_s / part_s), parts - 1)
                if part not in busiest or len(boxes[-1]) > busiest[part][0]:
                    busiest[part] = len(boxes[-1]), look.time_s, Example(frame.image(source.size), look.candidates)
            scene.advance(look, box_filter)  # which sets the pace of the looks to come
            on_site, steadied = scene.state.camera.on_site, replace(look.flow, pose=scene.pose)
            look = replace(look, candidates=on_site(look.candidates), fresh=on_site(look.fresh), flow=steadied)
            pickle.dump(look, file)
            count, end_s = count + 1, frame.time_s + frame.shown_s
    if not busiest:
        raise InputError(f"{source.name}: has no frame from {elapsed_text(from_s)} on that can be decoded")
    examples = {time_s: example for _, time_s, example in busiest.values()}
    return (
        Capture(path, count, detector.names, source.size, end_s, scene.state.rotations),
        examples,
        np.concatenate(boxes),
    )


def _movements(
    site: Site, size: Size, classes: dict[int, str], events: dict[int, list[Event]], points: Array
) -> list[tuple[Event, str]]:
    movements = Movements(site, size)
    for track, own in by_track(points):
        crossings = sorted(event for event in events[track] if event.kind == "line" and event.name in site.legs)
        movements.add(track, classes[track], crossings, own)
    return movements.finish()
