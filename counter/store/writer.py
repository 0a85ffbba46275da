"""Write a run. Whatever happens to the process, the file holds whole saves only."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from counter.core.boxes import POINT, Array
from counter.core.errors import RunError
from counter.core.files import put_in_place
from counter.counting.crossings import Event
from counter.pipeline.coverage import Span
from counter.pipeline.sight import Sight
from counter.store.format import DATABASE, FORMAT_1, TO_FORMAT_2, RunInfo, packed
from counter.track.tracker import RoadUser, Tracked


class RunWriter:
    def __init__(self, folder: Path, info: RunInfo) -> None:
        """Opens the folder's run, or starts one. Changes to `info` are stored with each save."""
        self.info = info
        self.still: bytes | None = None
        self._path = folder / DATABASE
        self._points: list[Array] = []
        self._users: dict[int, RoadUser] = {}
        self._ended: list[int] = []
        self._events: list[Event] = []
        self._spans: dict[float, float] = {}
        self._sights: dict[float, Sight] = {}
        with self._explained():
            if not self._path.exists():
                self._create()
            self._db = sqlite3.connect(self._path, timeout=30)
            self._db.execute("PRAGMA journal_mode = WAL")  # readers never hold up the count
            self._db.execute("PRAGMA synchronous = NORMAL")
            if self._db.execute("PRAGMA user_version").fetchone() == (1,):
                self._db.executescript(f"BEGIN; {TO_FORMAT_2} COMMIT;")

    def add(
        self, tracked: Tracked, events: Iterable[Event] = (), spans: Iterable[Span] = (), sight: Sight | None = None
    ) -> None:
        if len(tracked.points):
            self._points.append(tracked.points)
        self._users.update((user.id, user) for user in tracked.users)
        self._ended += tracked.ended
        self._events += events
        self._spans.update(spans)
        if sight and (sight.movement or sight.unexplained):
            self._sights[sight.from_s] = sight

    def save(self, checkpoint: tuple[float, bytes] | None = None) -> None:
        """Commit what was added; `checkpoint` is the time and state from which the run could carry on."""
        points = np.concatenate([np.empty(0, POINT), *self._points])
        times_s = (points["time_s"].min(), points["time_s"].max()) if len(points) else (None, None)
        with self._explained(), self._db as db:
            if len(points) or self._ended or self._events:
                row = (*times_s, packed(points), json.dumps(self._ended))
                batch = db.execute("INSERT INTO batches VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
                rows = ((batch, *event[:-1], *event.xyxy) for event in self._events)
                db.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            db.executemany("REPLACE INTO tracks VALUES (?, ?, ?, ?, ?, ?, ?)", self._users.values())
            db.executemany("REPLACE INTO coverage VALUES (?, ?)", self._spans.items())
            db.executemany("REPLACE INTO sight VALUES (?, ?, ?, ?, ?)", self._sights.values())
            db.execute("UPDATE info SET json = ?", (self.info.model_dump_json(),))
            if self.still:
                db.execute("INSERT INTO still SELECT ? WHERE NOT EXISTS (SELECT * FROM still)", (self.still,))
            if checkpoint or self.info.status == "finished":
                db.execute("DELETE FROM checkpoint")
            if checkpoint:
                db.execute("INSERT INTO checkpoint SELECT coalesce(max(id), 0), ?, ? FROM batches", checkpoint)
        self._points, self._users, self._ended, self._events, self._spans, self.still = [], {}, [], [], {}, None
        self._sights = {}

    def checkpoint(self) -> tuple[float, bytes] | None:
        return self._db.execute("SELECT time_s, state FROM checkpoint").fetchone()

    def rewind(self, last_id: int, users: Iterable[RoadUser]) -> None:
        """Undo what a stopped run wrote after its checkpoint to round off its tables; it now goes on instead."""
        with self._explained(), self._db as db:
            db.execute("DELETE FROM batches WHERE id > (SELECT batch FROM checkpoint)")
            db.execute("DELETE FROM events WHERE batch > (SELECT batch FROM checkpoint)")
            db.execute("DELETE FROM tracks WHERE id > ?", (last_id,))
            db.executemany("REPLACE INTO tracks VALUES (?, ?, ?, ?, ?, ?, ?)", users)

    def close(self) -> None:
        with suppress(sqlite3.OperationalError):  # a reader is attached, or the disk is full: the log stays beside it
            self._db.execute("PRAGMA busy_timeout = 0")
            self._db.execute("PRAGMA journal_mode = DELETE")  # one file, which opens on read-only media
        self._db.close()

    def _create(self) -> None:
        draft = self._path.with_suffix(".draft")
        draft.unlink(missing_ok=True)
        db = sqlite3.connect(draft)
        db.executescript(f"PRAGMA journal_mode = OFF; {FORMAT_1} {TO_FORMAT_2}")
        db.execute("INSERT INTO info VALUES (?)", (self.info.model_dump_json(),))
        db.commit()
        db.close()
        put_in_place(draft, self._path)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise RunError(
                f"cannot write {self._path}: {error}. What was saved is kept; free some space and run the same "
                "command with --output set to that folder to carry on"
            ) from None
