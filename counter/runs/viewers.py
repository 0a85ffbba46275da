"""The sink that draws, and those that it shows its pictures to: the video, the window and the browser."""

from collections.abc import Callable

from counter.core.boxes import Image
from counter.core.clock import Clock
from counter.draw.painter import Painter
from counter.pipeline.scene import Scene, Update
from counter.pipeline.sink import Sink
from counter.video.frame import Frame
from counter.video.window import Window

Viewer = Callable[[Image, Frame], None]


class Drawing(Sink):
    """Annotates each frame once, however many are watching, and not at all if none is."""

    def __init__(self, painter: Painter, scene: Scene, clock: Callable[[], Clock]) -> None:
        self.viewers: list[Viewer] = []
        self._painter, self._scene, self._clock = painter, scene, clock

    @property
    def wants_every_frame(self) -> bool:
        return bool(self.viewers)

    def add(self, update: Update, frames: list[Frame]) -> None:
        if self.viewers:
            for image, frame in self._painter.paint(frames, self._scene, self._clock()):
                for viewer in self.viewers:
                    viewer(image, frame)


class WindowSink(Sink):
    """Answers the keyboard, also while no picture comes."""

    def __init__(self, window: Window, stop: Callable[[], None]) -> None:
        self._window, self._stop = window, stop

    def pause(self) -> None:
        self._window.show(None)
        if self._window.dismissed:
            self._stop()
