"""What the pages work on: a site file, perhaps some footage, and perhaps a run, which may be counting."""

import logging
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from fastapi import Depends, Request

from counter.config import SCENARIOS, Site, load_site
from counter.core.boxes import Image
from counter.core.errors import InputError, RunError
from counter.counting.directions import reversed_lines
from counter.runs.job import Job
from counter.runs.opening import open_run
from counter.runs.picture import read_picture
from counter.store.corrector import Corrector, fold_log
from counter.store.folder import new_folder
from counter.store.format import DATABASE
from counter.store.reader import StoredRun
from counter.video.recording import Recording
from counter.video.sources import is_live, is_picture, video_files
from counter.web.counting import Counting
from counter.web.footage import Footage
from counter.web.paths import Paths
from counter.web.tables import Tables

log = logging.getLogger(__name__)


class Workspace:
    """Made, worked and closed on one thread, which counts. Requests use it from others."""

    def __init__(self, site_path: Path, blur: bool) -> None:
        self.site_path = site_path
        self.blur = blur
        self.job_now: Callable[[], Job] | None = None  # what a count started from the page would be
        self.recording: Recording | None = None
        self.picture: Image | None = None
        self.folder: Path | None = None
        self.counting: Counting | None = None
        self.paths: Paths | None = None
        self.problem = ""  # why the last count asked for did not start
        self.tables = Tables()
        self.editing = threading.Lock()  # held to change the site file or the run
        self._name = ""
        self._corrector: Corrector | None = None
        self._jobs: queue.Queue[Job] = queue.Queue()
        self._counted: list[Path] = []
        self._stopping = False

    @classmethod
    def on_run(cls, folder: Path, site_path: Path, sources: Sequence[str] | None, blur: bool) -> Self:
        if folder.is_file() or is_live(str(folder)) or ":/" in str(folder):
            raise InputError("give a run folder, or a video or camera after --source")
        with StoredRun(folder) as run:
            info = run.info
        workspace = cls(site_path, blur)
        workspace.folder, workspace._name = folder, info.source
        workspace.blur |= info.site.blur or workspace.site().blur
        if sources:
            if not any(map(is_live, sources)):
                workspace.recording = Recording(video_files(sources), info.site.timezone, info.fps)
            if workspace.recording is None or workspace.recording.identity != info.identity:
                raise InputError(f"--source: is not the video that {folder} was counted from ({info.source})")
        return workspace

    @classmethod
    def on_source(cls, job_now: Callable[[], Job], site_path: Path) -> Self:
        """A camera is counted at once, and so is a file that has an output folder."""
        job = job_now()
        workspace = cls(site_path, job.site.blur)
        if not site_path.exists():
            log.info("There is no %s yet; saving on the Draw page makes it.", site_path)
        if is_picture(job.sources):
            workspace.picture, workspace._name = read_picture(Path(job.sources[0])), Path(job.sources[0]).name
            return workspace
        workspace.job_now = job_now
        if not any(map(is_live, job.sources)):
            workspace.recording = Recording(video_files(job.sources), job.site.timezone, job.fps)
            workspace._name = workspace.recording.name
        if job.output or workspace.recording is None:
            workspace._begin(job)
        return workspace

    def site(self) -> Site:
        """The site file as it is now; until there is one, the run's settings."""
        if self.site_path.exists():
            return load_site(self.site_path)
        if self.folder is None or self.job_now:
            return load_site(None)
        with self.run() as run:
            return run.info.site

    def run(self) -> StoredRun:
        if self.folder is None:
            raise InputError("nothing has been counted yet")
        return StoredRun(self.folder)

    def footage(self, run: StoredRun) -> Footage:
        return Footage(run, self.recording, self.blur)

    @contextmanager
    def correcting(self, folder: str) -> Iterator[Corrector]:
        """`folder` is the run that the page shows, which may no longer be this one."""
        with self.editing:
            if self.folder is None or folder != str(self.folder):
                raise InputError("another count has started since this page was loaded; reload it")
            self._corrector = self._corrector or Corrector(self.folder)
            yield self._corrector
            self.tables.write_soon(self.folder)

    def state(self) -> dict[str, Any]:
        state: dict[str, Any] = {
            "source": self._name,
            "site_file": str(self.site_path),
            "can_count": self.job_now is not None,
            "starting": bool(self._jobs.unfinished_tasks),
            "counting": self.counting is not None,
            "problem": self.problem or self.tables.problem,
            "footage_s": self.recording.length_s if self.recording else None,
            "scenarios": list(SCENARIOS),
            "run": None,
        }
        if self.folder:
            with self.run() as run:
                info = run.info
                state["run"] = {"folder": str(run.folder), "title": info.site.title, "live": info.live}
                state["run"] |= {"size": info.size, "classes": info.classes, "status": info.status}
                state["run"]["reversed_lines"] = reversed_lines(info.site)
        return state

    def count_again(self) -> None:
        """End the count in progress, and start a new run with the site file as it is now."""
        if self.job_now is None:
            raise InputError("this page has no source to count")
        job = self.job_now()
        with self.editing:
            if not self._jobs.unfinished_tasks:
                self.problem = ""
                self._jobs.put(job)
                if counting := self.counting:
                    counting.run.stop()

    def work(self) -> None:
        """Count whatever is asked for, until stopped."""
        while True:
            if counting := self.counting:
                with counting.run as run:
                    if self._stopping:
                        run.stop()
                    run.execute(counting.on_progress)
                    self.tables.write(run.folder)
                self.counting = None
                log.info("The count is done. Files are in %s", run.folder)
            if self._stopping:
                return
            with suppress(queue.Empty):
                self._begin_asked(self._jobs.get(timeout=0.1))

    def stop(self) -> None:
        """Safe from any thread, and from a signal."""
        self._stopping = True
        if counting := self.counting:
            counting.run.stop()

    def close(self) -> None:
        if self.counting:
            self.counting.run.__exit__()
        self.tables.close()
        if self._corrector:
            self._corrector.close()
        for folder in self._counted:  # a page may have been reading when the count ended
            fold_log(folder)

    def _begin_asked(self, job: Job) -> None:
        try:
            if job.output and (job.output / DATABASE).exists():
                output = job.output.absolute()
                job = replace(job, output=new_folder(output.name, output.parent))
            self._begin(job)
        except (InputError, RunError, OSError) as error:
            self.problem = f"The count did not start: {error}"
            log.warning(self.problem)
        finally:
            self._jobs.task_done()

    def _begin(self, job: Job) -> None:
        run = open_run(job)
        self._counted.append(run.folder)
        log.info("Counting %s with %s into %s", run.info.source, run.info.model, run.folder)
        with self.editing:
            if self._corrector:
                self._corrector.close()
            self.blur |= job.site.blur
            self.counting, self._corrector, self.paths = Counting(run), None, None
            self.folder, self._name = run.folder, run.info.source


async def _workspace_of(request: Request) -> Workspace:
    return request.app.state.workspace


InWorkspace = Annotated[Workspace, Depends(_workspace_of)]
