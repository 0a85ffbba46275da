"""What `/api/counts` gives, in Prometheus's text format."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from fastapi.responses import PlainTextResponse

# Counts are gauges: a class vote or a correction can lower one, which a counter would take for a restart.
METRICS = {
    "road_users": ("gauge", "Distinct road users so far."),
    "line_crossings": ("gauge", "Crossings of a line so far."),
    "zone_entries": ("gauge", "Entries to a zone so far."),
    "zone_occupancy": ("gauge", "Road users in a zone now."),
    "dropped_frames_total": ("counter", "Frames passed over."),
    "reconnections_total": ("counter", "Returns of the source."),
    "source_up": ("gauge", "1 while a moving picture arrives."),
    "counting": ("gauge", "1 while this server counts."),
}
ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


class Sample(NamedTuple):
    """One line of `/metrics`."""

    metric: str
    labels: dict[str, str]
    value: int


def samples(now: dict[str, Any]) -> Iterator[Sample]:
    """One camera's."""
    health = now["health"]
    for name, count in now["totals"].items():
        yield Sample("road_users", {"class": name}, count)
    for line, ways in now["lines"].items():
        for way, counts in ways.items():
            for name, count in counts.items():
                yield Sample("line_crossings", {"line": line, "direction": way, "class": name}, count)
    for zone, sums in now["zones"].items():
        for name, count in sums["entries"].items():
            yield Sample("zone_entries", {"zone": zone, "class": name}, count)
        if health:
            yield Sample("zone_occupancy", {"zone": zone}, sums["occupancy"])
    if health:
        yield Sample("dropped_frames_total", {}, health["dropped_frames"])
        yield Sample("reconnections_total", {}, health["reconnections"])
        yield Sample("source_up", {}, int(health["up"]))
    yield Sample("counting", {}, int(bool(health)))


def exposition(found: Iterable[Sample]) -> PlainTextResponse:
    """The format wants each metric's samples together, under one heading."""
    lines: dict[str, list[str]] = {metric: [] for metric in METRICS}
    for metric, labels, value in found:
        text = ",".join(f'{key}="{label.translate(ESCAPES)}"' for key, label in labels.items())
        lines[metric].append(f"counter_{metric}{f'{{{text}}}' if text else ''} {value}\n")
    groups = (
        f"# HELP counter_{metric} {meaning}\n# TYPE counter_{metric} {kind}\n{''.join(lines[metric])}"
        for metric, (kind, meaning) in METRICS.items()
        if lines[metric]
    )
    return PlainTextResponse("".join(groups), media_type="text/plain; version=0.0.4")
