"""The layout of run.sqlite. docs/outputs.md describes it for users."""

import zlib
from datetime import datetime
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, WrapValidator

from counter.config import Site
from counter.core.boxes import POINT, Array, Size
from counter.core.clock import Clock
from counter.core.incidents import Incident
from counter.store.settings import stored_site

DATABASE = "run.sqlite"
VERSION = 2  # in PRAGMA user_version. A change needs a migration, and a test on a stored run of the old version.
FORMAT_1 = """
CREATE TABLE info (json TEXT NOT NULL);
CREATE TABLE tracks (
    id INTEGER PRIMARY KEY, class TEXT NOT NULL, first_s REAL NOT NULL, last_s REAL NOT NULL,
    score REAL NOT NULL, class_share REAL NOT NULL, rejoins INTEGER NOT NULL
);
CREATE TABLE batches (id INTEGER PRIMARY KEY, from_s REAL, to_s REAL, points BLOB NOT NULL, ended TEXT NOT NULL);
CREATE INDEX batches_by_time ON batches (to_s, from_s);
CREATE TABLE events (
    id INTEGER PRIMARY KEY, batch INTEGER NOT NULL, time_s REAL NOT NULL, track INTEGER NOT NULL,
    kind TEXT NOT NULL, name TEXT NOT NULL, direction TEXT NOT NULL, x1 REAL, y1 REAL, x2 REAL, y2 REAL
);
CREATE INDEX events_by_time ON events (time_s);
CREATE TABLE coverage (from_s REAL PRIMARY KEY, to_s REAL NOT NULL);
CREATE TABLE still (jpeg BLOB NOT NULL);
CREATE TABLE checkpoint (batch INTEGER NOT NULL, time_s REAL NOT NULL, state BLOB NOT NULL);
CREATE TABLE corrections (
    id INTEGER PRIMARY KEY AUTOINCREMENT, action TEXT NOT NULL, time_s REAL NOT NULL, track INTEGER NOT NULL,
    class TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, direction TEXT NOT NULL, stay_s REAL NOT NULL,
    made TEXT NOT NULL
);
CREATE TABLE spot_checks (
    id INTEGER PRIMARY KEY, line TEXT NOT NULL, from_s REAL NOT NULL, to_s REAL NOT NULL, by_eye TEXT
);
"""
TO_FORMAT_2 = """
CREATE TABLE sight (
    from_s REAL PRIMARY KEY, movement REAL NOT NULL, unexplained REAL NOT NULL,
    brightness REAL NOT NULL, contrast REAL NOT NULL
);
PRAGMA user_version = 2;
"""


class ThresholdChange(BaseModel):
    """The thresholds that a user switched to while the run was counting."""

    time_s: float
    scenario: str
    conf: float
    iou: float


class RunInfo(BaseModel):
    """The one row of `info`: what was counted, with which settings, and how far it has got."""

    source: str  # with no password
    identity: str
    live: bool
    size: Size
    start: datetime | None
    start_from: str
    site: Annotated[Site, WrapValidator(lambda settings, strictly: stored_site(settings))]
    unknown_keys: list[str] = Field(default=[], exclude=True)  # of the stored site, which another version wrote
    device: str = "cpu"
    video: bool = False
    duration_s: float | None = None  # as asked
    fps: float | None = None  # likewise
    model: str = ""
    classes: tuple[str, ...] = ()
    status: Literal["running", "stopped", "finished"] = "running"
    length_s: float = 0.0  # of the footage dealt with so far, gaps included
    frame_s: float | None = None  # between two frames of the footage, of late
    looks_by_size: dict[int, int] = {}
    dropped_frames: int = 0
    changes: list[ThresholdChange] = []
    incidents: list[Incident] = []
    notes: list[str] = []

    @property
    def clock(self) -> Clock:
        return Clock(self.start, self.site.timezone)

    def note(self, *notes: str | None) -> None:
        """Each is kept once."""
        self.notes += [note for note in dict.fromkeys(notes) if note and note not in self.notes]


def packed(points: Array) -> bytes:
    """Bytes are grouped by their place in a row first; like beside like compresses to a third."""
    return zlib.compress(points.view(np.uint8).reshape(len(points), POINT.itemsize).T.tobytes())


def unpacked(blob: bytes) -> Array:
    return np.frombuffer(np.frombuffer(zlib.decompress(blob), np.uint8).reshape(POINT.itemsize, -1).T.tobytes(), POINT)
