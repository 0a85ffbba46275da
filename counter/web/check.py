"""Routes for the Check page: the events behind each number, corrections and the spot check."""

import heapq
import random
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from counter.analysis.study import FIRST_SEEN, Flow, Study
from counter.core.errors import InputError
from counter.core.incidents import offset_at
from counter.store.corrections import NO_BOX, StoredEvent
from counter.store.reader import StoredRun
from counter.store.spotcheck import FEWEST_STRETCHES, draw_stretch, joined, stretches
from counter.track.tracker import RoadUser
from counter.web.media import Seconds
from counter.web.numbers import when
from counter.web.review import TURN_BACK_S, review_priority, with_repeats
from counter.web.workspace import InWorkspace, Workspace

EVENTS_A_PAGE = 24  # each needs a frame decoded for its thumbnail
MAX_OFFSET = 10_000  # events; all before it are ranked in memory

Id = Annotated[int, Field(gt=-(2**32), lt=2**32)]
Time = Annotated[float, Field(ge=0, le=1e10)]
router = APIRouter()


class OnRun(BaseModel):
    """A request that is refused if the server has moved on to another run."""

    run: str  # the folder that the page shows


class AskedCorrection(OnRun):
    """A correction as the page sends it. Each action reads only the fields that it needs."""

    action: Literal["reject", "drop", "reclass", "add", "undo"]
    id: Id = 0
    time_s: Time = 0
    track: Id = 0
    class_name: str = ""
    name: str = ""
    direction: str = ""
    stay_s: Time = 0


class CountByEye(OnRun):
    """A person's count of one stretch of the spot check."""

    id: Id
    by_eye: dict[str, int]


@router.get("/api/events")
def events(
    workspace: InWorkspace,
    kind: str,
    name: str,
    direction: str,
    class_name: str = "",
    from_s: Seconds = 0,
    to_s: Seconds = 1e10,
    offset: Annotated[int, Query(ge=0, le=MAX_OFFSET)] = 0,
) -> dict[str, Any]:
    """The events behind one number, those most likely to be wrong first."""
    total = 0
    with workspace.run() as run:

        def judged() -> Iterator[tuple[float, list[str], StoredEvent]]:
            nonlocal total
            behind = _behind(workspace, run, Flow(kind, name, direction), from_s, to_s)
            for event, repeated in behind:
                if class_name in ("", event.class_name):
                    total += 1
                    by_eye = event.track < 0 or event in run.corrections.added
                    user = None if by_eye else run.track(event.track)
                    yield *(review_priority(user, repeated) if user else (0.0, [])), event

        ranked = heapq.nsmallest(offset + EVENTS_A_PAGE, judged(), key=lambda row: (-row[0], row[2].time_s))
        return {
            "total": total,
            "capped": False,
            "events": [_card(run, event, reasons) for _, reasons, event in ranked[offset:]],
        }


def _behind(
    workspace: Workspace, run: StoredRun, flow: Flow, from_s: float, to_s: float
) -> Iterator[tuple[StoredEvent, bool]]:
    """Each event, and whether its road user crossed the same border just before or after."""
    if flow == FIRST_SEEN:
        yield from ((_sighting(user), False) for user in run.road_users(from_s, to_s))
    elif flow.kind == "movement":
        study = Study(run)
        yield from ((e, False) for e in study.movements.events if e.flow == flow and from_s <= e.time_s < to_s)
    else:
        around = (event for event in run.events(from_s - TURN_BACK_S, to_s + TURN_BACK_S) if event.name == flow.name)
        yield from ((e, again) for e, again in with_repeats(around) if e.flow == flow and from_s <= e.time_s < to_s)


def _sighting(user: RoadUser) -> StoredEvent:
    return StoredEvent(user.first_s, user.id, user.name, *FIRST_SEEN, NO_BOX)


def _card(run: StoredRun, event: StoredEvent, reasons: list[str]) -> dict[str, Any]:
    if event.kind == FIRST_SEEN.kind:  # shown a little later, when it has come into full view
        points = run.points(event.time_s, event.time_s + 2)
        event = event._replace(time_s=float(points["time_s"][points["track"] == event.track].max(initial=event.time_s)))
    box, moved = run.box_at(event.track, event.time_s), offset_at(run.info.incidents, event.time_s) * 2
    return {
        **event._asdict(),
        "xyxy": None if box is None else ((box + moved) / (run.info.size * 2)).round(4).tolist(),
        "when": when(run.info.clock, event.time_s),
        "review_reasons": reasons,
        "added": run.corrections.added.get(event),
    }


@router.post("/api/corrections")
def correct(workspace: InWorkspace, fix: AskedCorrection) -> None:
    with workspace.correcting(fix.run) as corrector:
        match fix.action:
            case "reject":
                corrector.reject(fix.time_s, fix.track, fix.name, fix.direction)
            case "drop":
                corrector.drop(fix.track)
            case "reclass":
                corrector.reclass(fix.track, fix.class_name)
            case "add":
                corrector.add(fix.time_s, fix.name, fix.direction, fix.class_name, fix.track or None, fix.stay_s)
            case "undo":
                corrector.undo(fix.id)


@router.post("/api/spot-check/next")
def next_stretch(workspace: InWorkspace, asked: OnRun) -> dict[str, Any]:
    """The stretch on offer stays so until it is counted, unless its video has gone. Its count is not given away."""
    with workspace.correcting(asked.run) as corrector:
        with workspace.run() as run:
            offered, watchable = stretches(run), joined(workspace.footage(run).watchable())
            if not run.info.site.lines:
                raise InputError("a spot check counts the crossings of a line, and this run has none")
            if not watchable:
                raise InputError("a spot check needs the run's video, or its footage after --source")
            waiting = [
                stretch
                for stretch in offered
                if stretch.by_eye is None and any(a < stretch.from_s + 1 < stretch.to_s < b + 1 for a, b in watchable)
            ]
            stretch = waiting[0] if waiting else draw_stretch(run, watchable, random.SystemRandom())
        if stretch and not waiting:
            corrector.offer(stretch)
    done = sum(stretch.by_eye is not None for stretch in offered)
    return {"stretch": stretch and stretch._asdict(), "done": done, "fewest": FEWEST_STRETCHES}


@router.post("/api/spot-check/answer")
def answer(workspace: InWorkspace, given: CountByEye) -> None:
    with workspace.correcting(given.run) as corrector:
        corrector.answer(given.id, given.by_eye)
