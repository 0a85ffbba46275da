"""Keep a run's tables in step with its corrections, without making a click wait for them."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from counter.analysis.study import Study
from counter.core.errors import InputError, RunError
from counter.report.outputs import write_outputs
from counter.store.reader import StoredRun

QUIET_S = 1.0  # corrections come in bursts

log = logging.getLogger(__name__)


class Tables:
    """Writes a run's tables again on a thread of its own, and remembers its numbers for the pages."""

    def __init__(self) -> None:
        self.problem = ""
        self._stale: set[Path] = set()
        self._writing = threading.RLock()
        self._closing = threading.Event()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="tables")
        self._study: tuple[object, Study] | None = None

    def study(self, run: StoredRun, frozen: bool = False) -> Study:
        """The run's numbers. If `frozen`, a run that has only grown keeps those last worked out."""
        key, held = (run.folder, run.corrections.made), self._study
        if held is None or held[0] != key or not (frozen or held[1].info == run.info):
            held = self._study = key, Study(run)
        return held[1]

    def write(self, folder: Path, only_if_stale: bool = False) -> None:
        """A failure is shown on the pages, and tried again at the next correction and at the end."""
        with self._writing:
            if folder in self._stale or not only_if_stale:
                self._stale.discard(folder)
                try:
                    write_outputs(folder)
                    self.problem = ""
                except (InputError, RunError, OSError) as error:
                    self._stale.add(folder)
                    self.problem = f"The run's tables are not up to date: {error}"
                    log.warning(self.problem)

    def write_soon(self, folder: Path) -> None:
        self._stale.add(folder)
        self._thread.submit(self._catch_up, folder)

    def close(self) -> None:
        self._closing.set()
        self._thread.shutdown()
        for folder in list(self._stale):
            self.write(folder)

    def _catch_up(self, folder: Path) -> None:
        if folder not in self._stale:
            return
        self._closing.wait(QUIET_S)
        self.write(folder, only_if_stale=True)
