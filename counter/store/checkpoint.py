"""Keep a scene's state in the run, as JSON, and take it up again after a stop or a kill."""

import logging
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter

from counter.pipeline.scene import SceneState
from counter.store.reader import StoredRun
from counter.store.writer import RunWriter

# Raise the number when a field of `SceneState` changes its name or meaning. A new one with a default needs nothing.
MARK = b"counter state 2\n"

log = logging.getLogger(__name__)


@cache
def _adapter() -> TypeAdapter[tuple[SceneState]]:
    return TypeAdapter(tuple[SceneState], config=ConfigDict(ser_json_inf_nan="constants"))


def checkpoint_of(state: SceneState) -> tuple[float, bytes]:
    # A file's state is mostly pictures, which are not worth packing. A camera's is written every second, all year.
    return state.time_s, MARK + zlib.compress(_adapter().dump_json((state,)), 0 if state.lookout else 1)


def state_in(checkpoint: bytes) -> SceneState | None:
    """None for one that is damaged, or of another version. That of format 1 is a pickle, which is never loaded."""
    if checkpoint.startswith(MARK):
        with suppress(ValueError, zlib.error):
            return _adapter().validate_json(zlib.decompress(checkpoint.removeprefix(MARK)))[0]
    return None


def resumed(fresh: SceneState, writer: RunWriter, folder: Path) -> SceneState:
    """The state as it was last saved, or `fresh` if it never was."""
    if (saved := writer.checkpoint()) is None:
        return fresh
    time_s, checkpoint = saved
    if state := state_in(checkpoint):
        writer.rewind(state.tracker.last_id, state.tracker.road_users())
        return state
    note = f"Carried on at {time_s:.0f} s with another version of counter; those in view then are in the totals twice."
    log.warning(note)
    writer.info.notes.append(note)
    with StoredRun(folder) as run:
        fresh.time_s = time_s
        fresh.tracker.last_id = max((user.id for user in run.tracks()), default=0)
        fresh.tally.totals.update(run.totals())
        fresh.tally.crossings.update((event.name, event.direction, event.class_name) for event in run.events())
    return fresh
