"""Replace files so that a reader finds the old one or the new one, and a locked one holds up no other.

On Windows a file cannot be replaced or deleted while another program, such as Excel or a video player, has it open.
"""

import glob
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

RETRY_WAITS_S = (0.05, 0.15, 0.3)  # a virus scanner holds every new file for a moment


class WriteError(OSError):
    """Its text names each file that could not be written, and why."""


def cause_of(error: OSError) -> str:
    if isinstance(error, PermissionError):
        return "it is open in another program, or read-only"
    return error.strerror or str(error)


def put_in_place(draft: Path, target: Path) -> None:
    """Rename a file or a folder, in one step."""
    for wait_s in RETRY_WAITS_S:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(wait_s)
    draft.replace(target)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write, which then takes the place of `target`. Two processes may do so at once."""
    draft = target.with_name(f".{target.name}.{uuid4().hex[:8]}")
    try:
        yield draft
        put_in_place(draft, target)
    finally:
        deleted(draft)


def delete_drafts(target: Path) -> None:
    """Those that a killed process left. Only for a file that no other process may be writing."""
    for draft in target.parent.glob(f".{glob.escape(target.name)}.*"):
        deleted(draft)


def write_each(writers: Mapping[Path, Callable[[Path], object]]) -> None:
    """Replace each file with what its function writes to a path. Failures are raised once all have been tried."""
    names_by_cause: dict[str, list[str]] = {}
    for target, write in writers.items():
        try:
            with replacing(target) as draft:
                write(draft)
        except OSError as error:
            names_by_cause.setdefault(cause_of(error), []).append(str(target))
    if names_by_cause:
        failures = (f"cannot write {', '.join(names)}: {cause}" for cause, names in names_by_cause.items())
        raise WriteError("; ".join(failures))


def deleted(path: Path) -> bool:
    """Delete a file if that is possible now, and say whether it is gone."""
    try:
        path.unlink(missing_ok=True)
    except OSError:
        return False
    return True
