"""The times that cameras write inside their files."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import av

from counter.core.clock import YEARS
from counter.video.names import GOPRO

NO_CLOCK_UNTIL = 2000  # cameras with no clock write the start of 1904, 1970 or 2000
TAGS = ("com.apple.quicktime.creationdate", "creation_time")  # an iPhone's second tag is the time of exporting


def creation_time(container: av.container.InputContainer, path: Path) -> datetime | None:
    """With no offset where it is a reading of the camera's own clock, as a GoPro's is, though marked as UTC."""
    for tag in TAGS:
        with suppress(KeyError, ValueError):
            moment = datetime.fromisoformat(container.metadata[tag])
            if NO_CLOCK_UNTIL < moment.year < YEARS.stop:
                return moment.replace(tzinfo=None) if _is_gopro(container, path) else moment
    return None


def stream_clock(container: av.container.InputContainer, first_s: float) -> datetime | None:
    """Dahua's frames carry the recorder's date and time, which FFmpeg gives as their timestamps."""
    if container.format.name != "dhav":
        return None
    moment = datetime.fromtimestamp(0, UTC).replace(tzinfo=None) + timedelta(seconds=first_s)
    return moment if moment.year > NO_CLOCK_UNTIL else None


def _is_gopro(container: av.container.InputContainer, path: Path) -> bool:
    makers = (stream.metadata.get(tag, "") for stream in container.streams for tag in ("handler_name", "encoder"))
    return bool(GOPRO.fullmatch(path.stem)) or any("gopro" in maker.lower() for maker in makers)
