"""Write corrections and spot checks into a run, which may still be counting."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from counter.core.errors import InputError, RunError, suggestion
from counter.store.corrections import CORRECTIONS, Correction
from counter.store.database import TRACKS, connect, damaged, is_damage, read_info
from counter.store.format import DATABASE, RunInfo
from counter.store.spotcheck import Stretch, insert_stretches
from counter.track.tracker import RoadUser

MAX_CORRECTIONS = 20_000  # in one run: every reader holds them all in memory
MAX_BY_EYE = 10_000  # of one class in one stretch


class Corrector:
    """Makes and undoes corrections. Each is one short transaction. For one thread at a time."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / DATABASE
        self._db: sqlite3.Connection | None = None  # a run that is only looked at is never opened for writing

    def reject(self, time_s: float, track: int, name: str, direction: str) -> None:
        """Strike out a crossing, or the visit to a zone that an entry or exit belongs to."""
        with self._writing() as db:
            kind = _kind(read_info(db, self._path), name)
            found = db.execute(
                "SELECT max(time_s) AS at_s FROM events WHERE time_s BETWEEN ? AND ? AND track = ? AND name = ?"
                " AND direction = ?",
                (time_s, time_s, track, name, direction) if kind == "line" else (0, time_s, track, name, "in"),
            ).fetchone()["at_s"]
            if found is None:
                raise InputError("the run holds no such event")
            _insert(db, Correction(0, "reject", found, track, "", kind, name, direction if kind == "line" else "in"))

    def drop(self, track: int) -> None:
        """It is no road user: it leaves the totals, with all its events."""
        with self._writing() as db:
            if track < 0:
                db.execute("DELETE FROM corrections WHERE track = ?", (track,))
            else:
                _insert(db, Correction(0, "drop", _original(db, track).first_s, track))

    def reclass(self, track: int, class_name: str) -> None:
        with self._writing() as db:
            _check_class(read_info(db, self._path), class_name)
            if track < 0:
                db.execute("UPDATE corrections SET class = ? WHERE track = ?", (class_name, track))
                return
            original = _original(db, track)
            db.execute("DELETE FROM corrections WHERE track = ? AND action = 'reclass'", (track,))
            if class_name != original.name:
                _insert(db, Correction(0, "reclass", original.first_s, track, class_name))

    def add(
        self, time_s: float, name: str, direction: str, class_name: str, track: int | None = None, stay_s: float = 0.0
    ) -> None:
        """A missed crossing, or visit to a zone: by a known `track`, whose class stays, or else by a new road user."""
        with self._writing() as db:
            info = read_info(db, self._path)
            kind = _kind(info, name)
            _check_class(info, class_name)
            if direction not in (("in", "out") if kind == "line" else ("in",)):
                raise InputError("a crossing is `in` or `out`, and a visit to a zone starts with `in`")
            if not 0 <= time_s <= time_s + stay_s < info.length_s:
                raise InputError(f"the event must lie within the run's {info.length_s:g} seconds")
            if track is None:
                lowest = db.execute("SELECT min(track) AS track FROM corrections").fetchone()["track"]
                track = min(lowest or 0, 0) - 1
            else:
                class_name = _original(db, track).name
            _insert(db, Correction(0, "add", round(time_s, 3), track, class_name, kind, name, direction, stay_s))

    def undo(self, correction_id: int) -> None:
        with self._writing() as db:
            db.execute("DELETE FROM corrections WHERE id = ?", (correction_id,))

    def offer(self, stretch: Stretch) -> None:
        """On record before it is counted, so that nobody can pass over the hard ones."""
        with self._writing() as db:
            insert_stretches(db, [stretch])

    def answer(self, stretch_id: int, by_eye: Mapping[str, int]) -> None:
        with self._writing() as db:
            info = read_info(db, self._path)
            for class_name, count in by_eye.items():
                _check_class(info, class_name)
                if not 0 <= count <= MAX_BY_EYE:
                    raise InputError(f"a count by eye is from 0 to {MAX_BY_EYE:,}")
            change = db.execute("UPDATE spot_checks SET by_eye = ? WHERE id = ?", (json.dumps(by_eye), stretch_id))
            if not change.rowcount:
                raise InputError("that stretch was never offered")

    def copy(self, corrections: list[Correction], stretches: list[Stretch]) -> None:
        with self._writing() as db:
            CORRECTIONS.put(db, corrections)
            insert_stretches(db, stretches)

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None
            fold_log(self._path.parent)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            if self._db is None:
                self._db = _connect(self._path, timeout_s=30)
                self._db.execute("PRAGMA journal_mode = WAL")
            with self._db as db:
                db.execute("BEGIN IMMEDIATE")
                yield db
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                raise damaged(self._path, error) from None
            raise RunError(f"cannot write {self._path}: {error}") from None


def fold_log(folder: Path) -> None:
    """Make the run one file again, unless someone still has it open."""
    with suppress(sqlite3.DatabaseError), closing(_connect(folder / DATABASE, timeout_s=0)) as db:
        db.execute("PRAGMA journal_mode = DELETE")


def _connect(path: Path, timeout_s: float) -> sqlite3.Connection:
    return connect(path, "rw", timeout=timeout_s, check_same_thread=False)


def _kind(info: RunInfo, name: str) -> str:
    if name not in (names := [*info.site.lines, *info.site.zones]):
        raise InputError(f"there is no line or zone {name!r}; {suggestion(name, names)}")
    return "line" if name in info.site.lines else "zone"


def _check_class(info: RunInfo, class_name: str) -> None:
    if class_name not in info.classes:
        raise InputError(f"{class_name!r} is not a counted class; {suggestion(class_name, info.classes)}")


def _original(db: sqlite3.Connection, track: int) -> RoadUser:
    """A road user as it was tracked, or as it was first added by eye."""
    for user in TRACKS.select(db, "WHERE id = ?", track):
        return user
    for fix in CORRECTIONS.select(db, "WHERE track = ? AND track <= 0", track):
        return RoadUser(track, fix.class_name, fix.time_s, fix.time_s, 1.0, 1.0, 0)
    raise InputError(f"the run holds no road user {track}")


def _insert(db: sqlite3.Connection, fix: Correction) -> None:
    """The same correction, sent twice, is made once."""
    columns = "action, time_s, track, class, kind, name, direction"
    marks = ":action, :time_s, :track, :class_name, :kind, :name, :direction"
    row = fix._replace(made=datetime.now(UTC).isoformat(timespec="seconds"))._asdict()
    if db.execute(f"SELECT 1 FROM corrections WHERE ({columns}) = ({marks})", row).fetchone():
        return
    if db.execute("SELECT count(*) AS count FROM corrections").fetchone()["count"] >= MAX_CORRECTIONS:
        raise InputError(f"a run holds at most {MAX_CORRECTIONS:,} corrections")
    db.execute(f"INSERT INTO corrections ({columns}, stay_s, made) VALUES ({marks}, :stay_s, :made)", row)
