"""Open a run's SQLite file wherever it lies, and tell damage from other failures."""

import json
import os
import sqlite3
import zlib
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from pydantic import ValidationError

from counter.core.errors import InputError
from counter.core.passwords import camera_name
from counter.store.format import RunInfo


def connect(path: Path, mode: Literal["ro", "rw"], **options: Any) -> sqlite3.Connection:
    """Never makes the file."""
    # `Path.as_uri` makes a host of the server in \\server\share, which SQLite refuses. All escaped, a path stays one.
    return sqlite3.connect(f"file:{quote(os.fsencode(path.absolute()), safe='')}?mode={mode}", uri=True, **options)


def read_info(db: sqlite3.Connection, path: Path) -> RunInfo:
    row = db.execute("SELECT json FROM info").fetchone()
    try:
        info = RunInfo.model_validate_json(row[0] if row else "")
    except ValidationError as errors:
        error = errors.errors()[0]
        if error["type"].startswith("json"):
            raise damaged(path, "its settings are unreadable") from None
        cause = error["msg"].removeprefix("Value error, ").partition(";")[0]
        where = ".".join(map(str, error["loc"]))
        raise InputError(f"{path}: {where}: {cause}; if a newer counter stored it, upgrade to read it") from None
    if info.live and "://" in info.source:  # 0.1.0 kept the address's path, which may hold a password
        info.source = camera_name(info.source)
    return info


def is_damage(error: BaseException | None) -> bool:
    """SQLite finds a bad page only on reading it, and never looks inside a value."""
    if isinstance(error, sqlite3.DatabaseError):
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "Could not decode" in str(error)
    return isinstance(error, zlib.error | json.JSONDecodeError)


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path}: is damaged ({cause}); restore it from a copy, or count again into another folder")
