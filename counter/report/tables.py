"""The CSV files: events, counts by interval, and UTDF volumes."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from counter.analysis.study import Study
from counter.core.clock import elapsed_text
from counter.counting.junction import MOVEMENTS
from counter.store.corrections import StoredEvent


def write_events(path: Path, study: Study, events: Iterable[StoredEvent]) -> None:
    clock = study.info.clock

    def row(event: StoredEvent) -> list[Any]:
        moment = clock.at(event.time_s)
        stamp = moment.isoformat(timespec="milliseconds") if moment else ""
        return [
            event.time_s,
            stamp,
            event.track,
            as_text(event.class_name),
            event.kind,
            as_text(event.name),
            event.direction,
        ]

    _write(path, study, ["time_s", "timestamp", "track", "class", "kind", "name", "direction"], map(row, events))


def write_counts(path: Path, study: Study) -> None:
    intervals = study.intervals
    edges = [
        moment.isoformat(timespec="seconds") if moment else elapsed_text(edge_s)
        for moment, edge_s in zip(intervals.moments, intervals.edges_s.tolist())
    ]
    cells = [(flow, name) for flow in study.flows for name in study.classes_of(flow)]
    labels = [(flow.kind, as_text(flow.name), flow.direction, as_text(name)) for flow, name in cells]
    counts = np.transpose([intervals.count(study.times([flow], [name])) for flow, name in cells])
    rows = (
        (start, end, *label, count, coverage)
        for start, end, row, coverage in zip(edges, edges[1:], counts, intervals.coverage.tolist())
        for label, count in zip(labels, row.tolist())
    )
    _write(path, study, ["start", "end", "kind", "name", "direction", "class", "count", "coverage"], rows)


def write_utdf(path: Path, study: Study) -> None:
    """Motor vehicles, with U-turns as left turns. The format cannot mark a partial interval, so those are left out."""
    intervals = study.intervals
    volumes = {way.code: np.zeros(len(intervals), int) for way in MOVEMENTS if way.turn != "U-turn"}
    for way, flow in study.turns.items():
        volumes[way.code.replace("U", "L")] += intervals.count(study.times([flow], study.motor_vehicles))
    with path.open("w", newline="", encoding="ascii") as file:
        table = csv.writer(file)
        table.writerows([["Turning Movement Count"], [f"{study.site.interval_minutes} Minute Counts"]])
        table.writerow(["DATE", "TIME", "INTID", *volumes])
        for start, complete, *row in zip(intervals.moments, intervals.complete, *volumes.values()):
            if complete:
                table.writerow([f"{start:%m/%d/%Y}", f"{start:%H%M}", 1, *row])


def as_text(name: str) -> str:
    """A spreadsheet that opens a CSV file would run such a name as a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def _write(path: Path, study: Study, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    # Excel reads UTF-8 only after a byte order mark, and scripts trip over one: it is written where a name needs it.
    plain = all(name.isascii() for name in (*study.site.lines, *study.site.zones, *study.classes))
    with path.open("w", newline="", encoding="utf-8" if plain else "utf-8-sig") as file:
        table = csv.writer(file)
        table.writerow(header)
        table.writerows(rows)
