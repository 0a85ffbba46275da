"""Cut a recording into pieces by time, and count one piece. This is all that a worker does."""

import math
import multiprocessing
import time
from bisect import bisect_right
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from filelock import FileLock

from counter.runs.job import Job
from counter.runs.opening import open_run
from counter.store.folder import LOCK
from counter.store.format import DATABASE
from counter.store.reader import StoredRun
from counter.video.recording import Recording

# A piece is counted from before its start, so that tracks and pace have settled by then, and past its end,
# so that a track lost there has been rejoined.
LEAD_S, OVERRUN_S = 45, 15
REPORT_EVERY_S = 0.5
DYING_WORKER_S = 60


@dataclass(frozen=True)
class Piece:
    from_s: float
    to_s: float  # infinite for the last
    folder: Path

    @property
    def done(self) -> bool:
        return self.reached_s() == math.inf

    def reached_s(self) -> float:
        """From a file of its own: a database in use cannot be read from another machine."""
        try:
            return float((self.folder / "progress").read_text())
        except (FileNotFoundError, ValueError):
            return self.from_s

    def report(self, reached_s: float) -> None:
        (self.folder / "progress").write_text(f"{reached_s}")


def cut(recording: Recording, piece_s: int, folder: Path) -> list[Piece]:
    """A seam needs footage on both sides, so a gap, such as a night with the camera off, lies within one piece."""
    recording.files[-1].measure()
    ends_s = [start_s + (file.length_s or 0) for start_s, file in zip(recording.offsets_s, recording.files)]

    def filmed(time_s: float) -> bool:
        index = bisect_right(recording.offsets_s, max(0, time_s)) - 1
        within_reach = recording.files[index].seekable or time_s - recording.offsets_s[index] < piece_s
        return time_s < ends_s[index] and within_reach

    candidates_s = range(piece_s, int(ends_s[-1]), piece_s)
    seams_s = [at_s for at_s in candidates_s if all(map(filmed, (at_s - LEAD_S, at_s, at_s + OVERRUN_S)))]
    return [Piece(from_s, to_s, folder / f"{from_s}") for from_s, to_s in pairwise([0, *seams_s, math.inf])]


def count_piece(job: Job, recording: Recording, piece: Piece) -> None:
    """Carries on where an earlier worker stopped."""
    piece.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(piece.folder / LOCK, timeout=DYING_WORKER_S):  # the worker that this one replaces may linger
        finished = (piece.folder / DATABASE).exists() and _status(piece) == "finished"
    if not finished:
        until_s = piece.to_s + OVERRUN_S if piece.to_s < math.inf else None
        job = replace(job, output=piece.folder, from_s=max(0, piece.from_s - LEAD_S), duration_s=until_s)
        reported, parent = time.monotonic(), multiprocessing.parent_process()

        def on_progress(time_s: float) -> None:
            nonlocal reported
            if time.monotonic() - reported > REPORT_EVERY_S:
                reported = time.monotonic()
                piece.report(time_s)
                if parent and not parent.is_alive():
                    run.stop()

        with open_run(job, recording) as run:
            run.execute(on_progress)
        if run.info.status != "finished":
            return
    piece.report(math.inf)


def _status(piece: Piece) -> str:
    with StoredRun(piece.folder) as run:
        return run.info.status
