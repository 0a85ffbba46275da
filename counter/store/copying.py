"""Copy a run under other events, as a recount does, and find the run that a copy came from."""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from counter.core.errors import InputError, RunError
from counter.core.files import cause_of, replacing
from counter.counting.crossings import Event
from counter.store.format import DATABASE, RunInfo
from counter.store.reader import StoredRun
from counter.store.writer import insert_events


def copy_run(run: StoredRun, folder: Path, info: RunInfo, events: Iterable[Event]) -> None:
    """The copy has the run's tracks and picture, but none of its events, corrections or spot checks."""
    origin = _way_to(video_folder(run.folder).resolve(), folder.resolve())
    try:
        with replacing(folder / DATABASE) as draft, closing(sqlite3.connect(draft)) as db:
            run.db.backup(db)
            db.executescript(
                "PRAGMA journal_mode = DELETE; DELETE FROM events; DELETE FROM checkpoint;"
                "DELETE FROM corrections; DELETE FROM spot_checks;"
                "DROP TABLE IF EXISTS origin; CREATE TABLE origin (folder TEXT NOT NULL);"
            )
            db.execute("INSERT INTO origin (folder) VALUES (?)", (origin,))
            db.execute("UPDATE info SET json = ?", (info.model_dump_json(),))
            insert_events(db, 0, events)
            db.commit()
    except sqlite3.DatabaseError as error:
        raise RunError(f"cannot write {folder / DATABASE}: {error}") from None
    except OSError as error:
        raise RunError(f"cannot write {folder / DATABASE}: {cause_of(error)}") from None


def video_folder(folder: Path) -> Path:
    """Where a run's videos are: a recount has none of its own, and shares its times with the run that it came from."""
    with StoredRun(folder) as run:
        if not run.db.execute("SELECT 1 FROM sqlite_master WHERE name = 'origin'").fetchone():
            return folder
        origin = (folder / run.db.execute("SELECT folder FROM origin").fetchone()["folder"]).resolve()
        try:
            with StoredRun(origin) as first:  # it may have been moved, and another run put in its place
                return origin if first.info.identity == run.info.identity else folder
        except InputError:
            return folder


def _way_to(target: Path, start: Path) -> str:
    """Relative where it can be, and with `/`, so that both folders can be moved together, to any system."""
    try:
        return Path(os.path.relpath(target, start)).as_posix()
    except ValueError:  # on Windows, no relative path leads to another drive
        return target.as_posix()
