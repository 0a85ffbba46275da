"""Annotate every frame of a run, the ones that the detector skipped included."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence

import numpy as np

from counter.config import Site
from counter.core.boxes import Array, Image, Size, ground_points
from counter.core.clock import Clock, elapsed_text
from counter.draw.blur import blurred
from counter.draw.overlay import Overlay
from counter.pipeline.scene import Scene
from counter.track.tracker import Shown
from counter.video.frame import Frame

TRAIL_S = 1.5


class Painter:
    def __init__(self, site: Site, names: Sequence[str], frame_size: Size, size: Size) -> None:
        self._site, self._frame_size, self._size = site, frame_size, size
        self._overlay = Overlay(site, names, frame_size, size)
        self._shown: dict[int, Shown] = {}
        self._boxes = np.empty((0, 4))
        self._time_s = -1.0
        self._trails: dict[int, deque[tuple[float, Array]]] = {}

    def plain(self, frame: Frame, boxes: Array) -> Image:
        image = frame.image(self._size)
        return blurred(image, boxes, self._frame_size) if self._site.blur else image

    def paint(self, frames: list[Frame], scene: Scene, clock: Clock) -> Iterator[tuple[Image, Frame]]:
        """`frames` lead up to the look that `scene` has just taken. Boxes glide from the last look to this one."""
        shown = scene.shown()
        in_view = Counter(user.name for user in shown.values())
        captions = self._captions(scene)
        self._trails = {key: self._trails.get(key, deque()) for key in shown}
        trails = [np.array([point for _, point in trail]).reshape(-1, 2) for trail in self._trails.values()]
        boxes = np.concatenate([self._boxes, scene.boxes, np.reshape([user.xyxy for user in shown.values()], (-1, 4))])
        for frame in frames:
            share = (frame.time_s - self._time_s) / (scene.time_s - self._time_s)
            users = [
                user._replace(xyxy=user.xyxy + (1 - share) * (self._shown.get(key, user).xyxy - user.xyxy))
                for key, user in shown.items()
            ]
            heads = ground_points(np.reshape([user.xyxy for user in users], (-1, 1, 4)))
            image, moment = self.plain(frame, boxes), clock.at(frame.time_s)
            self._overlay.road_users(image, users, map(np.concatenate, zip(trails, heads)))
            self._overlay.site(image, captions)
            heading = f"{moment:%H:%M:%S}" if moment else elapsed_text(frame.time_s // 1)
            self._overlay.panel(image, heading, in_view, scene.tally.totals)
            yield image, frame
        for user, trail in zip(shown.values(), self._trails.values()):
            trail.append((scene.time_s, ground_points(user.xyxy)))
            while trail[0][0] < scene.time_s - TRAIL_S:
                trail.popleft()
        self._shown, self._boxes, self._time_s = shown, scene.boxes, scene.time_s

    def _captions(self, scene: Scene) -> dict[str, str]:
        crossed: Counter[tuple[str, str]] = Counter()
        for (name, direction, _), count in scene.tally.crossings.items():
            crossed[name, direction] += count
        inside = scene.occupancy()
        lines = {name: f"in {crossed[name, 'in']}   out {crossed[name, 'out']}" for name in self._site.lines}
        return lines | {name: f"now {inside[name]}   entered {crossed[name, 'in']}" for name in self._site.zones}
