"""Routes for the Watch page: the picture, the thresholds and the last hour."""

from collections import Counter
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel

from counter.analysis.intervals import Timeline
from counter.core.errors import InputError
from counter.web.pictures import picture_response
from counter.web.watch import counts
from counter.web.workspace import InWorkspace

MAX_CHANGES = 1000  # of thresholds, in one run

router = APIRouter()


class Thresholds(BaseModel):
    """A change asked for on the Watch page. None is not given."""

    scenario: str | None = None
    conf: float | None = None
    iou: float | None = None


@router.get("/live.jpg")
def picture(workspace: InWorkspace) -> Response:
    """The page asks for the next picture when it has shown the last, so a slow browser just gets fewer."""
    return picture_response(counting.annotated() if (counting := workspace.counting) else None)


@router.post("/api/thresholds")
def change_thresholds(workspace: InWorkspace, asked: Thresholds) -> dict[str, Any]:
    with workspace.editing:
        if (counting := workspace.counting) is None:
            raise InputError("nothing is being counted")
        if len(counting.run.info.changes) >= MAX_CHANGES:
            raise InputError(f"a run records at most {MAX_CHANGES:,} changes of thresholds")
        counting.run.change_thresholds(asked.scenario, asked.conf, asked.iou)
    return counts(workspace)


@router.get("/api/hour")
def last_hour(workspace: InWorkspace) -> dict[str, Any]:
    """Each minute's line crossings (with no line, its new road users), and how much of it was observed."""
    with workspace.run() as run:
        info = run.info
        from_s = max(0.0, info.length_s - 3660)
        timeline = Timeline(info.clock, info.length_s, run.coverage())
        start = info.clock.at(0)
        late_s = start.second + start.microsecond / 1e6 if start else 0.0
        if info.site.lines:
            found = [(event.time_s, event.class_name) for event in run.events(from_s) if event.kind == "line"]
        else:
            found = [(user.first_s, user.name) for user in run.road_users(from_s)]
    tallies: dict[int, Counter[str]] = {}
    for time_s, name in found:
        tallies.setdefault(int((time_s + late_s) // 60), Counter())[name] += 1
    minutes: list[dict[str, Any]] = []
    last = int((info.length_s + late_s) // 60)
    for minute in range(max(0, last - 59), last + 1):
        first_s, last_s = max(0, minute * 60 - late_s), min(minute * 60 + 60 - late_s, info.length_s)
        observed_s = float(timeline.observed_s(last_s) - timeline.observed_s(first_s))
        moment = info.clock.at(first_s + 1e-3)
        minutes.append(
            {
                "label": f"{moment:%H:%M}" if moment else f"{minute // 60}:{minute % 60:02}",
                "counts": tallies.get(minute, {}),
                "missing_s": round(last_s - first_s - observed_s, 1),
            }
        )
    return {"of": "Line crossings" if info.site.lines else "New road users", "minutes": minutes}
