"""What cameras say in their files' names: when a file starts, and in which order files come."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

STAMP = re.compile(
    r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_ T.]| at )?(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?:\d{3})?(?!\d)"
)
GOPRO = re.compile(r"G(?:OPR|[HXP](\d\d))(\d{4})", re.IGNORECASE)
CHANNEL = re.compile(r"(?:ch|channel|cam|camera)[-_ ]?0*(\d+)[-_ ]", re.IGNORECASE)


def start_in_name(path: Path) -> datetime | None:
    """The first date and time in the name, year first; a second one is the end."""
    for match in STAMP.finditer(path.stem):
        with suppress(ValueError):
            year, month, day, hour, minute, second = map(int, match.groups())
            return datetime(year, month, day, hour, minute, second)
    return None


def channel_in_name(path: Path) -> str | None:
    """A recorder's camera number, where it stands before the date."""
    stamp = STAMP.search(path.stem)
    match = CHANNEL.search(path.stem[: stamp.start()]) if stamp else None
    return match[1] if match else None


def in_recording_order(paths: list[Path]) -> list[Path]:
    paths = sorted(paths, key=_natural)
    if all(start_in_name(path) for path in paths):
        paths.sort(key=lambda path: start_in_name(path) or datetime.min)
    return paths


def _natural(path: Path) -> list[list[str | int]]:
    stem = path.stem
    if chapter := GOPRO.fullmatch(stem):  # the chapter stands before the recording's number
        stem = f"gopro {chapter[2]} {chapter[1] or 0}"
    parts = (re.split(r"(\d+)", text.lower()) for text in (str(path.parent), stem))
    return [[int(word) if index % 2 else word for index, word in enumerate(part)] for part in parts]
