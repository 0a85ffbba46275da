"""Read a run, finished or still live, as it stood at one moment."""

import json
import math
import sqlite3
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Self

import numpy as np

from counter.core.boxes import POINT, Array
from counter.core.errors import InputError
from counter.pipeline.coverage import Span, gaps
from counter.pipeline.sight import Sight
from counter.store.corrections import Corrections, StoredEvent
from counter.store.database import SIGHTS, TRACKS, connect, damaged, format_of, is_damage, read_info
from counter.store.format import DATABASE, VERSION, unpacked
from counter.track.tracker import RoadUser


class StoredRun:
    """A run folder's record. Use it in a `with` block, which turns damage to the file into an InputError."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        path = folder / DATABASE
        if not path.is_file():
            raise InputError(f"{folder}: not a run folder; it holds no {DATABASE}")
        try:
            self.db = connect(path, "ro")
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path}: cannot be opened ({error})") from None
        try:
            self.db.execute("BEGIN")
            self.version = format_of(self.db)
            if self.version > VERSION:
                raise InputError(f"{path}: has format {self.version}, from a newer counter; upgrade to read it")
            self.info = read_info(self.db, path)
        except sqlite3.DatabaseError as error:
            self.close()
            raise InputError(f"{path}: cannot be read as a run ({error})") from None
        except InputError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, failure: BaseException | None, trace: object) -> None:
        self.close()
        if is_damage(failure):
            raise damaged(self.folder / DATABASE, failure) from None

    def check_pages(self) -> None:
        """Reads the whole file."""
        if self.db.execute("PRAGMA quick_check(1)").fetchone()["quick_check"] != "ok":
            raise damaged(self.folder / DATABASE, "some of its pages are unreadable")

    def close(self) -> None:
        self.db.close()

    @cached_property
    def corrections(self) -> Corrections:
        return Corrections(self.db)

    def tracks(self, from_s: float = 0.0, to_s: float = math.inf) -> Iterator[RoadUser]:
        """As the tracker left them; those first seen between these times."""
        return TRACKS.select(self.db, "WHERE first_s >= ? AND first_s < ? ORDER BY id", from_s, to_s)

    def track(self, track: int) -> RoadUser | None:
        return next(TRACKS.select(self.db, "WHERE id = ?", track), None)

    def road_users(self, from_s: float = 0.0, to_s: float = math.inf) -> Iterator[RoadUser]:
        """The tracks, corrected. Those added by eye have negative ids."""
        users = self.corrections.road_users(self.tracks(from_s, to_s))
        return (user for user in users if from_s <= user.first_s < to_s)

    def totals(self) -> dict[str, int]:
        """Distinct road users of each counted class, corrected."""
        totals = self.original_totals()
        totals.update(self.corrections.change_in_totals)
        return dict(totals)

    def original_totals(self) -> Counter[str]:
        rows = self.db.execute("SELECT class, count(*) AS count FROM tracks GROUP BY class")
        return Counter(dict.fromkeys(self.info.classes, 0) | {row["class"]: row["count"] for row in rows})

    def original_counts(self) -> Counter[tuple[str, str, str]]:
        """Events as they were counted, by line or zone, direction and class."""
        rows = self.db.execute(
            "SELECT name, direction, class, count(*) AS count FROM events JOIN tracks ON tracks.id = track"
            " GROUP BY name, direction, class"
        )
        return Counter({(row["name"], row["direction"], row["class"]): row["count"] for row in rows})

    def events(self, from_s: float = 0.0, to_s: float = math.inf) -> Iterator[StoredEvent]:
        """Line and zone events in time order, corrected."""
        return self.corrections.events(self.original_events(from_s, to_s), from_s, to_s)

    def original_events(self, from_s: float = 0.0, to_s: float = math.inf) -> Iterator[StoredEvent]:
        """The events as they were counted, each with the class voted over its track's whole life."""
        rows = self.db.execute(
            "SELECT time_s, track, class, kind, name, direction, x1, y1, x2, y2"
            " FROM events JOIN tracks ON tracks.id = track WHERE time_s >= ? AND time_s < ?"
            " ORDER BY time_s, track, name, events.id",
            (from_s, to_s),
        )
        head = itemgetter("time_s", "track", "class", "kind", "name", "direction")
        box = itemgetter("x1", "y1", "x2", "y2")
        return (StoredEvent._make((*head(row), box(row), None)) for row in rows)

    def events_of(self, track: int) -> list[StoredEvent]:
        """One track's events as they were counted."""
        user = self.track(track)
        during = self.original_events(user.first_s - 0.01, user.last_s + 0.01) if user else ()
        return [event for event in during if event.track == track]

    def points(self, from_s: float, to_s: float) -> Array:
        """The points between these times."""
        rows = self.db.execute(
            "SELECT points FROM batches"
            " WHERE id IN (SELECT id FROM batches WHERE to_s BETWEEN ? AND ? AND from_s <= ?) ORDER BY id",
            (from_s, to_s + 3600 if self.info.live else math.inf, to_s),  # live batches are a second apart
        )
        points = np.concatenate([np.empty(0, POINT), *(unpacked(row["points"]) for row in rows)])
        return points[(points["time_s"] >= from_s) & (points["time_s"] <= to_s)]

    def box_at(self, track: int, time_s: float) -> Array | None:
        """Where a track was, if it was seen within two seconds of that moment."""
        points = self.points(time_s - 2, time_s + 2)
        if not len(points := points[points["track"] == track]):
            return None
        return np.array([np.interp(time_s, points["time_s"], edge) for edge in points["xyxy"].T])

    def batches(self, least_points: int = 100_000) -> Iterator[tuple[Array, list[int]]]:
        """Every point, each track's in time order, in large pieces; with the tracks that end in each piece."""
        pieces, ended, count = [np.empty(0, POINT)], [], 0
        for row in self.db.execute("SELECT points, ended FROM batches ORDER BY id"):
            pieces.append(unpacked(row["points"]))
            ended += json.loads(row["ended"])
            if (count := count + len(pieces[-1])) >= least_points:
                yield np.concatenate(pieces), ended
                pieces, ended, count = pieces[:1], [], 0
        yield np.concatenate(pieces), ended

    def coverage(self) -> list[Span]:
        return [(row["from_s"], row["to_s"]) for row in self.db.execute("SELECT * FROM coverage ORDER BY from_s")]

    def sights(self) -> list[Sight]:
        """Format 1 has none."""
        return list(SIGHTS.select(self.db, "ORDER BY from_s")) if self.version > 1 else []

    def gaps(self) -> list[Span]:
        return gaps(self.coverage(), self.info.length_s)

    def snapshot(self) -> bytes | None:
        """An early frame with nothing drawn on it, as JPEG; blurred if the run is. Its table is `still`."""
        row = self.db.execute("SELECT jpeg FROM still").fetchone()
        return row["jpeg"] if row else None
