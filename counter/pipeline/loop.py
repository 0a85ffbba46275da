"""The frame loop."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from counter.detect.detector import Detector
from counter.detect.rules import Rules
from counter.pipeline.lookout import Lookout
from counter.pipeline.scene import Scene, Update
from counter.video.frame import Frame, Source


@dataclass
class Controls:
    """What another thread, or a signal, may change while the loop runs."""

    rules: Rules
    stopping: bool = False


def run_frames(
    source: Source,
    detector: Detector,
    scene: Scene,
    controls: Controls,
    until_s: float,
    every_frame: bool,
    on_look: Callable[[Update, list[Frame]], None],
    on_pause: Callable[[], None],
) -> bool:
    """Count until the footage ends, which returns True, or until told to stop.

    `on_pause` is called between one second of footage and the next, and while a live source is idle:
    the moments from which a run can be taken up again with the same result. Unless `every_frame`
    is wanted, frames that will not be looked at may never be decoded.
    """
    with closing(source.frames(scene.time_s, until_s, None if every_frame else scene.pace.spare)) as frames:
        lookout = Lookout(source.size, detector, scene.pace, lambda: controls.rules, scene.state.lookout)
        for step in lookout.steps(frames, source.live):
            if step is None or int(step.look.time_s) > scene.time_s:
                on_pause()
                if controls.stopping:
                    return False
            if step:
                scene.state.lookout = None if source.live else step.state
                on_look(scene.advance(step.look, controls.rules), step.frames)
    return True
