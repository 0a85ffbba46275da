"""Count sheets: the columns of counts that the workbook and the report both lay out against time."""

from typing import NamedTuple

from counter.analysis.study import FIRST_SEEN, Flow, Study
from counter.analysis.words import BOUND
from counter.core.boxes import Array


class Column(NamedTuple):
    """One column of a count sheet."""

    group: str  # the heading that it shares with its neighbours
    label: str
    times_s: Array
    is_total: bool = False


def movement_columns(study: Study) -> list[Column]:
    """Motor vehicles by approach and turn, then what the junction's total leaves out."""
    columns, motor = [], study.motor_vehicles
    legs: dict[str, str] = {point: name for name, point in study.site.legs.items()}
    for entry in dict.fromkeys(way.entry for way in study.turns):
        ways = {way: flow for way, flow in study.turns.items() if way.entry == entry}
        group = f"{BOUND[next(iter(ways)).heading]}, from {legs[entry]}"
        columns += [Column(group, way.code, study.times([flow], motor)) for way, flow in ways.items()]
        columns.append(Column(group, "Total", study.times(ways.values(), motor), True))
    columns.append(Column("Junction", "Total", study.times(study.turns.values(), motor), True))
    columns.append(Column("Not in the total", "Unassigned", study.times(study.unassigned)))
    if "bicycle" in study.classes:
        columns.append(Column("Not in the total", "Bicycles", study.times(study.turns.values(), ["bicycle"])))
    return columns + [Column("Pedestrians crossing", flow.name, study.times([flow])) for flow in study.crosswalks]


def class_columns(study: Study, flows: list[Flow]) -> list[Column]:
    columns = []
    for flow in flows:
        group = flow_name(study, flow)
        columns += [Column(group, name, study.times([flow], [name])) for name in study.classes_of(flow)]
        columns.append(Column(group, "Total", study.times([flow]), True))
    return columns


def flow_name(study: Study, flow: Flow) -> str:
    return "Road users first seen" if flow == FIRST_SEEN else f"{flow.name} ({study.word(flow)})"
