"""Routes for the Draw page. Shapes travel as a list, in which any name is only a value."""

import hashlib
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field, FiniteFloat

from counter.config import MAX_SHAPES, Site, load_site, validated
from counter.config.shapes import MAX_CORNERS
from counter.config.writer import write_site
from counter.core.boxes import Array, Image, Size, fitted
from counter.core.commands import command_line
from counter.core.errors import InputError
from counter.counting.borders import unworkable_lines
from counter.counting.directions import reversed_lines
from counter.recount import recounted_site
from counter.report.proposed_site import PROPOSED_SITE, as_typed
from counter.web.media import Seconds, decoding
from counter.web.paths import Paths
from counter.web.pictures import LONGEST_SIDE, hidden, jpeg, picture_response
from counter.web.workspace import InWorkspace, Workspace

router = APIRouter()


class Shape(BaseModel):
    """A line or an area, as the page sends it."""

    kind: Literal["line", "zone", "ignore"]
    name: str = ""
    points: Annotated[tuple[tuple[FiniteFloat, FiniteFloat], ...], Field(max_length=MAX_CORNERS)]
    leg: str = ""


class Drawing(BaseModel):
    """All the shapes on the page."""

    shapes: Annotated[list[Shape], Field(max_length=3 * MAX_SHAPES)]
    version: str = ""  # of the saved shapes that it was made from


def shapes_of(site: Site) -> list[Shape]:
    return [
        *(Shape(kind="line", name=name, points=ends, leg=site.legs.get(name, "")) for name, ends in site.lines.items()),
        *(Shape(kind="zone", name=name, points=corners) for name, corners in site.zones.items()),
        *(Shape(kind="ignore", points=corners) for corners in site.ignore),
    ]


def _settings(shapes: list[Shape]) -> dict[str, Any]:
    names = [shape.name for shape in shapes if shape.kind != "ignore"]
    for name in {name for name in names if names.count(name) > 1}:
        raise InputError(f"the name {name!r} is used twice")
    settings = {
        "lines": {shape.name: shape.points for shape in shapes if shape.kind == "line"},
        "zones": {shape.name: shape.points for shape in shapes if shape.kind == "zone"},
        "ignore": [shape.points for shape in shapes if shape.kind == "ignore"],
        "legs": {shape.name: shape.leg for shape in shapes if shape.kind == "line" and shape.leg},
    }
    return {key: value or None for key, value in settings.items()}


def _saved(workspace: Workspace) -> Drawing:
    shapes = shapes_of(workspace.site())
    return Drawing(shapes=shapes, version=hashlib.sha256(repr(shapes).encode()).hexdigest())


@router.get("/api/site")
def site(workspace: InWorkspace) -> Drawing:
    return _saved(workspace)


@router.put("/api/site")
def save(workspace: InWorkspace, drawing: Drawing) -> dict[str, Any]:
    with workspace.editing:
        if drawing.version != _saved(workspace).version:
            raise InputError(f"the shapes in {workspace.site_path} have changed since this page was loaded; reload it")
        held, changes = workspace.site(), _settings(drawing.shapes)
        if workspace.site_path.exists():  # `north: North` stays as it was typed unless a leg has changed
            drawn = validated(Site, changes)
            changes = {key: value for key, value in changes.items() if getattr(drawn, key) != getattr(held, key)}
        else:
            changes = as_typed(held) | changes
        write_site(workspace.site_path, changes)
        return {"version": _saved(workspace).version, **_next_step(workspace)}


def _next_step(workspace: Workspace) -> dict[str, str]:
    if workspace.job_now or workspace.folder is None:
        return {}
    with workspace.run() as run:
        try:
            recounted_site(run.info, workspace.site())
        except InputError as error:
            return {"note": str(error)}
    return {"command": command_line("recount", run.folder, "--config", workspace.site_path)}


@router.get("/api/proposal")
def proposal(workspace: InWorkspace) -> dict[str, list[Shape]]:
    """The run's proposed lines, to start a drawing from."""
    path = workspace.folder and workspace.folder / PROPOSED_SITE
    # A run folder may come from someone else, and an error would quote the file that a link leads to.
    return {"shapes": shapes_of(load_site(path)) if path and path.is_file() and not path.is_symlink() else []}


@router.get("/api/paths")
def paths(workspace: InWorkspace) -> dict[str, Any]:
    with workspace.run() as run:
        held = workspace.paths = Paths(run)
    return {"paths": held.drawn(), "until_s": held.until_s}


@router.post("/api/preview")
def preview(workspace: InWorkspace, drawing: Drawing) -> dict[str, Any]:
    """Each shape's count over the stored paths, and whatever would keep the drawing from being saved or working."""
    counts: list[dict[str, int] | None] = []
    for shape in drawing.shapes:
        try:
            counted = workspace.paths if shape.kind != "ignore" else None
            counts.append(counted.count(f"{shape.kind}s", shape.points) if counted else None)
        except InputError:
            counts.append(None)
    try:
        drawn = validated(Site, _settings(drawing.shapes))
    except InputError as error:
        return {"counts": counts, "warnings": [str(error)], "reversed_lines": []}
    return {"counts": counts, "warnings": unworkable_lines(drawn), "reversed_lines": reversed_lines(drawn)}


@router.post("/api/count")
def count(workspace: InWorkspace) -> dict[str, Any]:
    workspace.count_again()
    return workspace.state()


@router.get("/frame.jpg")
def frame(workspace: InWorkspace, time_s: Seconds = 0) -> Response:
    """A picture with nothing drawn on it."""
    if fresh := _fresh_frame(workspace, time_s):
        image, boxes, size = fresh
        return picture_response(jpeg(hidden(image, boxes, size) if workspace.blur else image))
    with workspace.run() as run:
        still = run.snapshot()
    if still and workspace.blur and not run.info.site.blur:
        stored = cv2.imdecode(np.frombuffer(still, np.uint8), cv2.IMREAD_COLOR)
        still = None if stored is None else jpeg(hidden(stored, None, run.info.size))
    return picture_response(still)


def _fresh_frame(workspace: Workspace, time_s: float) -> tuple[Image, Array | None, Size] | None:
    if workspace.picture is not None:
        size = workspace.picture.shape[1], workspace.picture.shape[0]
        return cv2.resize(workspace.picture, fitted(size, LONGEST_SIDE), interpolation=cv2.INTER_AREA), None, size
    if recording := workspace.recording:
        with decoding:
            found = next(recording.frames(time_s - 1e-3, np.inf, None), None)
        if found is None:
            raise InputError("the footage has no frame at that time")
        return found.image(fitted(recording.size, LONGEST_SIDE)), None, recording.size
    if (counting := workspace.counting) and (seen := counting.latest()):
        size = counting.run.info.size
        return seen.frame.image(fitted(size, LONGEST_SIDE)), seen.boxes, size
    return None
