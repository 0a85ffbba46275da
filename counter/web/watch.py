"""The counts so far, as JSON and for Prometheus."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from counter.runs.run import Run
from counter.runs.status import Sums, corrections_in
from counter.web.workspace import InWorkspace

WAYS = ("in", "out")

router = APIRouter()


@router.get("/api/counts")
def counts(workspace: InWorkspace) -> dict[str, Any]:
    counting = workspace.counting
    with workspace.run() as run:
        info = counting.run.info if counting else run.info
        sums = counting.run.status.sums if counting else Sums(run.original_totals(), run.original_counts(), Counter())
        sums = sums.plus(corrections_in(run))
    site = counting.run.site if counting else info.site

    def by_class(name: str, way: str) -> dict[str, int]:
        return {class_name: sums.crossings[name, way, class_name] for class_name in info.classes}

    time_s = max(0.0, counting.run.scene.time_s) if counting else info.length_s
    moment = info.clock.at(time_s)
    return {
        "source": info.source,
        "status": info.status,
        "time_s": time_s,
        "timestamp": moment and moment.isoformat(timespec="seconds"),
        "totals": {name: sums.totals[name] for name in info.classes},
        "lines": {name: {way: by_class(name, way) for way in WAYS} for name in site.lines},
        "zones": {
            name: {"entries": by_class(name, "in"), "occupancy": sums.occupancy[name] if counting else None}
            for name in site.zones
        },
        "thresholds": {"scenario": site.scenario, **site.thresholds_for().model_dump()},
        "changes": [change.model_dump() for change in info.changes],
        "health": _health(counting.run) if counting else None,
    }


def _health(run: Run) -> dict[str, Any]:
    fault, camera = run.status.fault(), run.status.camera
    return {
        "up": not fault,
        "fault": fault,
        "silent_s": round(run.status.silent_s, 1),
        "dropped_frames": run.source.dropped,
        "reconnections": camera.reconnections if camera else 0,
        "notes": list(run.info.notes),
    }


@router.get("/metrics")
def metrics(workspace: InWorkspace) -> Response:
    return PlainTextResponse("".join(_metrics(counts(workspace))), media_type="text/plain; version=0.0.4")


def _metrics(now: dict[str, Any]) -> Iterator[str]:
    """Counts are gauges: a class vote or a correction can lower one, which a counter would take for a restart."""
    lines, zones = now["lines"].items(), now["zones"].items()
    users = [({"class": name}, count) for name, count in now["totals"].items()]
    yield from _metric("road_users", "gauge", "Distinct road users so far.", users)
    crossings = [
        ({"line": line, "direction": way, "class": name}, count)
        for line, ways in lines
        for way in WAYS
        for name, count in ways[way].items()
    ]
    yield from _metric("line_crossings", "gauge", "Crossings of a line so far.", crossings)
    entries = [({"zone": zone, "class": name}, n) for zone, sums in zones for name, n in sums["entries"].items()]
    yield from _metric("zone_entries", "gauge", "Entries to a zone so far.", entries)
    if health := now["health"]:
        inside = [({"zone": zone}, sums["occupancy"]) for zone, sums in zones]
        yield from _metric("zone_occupancy", "gauge", "Road users in a zone now.", inside)
        yield from _metric("dropped_frames_total", "counter", "Frames passed over.", [({}, health["dropped_frames"])])
        yield from _metric("reconnections_total", "counter", "Returns of the source.", [({}, health["reconnections"])])
        yield from _metric("source_up", "gauge", "1 while a moving picture arrives.", [({}, int(health["up"]))])
    yield from _metric("counting", "gauge", "1 while this server counts.", [({}, int(bool(health)))])


def _metric(name: str, kind: str, meaning: str, samples: list[tuple[dict[str, str], int]]) -> Iterator[str]:
    yield f"# HELP counter_{name} {meaning}\n# TYPE counter_{name} {kind}\n"
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
    for labels, value in samples:
        text = ",".join(f'{key}="{label.translate(escapes)}"' for key, label in labels.items())
        yield f"counter_{name}{f'{{{text}}}' if text else ''} {value}\n"
