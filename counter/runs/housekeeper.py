"""Decide when a run needs `housekeeping`, and start it."""

import subprocess
import sys
import time
from pathlib import Path

from counter.store.hours import closed_hours
from counter.store.tallies import Grid
from counter.store.writer import RunWriter

SOONEST_S = 120.0  # between two starts for changes to earlier hours, of which a car park has many
PACKAGES = Path(__file__).parents[2]  # where the process finds this copy of counter


class Housekeeper:
    """Call `follow` after each save, and `wait` before the run's tables are written."""

    def __init__(self, writer: RunWriter) -> None:
        self._writer = writer
        self._process: subprocess.Popen[bytes] | None = None
        self._done: tuple[float, Grid] | None = None
        self._unsettlings, self._started_at = 0, time.monotonic()

    def follow(self) -> None:
        writer, info = self._writer, self._writer.info
        reached = closed_hours(info), Grid.of(info)
        if self._done is None and not info.live:  # a piece of a recording begins hours in, with nothing before it
            self._done, self._unsettlings = reached, writer.unsettlings
        if reached[0] <= 0 or (self._process and self._process.poll() is None):
            return
        changed = writer.unsettlings > self._unsettlings and time.monotonic() - self._started_at >= SOONEST_S
        if changed or reached != self._done:
            tables = ["--tables"] * (info.live and reached != self._done)
            command = [sys.executable, "-m", "counter.runs.housekeeping", str(writer.folder.absolute()), *tables]
            # In a session of its own, Ctrl-C does not cut it short.
            self._process = subprocess.Popen(command, cwd=PACKAGES, stdin=subprocess.DEVNULL, start_new_session=True)
            self._done, self._unsettlings, self._started_at = reached, writer.unsettlings, time.monotonic()

    def wait(self) -> None:
        if self._process:
            self._process.wait()
