"""Run the detector over a clip once, and track its looks again as often as a fit needs."""

import math
import pickle
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from benchmarks.scoring import GROUPS, Crossing
from counter.config import load_site
from counter.detect.filter import BoxFilter
from counter.detect.models import open_detector
from counter.pipeline.look import Look
from counter.pipeline.scene import Scene
from counter.track.tracker import RoadUser
from counter.tune.replay import Capture, capture
from counter.video.sources import open_source


class Replay(NamedTuple):
    crossings: list[Crossing]
    users: list[RoadUser]  # one for each crossing
    totals: dict[str, int]


def captured(clip: Path, folder: Path) -> Path:
    """The file that describes the clip's looks. They are made if they are not in `folder` yet."""
    if not (path := folder / f"{clip.parent.name}-{clip.name}.capture").exists():
        folder.mkdir(parents=True, exist_ok=True)
        site = load_site(clip / "site.yaml")
        with closing(open_detector(site)) as detector:
            footage = capture(open_source([str(clip / "video.mp4")]), detector, site, math.inf, path.with_suffix(""))[0]
        path.write_bytes(pickle.dumps(footage))
    return path


def replayed(clip: Path, looks: Path, on_look: Callable[[Look, Scene], None] = lambda look, scene: None) -> Replay:
    """`on_look` is called before each is tracked."""
    footage: Capture = pickle.loads(looks.read_bytes())
    site = load_site(clip / "site.yaml")
    updates = list(footage.updates(site, BoxFilter(site, footage.names, footage.size), on_look))
    users = {user.id: user for update in updates for user in update.tracked.users}
    events = [event for update in updates for event in update.events]
    crossings = [Crossing(GROUPS.get(users[one.track].name, ""), one.name, one.direction, one.time_s) for one in events]
    return Replay(crossings, [users[event.track] for event in events], Counter(user.name for user in users.values()))
