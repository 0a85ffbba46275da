"""One run: a source, a model and a run folder, joined to the frame loop."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

import cv2
from tzlocal import get_localzone_name

from counter.boxes import Image
from counter.clock import in_zone
from counter.detect.detector import Detector
from counter.detect.models import load_model
from counter.detect.rules import Rules
from counter.draw.painter import Painter
from counter.errors import InputError
from counter.job import Job
from counter.machine import return_freed_memory
from counter.pipeline.loop import Controls, run_frames
from counter.pipeline.scene import Scene, Update
from counter.store.checkpoint import checkpoint_of, resumed
from counter.store.folder import claimed, run_to_resume
from counter.store.format import RunInfo, ThresholdChange
from counter.store.writer import RunWriter
from counter.video.encoder import video_size
from counter.video.frame import Frame, Source
from counter.video.recorder import Recorder
from counter.video.sources import open_source
from counter.video.window import Window, display_works

SAVE_EVERY_S = 0.9
LIVE_DELAY_S = 2.0  # silence for longer than this is on record as a gap

log = logging.getLogger(__name__)


class Run:
    """Making one checks all that can be checked, the quick things first. `execute` then counts."""

    def __init__(self, job: Job, source: Source | None = None) -> None:
        """`source` is the job's, where the caller has already opened it."""
        self.job = job
        self.viewers: list[Callable[[Image, Frame], None]] = []  # each is given every annotated frame
        with ExitStack() as stack:
            source = source or open_source(job.sources, job.site.timezone, job.site.certificate)
            self.source = stack.enter_context(closing(source))
            self.folder: Path = stack.enter_context(claimed(job.output, self.source.name))
            asked = describe(job, self.source)
            self.info = run_to_resume(self.folder, asked) or asked
            self.info.site = self.site = asked.site  # `site` follows changes of thresholds
            self.source.size = self.info.size  # a camera may have come back at another
            self._window = stack.enter_context(closing(Window())) if _wants_window(job, self.source) else None
            model = load_model(job.site.model, job.site.classes, job.device, self.source.live)
            self.detector = stack.enter_context(closing(Detector(model, job.site.classes)))
            job.site.check_classes(self.detector.names)
            if self.info.model not in ("", model.description):
                raise InputError(f"{self.folder}: holds a run of another model; give another --output")
            self.info.model, self.info.classes = model.description, self.detector.names
            self._writer = stack.enter_context(closing(RunWriter(self.folder, self.info)))
            fresh = Scene(job.site, self.info.classes, self.info.size).state
            fresh.time_s = job.from_s - 1e-3
            self.scene = Scene(job.site, self.info.classes, self.info.size, resumed(fresh, self._writer, self.folder))
            self.controls = Controls(Rules(job.site, self.info.classes, self.info.size))
            self._recorder = Recorder(self.folder, self.source.live, job.site.keep_recordings_days)
            stack.callback(self._recorder.close)
            self._resources = stack.pop_all()
        size = video_size(self.info.size, job.site.video_size)
        self._painter = Painter(job.site, self.info.classes, self.info.size, size)
        self._saved_at = 0.0
        self._dropped_saved = 0
        self._end_s = self.scene.time_s  # of the latest frame
        self._still_wanted = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._resources.close()

    def stop(self) -> None:
        """Finish within a second of footage. Safe from any thread, and from a signal."""
        self.controls.stopping = True

    def change_thresholds(self, scenario: str | None, conf: float | None, iou: float | None) -> None:
        """Take effect from the next look, and go on the run's record. Safe from any thread."""
        self.site = self.site.with_flags(scenario=scenario, conf=conf, iou=iou)
        self.controls.rules = Rules(self.site, self.info.classes, self.info.size)
        now = self.site.thresholds_for().model_dump()
        self.info.changes.append(ThresholdChange(time_s=max(0, self.scene.time_s), scenario=self.site.scenario, **now))

    def execute(self, on_progress: Callable[[float], None] = lambda time_s: None) -> None:
        """Count, and leave run.sqlite and the video complete."""
        source, info = self.source, self.info
        if info.status == "finished":  # but killed before its tables were written
            return self._recorder.drop_parts()
        until_s = self.job.duration_s or math.inf
        if source.live:
            source.start = info.start
            if info.start:
                until_s += time.time() - info.start.timestamp()
        if info.changes:
            self.change_thresholds(None, None, None)  # a restart goes back to the site file's
        if self.job.video:
            self._recorder.rewind(self.scene.time_s)
            self.viewers.append(self._recorder.write)
        if window := self._window:
            self.viewers.append(lambda image, frame: window.show(image))
        info.status = "running"

        def on_look(update: Update, frames: list[Frame]) -> None:
            self._record(update, frames)
            on_progress(self.scene.time_s)

        whole = run_frames(
            source, self.detector, self.scene, self.controls, until_s, bool(self.viewers), on_look, self._pause
        )
        self._finish(whole and not source.live)

    def _record(self, update: Update, frames: list[Frame]) -> None:
        self.info.start = self.info.start or self.source.start
        self.info.frame_s = frames[-1].shown_s
        self._end_s = frames[-1].time_s + frames[-1].shown_s
        self.info.length_s = max(self.info.length_s, self._end_s)
        self._writer.add(update.tracked, update.events, update.spans, update.sight)
        if update.spans and self._still_wanted:
            self._writer.still = cv2.imencode(".jpg", self._painter.plain(frames[-1], self.scene.boxes))[1].tobytes()
            self._still_wanted = False
        if self.viewers:
            for image, frame in self._painter.paint(frames, self.scene, self.info.clock):
                for viewer in self.viewers:
                    viewer(image, frame)

    def _pause(self) -> None:
        if self._window:
            self._window.show(None)
            self.controls.stopping |= self._window.dismissed
        if time.monotonic() - self._saved_at >= SAVE_EVERY_S:
            self._save()

    def _save(self) -> None:
        self._saved_at = time.monotonic()
        if self.job.video:
            self._recorder.save()  # first, so that the video never ends before the checkpoint
        info = self.info
        if self.source.live and info.start:
            info.length_s = max(info.length_s, time.time() - info.start.timestamp() - LIVE_DELAY_S)
        info.looks_by_size = dict(self.scene.state.looks_by_size)
        info.dropped_frames += self.source.dropped - self._dropped_saved
        self._dropped_saved = self.source.dropped
        self._note(*self.source.notes, *self._recorder.notes)
        self._writer.save(checkpoint_of(self.scene.state))
        return_freed_memory()

    def _finish(self, whole: bool) -> None:
        if not whole:
            self._save()
        declared_s = min(self.source.length_s or 0, self.job.duration_s or math.inf)
        if whole and declared_s > self.info.length_s + 1:
            self.info.length_s = declared_s
            if declared_s == self.source.length_s:
                self._note("The file is cut off: it ends before the length that it declares.")
        if self.job.video:
            self._recorder.finish()
        update = self.scene.finish(self._end_s)
        self._writer.add(update.tracked, update.events, update.spans, update.sight)
        self._note(*self.source.notes, *self._recorder.notes)
        self.info.looks_by_size = dict(self.scene.state.looks_by_size)
        self.info.status = "finished" if whole else "stopped"
        self._writer.save()
        if whole:
            self._recorder.drop_parts()

    def _note(self, *notes: str) -> None:
        self.info.notes += [note for note in notes if note not in self.info.notes]


def describe(job: Job, source: Source) -> RunInfo:
    site = job.site
    if job.start and source.live:
        raise InputError("--start: a live source takes its time from this computer's clock")
    start = job.start or source.start
    site = site.settled()
    if site.timezone is None and (source.live or (start and start.tzinfo and not job.start)):
        site = site.with_flags(timezone=get_localzone_name())  # metadata is in UTC, and no street is
    return RunInfo(
        source=source.name,
        identity=source.identity,
        live=source.live,
        size=source.size,
        start=in_zone(start, site.timezone) if start else None,
        start_from="--start" if job.start else source.start_from,
        site=site,
        device=job.device,
        video=job.video,
        duration_s=job.duration_s,
    )


def _wants_window(job: Job, source: Source) -> bool:
    if not (job.show or (job.show is None and source.name.startswith("webcam") and source.live)):
        return False
    if not (works := display_works()):
        log.warning("There is no display, so no window is shown.")
    return works
