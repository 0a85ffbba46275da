"""The server's CPU time for what a user does on the pages, over a made-up run of a busy road.

python -m benchmarks.browser [ROAD_USERS]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from pathlib import Path

from counter.web import check, draw, live
from counter.web.workspace import Workspace

HEADWAY_S = 2


def timed(action: str, call: Callable[[], object]) -> None:
    began = time.process_time()
    call()
    print(f"{action:40}{1000 * (time.process_time() - began):8.0f} ms")


def main(road_users: int) -> None:
    runs = import_module("tests.runs")
    trips = [runs.trip([100 + 500j, 900 + 500j], HEADWAY_S * index) for index in range(road_users)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = runs.store_run(Path(scratch, "run"), trips, runs.GATE)
        with closing(Workspace.on_run(folder, folder / "site.yaml", None, blur=False)) as workspace:
            dragged = draw.Drawing(shapes=[draw.Shape(kind="line", name="gate", points=((0.4, 1), (0.4, 0)))])
            print(f"{road_users:,} road users in {road_users * HEADWAY_S / 3600:.0f} hours")
            timed("load the paths", lambda: draw.paths(workspace))
            timed("count a dragged line", lambda: draw.preview(workspace, dragged))
            timed("the last hour's chart", lambda: live.last_hour(workspace))
            timed("the table", lambda: check.table(workspace))
            timed("the events behind its largest number", lambda: check.events(workspace, "line", "gate", "in"))
            timed(
                "store a correction",
                lambda: check.correct(workspace, check.AskedCorrection(run=str(folder), action="drop", track=1)),
            )
            timed("write the run's files again", lambda: workspace.tables.write(folder))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 43_200)
