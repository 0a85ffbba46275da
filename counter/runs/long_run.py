"""Count a long recording on every core: in pieces, which are joined, and then drawn from the joined record."""

import math
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Self

from counter.core.files import put_in_place
from counter.detect.models import open_detector
from counter.runs.job import Job, open_footage
from counter.runs.opening import describe, open_run, require_same_model
from counter.runs.pieces import WORK, Piece, count_piece, cut, draw_piece
from counter.runs.run import Run
from counter.runs.seams import join
from counter.runs.workers import local_workers
from counter.store.carrying import carry_over
from counter.store.folder import claimed, run_to_resume
from counter.store.format import DATABASE
from counter.store.reader import StoredRun
from counter.store.writer import RunWriter
from counter.video.frame import Source
from counter.video.recorder import PARTS, Recorder
from counter.video.recording import Recording

# Cuts depend on the footage alone, so that the counts do not depend on the cores.
SHORTEST_CUT_S = 900
PIECE_S = (300, 900)  # the least and the most; a shorter piece spends too much on its overlap
PIECES = 48  # where the length allows, so that many cores end together
POLL_S = 0.25


def open_count(job: Job, source: Source | None = None) -> "Run | LongRun":
    """Whichever suits the job. An unfinished run carries on as it began."""
    source = source or open_footage(job)
    length_s = min(source.length_s or 0, job.duration_s or math.inf)
    begun_whole = job.output and (job.output / DATABASE).exists() and not (job.output / WORK).exists()
    if isinstance(source, Recording) and length_s > SHORTEST_CUT_S and not (job.show or begun_whole):
        piece_s = min(max(length_s / PIECES, PIECE_S[0]), PIECE_S[1])
        if len(pieces := cut(source, piece_s, Path(), length_s)) > 1:
            return LongRun(job, source, pieces)
    return open_run(job, source)


class LongRun:
    """Used as a `Run` is."""

    def __init__(self, job: Job, source: Recording, pieces: list[Piece]) -> None:
        self.job, self.source, self._stopping = job, source, False
        with ExitStack() as stack:
            self.folder = stack.enter_context(claimed(job.output, source.name))
            asked = describe(job, source)
            self.info = run_to_resume(self.folder, asked) or asked
            self.info.site = asked.site
            # This converts the model once, before every worker wants it.
            with closing(open_detector(job.site, job.device)) as detector:
                require_same_model(self.info, detector, self.folder)
            self._pieces = [replace(piece, folder=self.folder.absolute() / WORK / piece.folder) for piece in pieces]
            (self.folder / WORK).mkdir(exist_ok=True)
            self._save()
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._resources.close()

    @property
    def time_s(self) -> float:
        """The work done, as so much of the footage. Drawing is about as much work as counting."""
        length_s, phases = self.source.length_s or 0, (False, True) if self.job.video else (False,)
        done_s = sum(piece.done_s(length_s, drawn) for piece in self._pieces for drawn in phases)
        return done_s / len(phases) or -1

    def stop(self) -> None:
        """Safe from any thread, and from a signal."""
        self._stopping = True

    def execute(self, on_progress: Callable[[float], None] = lambda time_s: None) -> None:
        if self.info.status != "finished":
            job, pieces = replace(self.job, video=False), self._pieces
            counting = [(count_piece, job, self.source, one) for one in pieces if not one.done]
            self._work(counting, job.device, on_progress)
            self._join_counts()
            if self.job.video and all(piece.done for piece in pieces):
                drawing = [(draw_piece, self.folder.absolute(), self.source, one) for one in pieces if not one.drawn]
                self._work(drawing, "cpu", on_progress)
                self._join_video()
            whole = all(piece.done and (piece.drawn or not self.job.video) for piece in pieces)
            self.info.status = "finished" if whole and not self._stopping else "stopped"
            self._save()
        if self.info.status == "finished":
            shutil.rmtree(self.folder / WORK, ignore_errors=True)

    def _work(self, tasks: Sequence[tuple[object, ...]], device: str, on_progress: Callable[[float], None]) -> None:
        with local_workers(len(tasks), device) as submit:
            waiting: set[Future[None]] = set() if self._stopping else {submit(*task) for task in tasks}
            while waiting and not self._stopping:
                done, waiting = wait(waiting, POLL_S)
                for task in done:
                    task.result()
                on_progress(max(0, self.time_s))

    def _join_counts(self) -> None:
        """As far as they go without a hole. What was corrected after an earlier stop is kept."""
        counted = list(takewhile(lambda piece: piece.done, self._pieces))
        counted += [piece for piece in self._pieces[len(counted) :][:1] if piece.reached_s() > piece.from_s]
        if not counted:
            return
        self.info.looks_by_size, draft = {}, self.folder / WORK / "joined"
        join(counted, self.info, draft, "stopped")
        with StoredRun(self.folder) as earlier:
            self.info.note(carry_over(earlier, draft))
        put_in_place(draft / DATABASE, self.folder / DATABASE)

    def _join_video(self) -> None:
        drawn = list(takewhile(lambda piece: piece.drawn, self._pieces))
        recorder = Recorder(self.folder, live=False)
        recorder.finish([piece.folder / PARTS for piece in drawn])
        self._stopping |= recorder.parts_wanted  # they must not be deleted, and the same command tries again
        self.info.note(*recorder.notes, *(piece.drawing_note() for piece in drawn))

    def _save(self) -> None:
        with closing(RunWriter(self.folder, self.info)) as writer:
            writer.save()
