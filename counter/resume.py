"""Keep a scene in the run's checkpoint, and take it up again after a stop or a kill."""

import hashlib
import io
import logging
import pickle
import zlib
from functools import cache
from pathlib import Path
from typing import Any

from counter.scene import Scene
from counter.store.reader import StoredRun
from counter.store.writer import RunWriter

STATE_MODULES = ("counter.scene", "counter.track.", "counter.counting.")
PLAIN_TYPES = {
    "collections": {"Counter", "deque"},
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.numeric": {"_frombuffer"},
}

log = logging.getLogger(__name__)


class _StateReader(pickle.Unpickler):
    """Run folders get passed around, so a checkpoint may name a scene's own classes and nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        if name in PLAIN_TYPES.get(module, ()):
            return super().find_class(module, name)
        if module.startswith(STATE_MODULES) and "." not in name:
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is not part of a scene")


@cache
def _code_mark() -> bytes:
    """A scene's state means something only to the code that made it."""
    package = Path(__file__).parent
    sources = [package / "scene.py", *sorted(package.glob("track/*.py")), *sorted(package.glob("counting/*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


def checkpoint_of(scene: Scene) -> tuple[float, bytes]:
    return scene.time_s, _code_mark() + zlib.compress(pickle.dumps(scene), 1)


def resumed(fresh: Scene, writer: RunWriter, folder: Path) -> Scene:
    """The scene as it was last saved, or `fresh` if it never was."""
    if (saved := writer.checkpoint()) is None:
        return fresh
    time_s, state = saved
    if state.startswith(_code_mark()):
        try:
            scene: Scene = _StateReader(io.BytesIO(zlib.decompress(state.removeprefix(_code_mark())))).load()
        except (pickle.UnpicklingError, zlib.error):
            pass
        else:
            writer.rewind(scene.tracker.last_id, scene.tracker.road_users())
            return scene
    note = f"Carried on at {time_s:.0f} s with another version of counter; those in view then are in the totals twice."
    log.warning(note)
    writer.info.notes.append(note)
    with StoredRun(folder) as run:
        fresh.time_s = time_s
        fresh.tracker.last_id = max((user.id for user in run.tracks()), default=0)
        fresh.tally.totals.update(run.totals())
        fresh.tally.crossings.update((event.name, event.direction, event.class_name) for event in run.events())
    return fresh
