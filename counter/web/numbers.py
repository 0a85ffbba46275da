"""Routes for the Check page's numbers, of a whole run or a range of its dates. The analysis works them all out."""

import math
from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel

from counter.analysis import words
from counter.analysis.study import FIRST_SEEN, Flow, Study
from counter.analysis.volumes import headline
from counter.counting.movements import CROSSING
from counter.store.checks import declared
from counter.store.spotcheck import stretches
from counter.web.media import file_names
from counter.web.shapes import shapes_of
from counter.web.workspace import InWorkspace

INTERVALS_A_PAGE = 96  # a day of quarter hours
LISTED = 200  # corrections: the latest made
END_S = 1e10

router = APIRouter()


class Dates(BaseModel):
    """Both days are included. None is as far as the run goes."""

    first_day: date | None = None
    last_day: date | None = None


InDates = Annotated[Dates, Depends()]


def when(study_or_run: Any, time_s: float) -> str:
    return words.when(
        study_or_run.info.clock, time_s + 1e-4 if study_or_run.info.start else max(0, time_s) // 1, "%Y-%m-%d %H:%M:%S"
    )


@router.get("/api/table")
def table(workspace: InWorkspace, dates: InDates, page: Annotated[int, Query(ge=-1)] = -1) -> dict[str, Any]:
    """The sums by class, and one page of the intervals: by default the last."""
    with workspace.run() as run:
        study, checks = Study(run, dates.first_day, dates.last_day), declared(run)
        return {
            "shapes": shapes_of(run.info.site),
            "dates": None,
            "from_s": study.from_s,
            "to_s": _end_s(study),
            "headline": [{"name": one.name, "count": one.count, "counts": one.counts} for one in headline(study)],
            "peaks": [],
            "classes": study.classes,
            "sums": [_sums(study, flow) for flow in dict.fromkeys([*study.flows, FIRST_SEEN])],
            "speeds": None,
            "daily": None,
            **_intervals(study, page),
            "files": file_names(workspace, run),
            "statements": checks["statements"],
            "corrected": len(checks["corrections"]),
            "corrections": [
                fix | {"when": when(study, fix["time_s"])} for fix in checks["corrections"][: -LISTED - 1 : -1]
            ],
            "answers": [stretch._asdict() for stretch in stretches(run) if stretch.by_eye is not None],
        }


def _end_s(study: Study) -> float:
    """As in the tables, a run's last interval takes in any stragglers."""
    return study.to_s if study.to_s < study.info.length_s else END_S


def _sums(study: Study, flow: Flow) -> dict[str, Any]:
    counts = study.totals if flow == FIRST_SEEN else study.by_class(flow)
    group = "crosswalk" if flow.direction == CROSSING else flow.kind
    return {**flow._asdict(), "group": group, "counts": [counts.get(name) for name in study.classes]}


def _intervals(study: Study, page: int) -> dict[str, Any]:
    pages = math.ceil(len(study.intervals) / INTERVALS_A_PAGE)
    page = page if 0 <= page < pages else pages - 1
    counts = [study.counts([flow]) for flow in study.flows]
    edges_s = study.intervals.edges_s.tolist()
    bounds_s = [study.from_s, *edges_s[1:-1], _end_s(study)]
    rows = [
        {
            "start": when(study, edges_s[index]),
            "from_s": bounds_s[index],
            "to_s": bounds_s[index + 1],
            "coverage": float(study.intervals.coverage[index]),
            "counts": [int(column[index]) for column in counts],
        }
        for index in range(len(study.intervals))[page * INTERVALS_A_PAGE :][:INTERVALS_A_PAGE]
    ]
    return {"flows": [flow._asdict() for flow in study.flows], "intervals": rows, "page": page, "pages": pages}


@router.get("/api/advice")
def advice(workspace: InWorkspace, dates: InDates) -> list[str]:
    with workspace.run() as run:
        return run.info.notes
