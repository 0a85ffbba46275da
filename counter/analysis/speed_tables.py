"""The groups by which every output gives speeds: line, direction, class and interval."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from counter.analysis.intervals import Intervals
from counter.analysis.speeds import SpeedFigures, SpeedRecord
from counter.analysis.study import Flow, Study


class SpeedRow(NamedTuple):
    flow: Flow
    class_name: str | None  # None for motor vehicles together
    figures: SpeedFigures


def has_speeds(study: Study) -> bool:
    return bool(study.site.ground and study.lines and not study.is_picture)


def pooled(study: Study) -> tuple[list[Flow], str]:
    """The flows that make the site's speeds, and their name. A junction's exits would count each vehicle again."""
    approaches = [flow for flow in study.lines if flow.name in study.site.legs and study.word(flow) == "in"]
    return (approaches, "all approaches") if study.turns else (study.lines, "all lines")


def motor_speeds(study: Study, flows: Iterable[Flow] | None = None) -> SpeedFigures:
    """In these flows, or the `pooled` ones. Walkers and cyclists would pull the figures down."""
    return study.speeds(flows or pooled(study)[0], study.motor_vehicles).figures(study.site)


def speed_rows(study: Study) -> list[SpeedRow]:
    """For each line and direction, motor vehicles together and then each class that crossed."""
    rows = []
    for flow in study.lines_as_read:
        rows.append(SpeedRow(flow, None, motor_speeds(study, [flow])))
        crossed = (name for name, count in study.by_class(flow).items() if count)
        rows += [SpeedRow(flow, name, study.speeds([flow], [name]).figures(study.site)) for name in crossed]
    return rows


def speeds_over_time(
    study: Study, flows: Iterable[Flow], classes: Collection[str] | None, intervals: Intervals
) -> Iterator[SpeedFigures]:
    """Of motor vehicles, unless `classes` are given."""
    records = study.speeds_by(flows, classes or study.motor_vehicles, intervals)
    none = SpeedRecord().figures(study.site)  # made once, as most intervals have no bus
    return (record.figures(study.site) if record.rows else none for record in records)
