"""The frame loop: read, detect, NMS, track, count, draw."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass

from counter.detect.detector import Detector
from counter.detect.filter import BoxFilter
from counter.pipeline.sampling.frame_sampler import FrameSampler
from counter.pipeline.scene import Scene
from counter.pipeline.second_look import SecondLook
from counter.pipeline.sink import Sink
from counter.video.frame import Frame, Source

# Gives way whenever the sinks have been given something, and returns whether it came to the end of the footage.
LoopSteps = Generator[None, None, bool]


@dataclass
class Controls:
    """What another thread, or a signal, may change while the loop runs."""

    box_filter: BoxFilter
    stopping: bool = False


def run_frames(
    source: Source, detector: Detector, scene: Scene, sinks: Sequence[Sink], controls: Controls, until_s: float
) -> bool:
    """All of `frame_loop` at once."""
    loop = frame_loop(source, detector, scene, sinks, controls, until_s)
    try:
        while True:
            next(loop)
    except StopIteration as end:
        return end.value


def frame_loop(
    source: Source, detector: Detector, scene: Scene, sinks: Sequence[Sink], controls: Controls, until_s: float
) -> LoopSteps:
    """Count until the footage ends, which returns True, or until told to stop."""

    def kept(frames: list[Frame]) -> list[Frame]:
        size = max(filter(None, (sink.frame_size for sink in sinks)), default=None)
        if size is None:
            return frames[-1:]
        return frames if source.live or size == source.size else [frame.shrunk(size) for frame in frames]

    sampler = FrameSampler(
        source.size, detector, scene.scheduler, lambda: controls.box_filter, scene.state.sampler, kept
    )
    second_look = SecondLook(scene.tracker, detector, scene.blur)
    spare = None if any(sink.frame_size for sink in sinks) else scene.scheduler.spare
    with closing(source.frames(scene.time_s, until_s, spare)) as frames:  # read
        for step in sampler.steps(frames, source.live):  # detect
            if isinstance(step, Frame):
                for sink in sinks:
                    sink.pass_over(step)
                yield
                continue
            if step is None or int(step.look.time_s) > scene.time_s:
                second_look.examine()
                for sink in sinks:
                    sink.pause()
                if controls.stopping:
                    return False
            if step:
                scene.state.sampler = None if source.live else step.state
                update = scene.advance(step.look, controls.box_filter)  # NMS, track, count
                if not step.look.carried:
                    second_look.watch(step.own_frame, step.look.flow.rotation)  # classify
                for sink in sinks:  # draw, and store
                    sink.add(update, step.frames)
            yield
    second_look.examine()
    return True
