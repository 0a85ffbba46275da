"""Write a run. Whatever happens to the process, the file holds whole saves only."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from counter.core.boxes import POINT, Array
from counter.core.errors import RunError
from counter.core.files import delete_drafts, replacing
from counter.counting.crossings import Event
from counter.pipeline.coverage import Span
from counter.pipeline.sight import Sight
from counter.store.database import SIGHTS, TRACKS, connect, format_of
from counter.store.format import DATABASE, FORMAT_1, TO_FORMAT_2, RunInfo, packed
from counter.track.tracker import RoadUser, Tracked


def insert_events(db: sqlite3.Connection, batch: int | None, events: Iterable[Event]) -> None:
    db.executemany(
        "INSERT INTO events (batch, time_s, track, kind, name, direction, x1, y1, x2, y2) VALUES (?,?,?,?,?,?,?,?,?,?)",
        ((batch, event.time_s, event.track, event.kind, event.name, event.direction, *event.xyxy) for event in events),
    )


class RunWriter:
    """Gathers what a count adds, and commits it to run.sqlite at each `save`."""

    def __init__(self, folder: Path, info: RunInfo) -> None:
        """Opens the folder's run, or starts one. Changes to `info` are stored with each save."""
        self.info = info
        self.snapshot: bytes | None = None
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
            self._db = connect(self._path, "rw", timeout=30)
            self._db.execute("PRAGMA journal_mode = WAL")  # readers never hold up the count
            self._db.execute("PRAGMA synchronous = NORMAL")
            if format_of(self._db) == 1:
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
                batch = db.execute("INSERT INTO batches (from_s, to_s, points, ended) VALUES (?, ?, ?, ?)", row)
                insert_events(db, batch.lastrowid, self._events)
            TRACKS.put(db, self._users.values())
            SIGHTS.put(db, self._sights.values())
            db.executemany("REPLACE INTO coverage (from_s, to_s) VALUES (?, ?)", self._spans.items())
            db.execute("UPDATE info SET json = ?", (self.info.model_dump_json(),))
            if self.snapshot:
                db.execute("INSERT INTO still SELECT ? WHERE NOT EXISTS (SELECT * FROM still)", (self.snapshot,))
            if checkpoint or self.info.status == "finished":
                db.execute("DELETE FROM checkpoint")
            if checkpoint:
                last_batch = "(SELECT coalesce(max(id), 0) FROM batches)"
                db.execute(f"INSERT INTO checkpoint (batch, time_s, state) VALUES ({last_batch}, ?, ?)", checkpoint)
        self._points, self._users, self._ended, self._events, self._spans, self.snapshot = [], {}, [], [], {}, None
        self._sights = {}

    def checkpoint(self) -> tuple[float, bytes] | None:
        row = self._db.execute("SELECT time_s, state FROM checkpoint").fetchone()
        return row and (row["time_s"], row["state"])

    def rewind(self, last_id: int, users: Iterable[RoadUser]) -> None:
        """Undo what a stopped run wrote after its checkpoint to round off its tables; it now goes on instead."""
        with self._explained(), self._db as db:
            db.execute("DELETE FROM batches WHERE id > (SELECT batch FROM checkpoint)")
            db.execute("DELETE FROM events WHERE batch > (SELECT batch FROM checkpoint)")
            db.execute("DELETE FROM tracks WHERE id > ?", (last_id,))
            TRACKS.put(db, users)

    def close(self) -> None:
        with suppress(sqlite3.OperationalError):  # a reader is attached, or the disk is full: the log stays beside it
            self._db.execute("PRAGMA busy_timeout = 0")
            self._db.execute("PRAGMA journal_mode = DELETE")  # one file, which opens on read-only media
        self._db.close()

    def _create(self) -> None:
        delete_drafts(self._path)
        with replacing(self._path) as draft, closing(sqlite3.connect(draft)) as db, db:
            db.executescript(f"PRAGMA journal_mode = OFF; {FORMAT_1} {TO_FORMAT_2}")
            db.execute("INSERT INTO info (json) VALUES (?)", (self.info.model_dump_json(),))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise RunError(
                f"cannot write {self._path}: {error}. What was saved is kept; free some space and run the same "
                "command with --output set to that folder to carry on"
            ) from None
