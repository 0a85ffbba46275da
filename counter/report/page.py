"""report.html: one file, with no script and no link to anything outside it."""

from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from counter.analysis import words
from counter.analysis.intervals import Intervals, Peak
from counter.analysis.proposal import Proposal
from counter.analysis.sketches import Sketch
from counter.analysis.study import Study
from counter.counting.directions import direction_word
from counter.report.charts import DAY_S, bars_of, colour, step_for, time_chart
from counter.report.diagrams import junction, view
from counter.report.sheets import Column, flow_name, movement_columns

MOST_ROWS = 60  # of a table; the workbook has the rest
MOST_COLUMNS = 18


def page(
    study: Study, summary: dict[str, Any], tracks: list[Sketch], still: bytes | None, proposal: Proposal | None
) -> str:
    timeline, bars = study.timeline, bars_of(study)
    classes = [name for name in study.classes if study.totals.get(name) or name in ("car", "pedestrian")]
    stacks = {colour(name): bars.count(study.times(study.volume, [name])) for name in classes}
    occupancy = {}
    for name, visits in study.visits.items():
        mean, peak = visits.occupancy(timeline, bars)
        levels = {"#1f3a52": mean, "#b9cbdb": peak - mean}
        occupancy[name] = time_chart(timeline, bars, levels, f"Occupancy of {name}", height=160)
    plans = [("Whole count", None), *((words.peak_title(peak), peak) for peak in study.highest_peaks)]
    first_day, last_day = (words.when(timeline.clock, edge_s, "%x") for edge_s in (0, timeline.length_s))
    rows = study.intervals
    if len(rows) > MOST_ROWS:
        rows = timeline.intervals(max(3600, step_for(study.info.length_s, MOST_ROWS)))
    return (
        templates()
        .get_template("report.html.jinja")
        .render(
            study=study,
            info=study.info,
            site=study.site,
            summary=summary,
            classes=classes,
            split=study.by_class(*study.volume),
            proposal=proposal,
            view=view(study, tracks, still, proposal),
            sampled=len(tracks),
            volume_chart=time_chart(timeline, bars, stacks, "Volume over time", study.highest_peaks),
            bar_length=words.per(bars.step_s),
            bars_partial=not bars.complete.all(),
            occupancy=occupancy,
            junctions=[(title, peak, junction(study, peak)) for title, peak in plans if study.turns],
            row_length=words.per(rows.step_s),
            interval_tables=[_interval_table(rows, columns) for columns in _interval_columns(study)],
            cards=_cards(study, summary),
            end_layout="%H:%M:%S %Z" if first_day == last_day else "%a %d %b %Y, %H:%M:%S %Z",
            longest_gaps=sorted(sorted(study.gaps, key=lambda gap: gap[0] - gap[1])[:MOST_ROWS]),
            peak_time=partial(_peak_time, study),
            most_rows=MOST_ROWS,
            when=partial(words.when, study.info.clock),
            words=words,
            direction_word=partial(direction_word, study.site),
            colour=colour,
        )
    )


@cache
def templates() -> Environment:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, optimized=False
    )
    environment.filters |= {"n": "{:,}".format, "with_code": _with_code}
    return environment


def _cards(study: Study, summary: dict[str, Any]) -> list[tuple[str, str, str]]:
    """The headline figures, each with its label above and its meaning below."""
    groups = [("Vehicles", study.vehicles), ("Pedestrians", study.people)]
    seen = "in the picture" if study.is_picture else "distinct, seen anywhere"
    cards = [(label, f"{sum(study.totals.get(name, 0) for name in names):,}", seen) for label, names in groups if names]
    if study.is_picture:
        return cards
    if study.turns:
        cards[:1] = [("Motor vehicles", f"{study.total(study.volume, study.motor_vehicles):,}", "through the junction")]
    elif study.site.lines or study.site.zones:
        cards.append((study.volume_name.capitalize(), f"{study.total(study.volume):,}", "of all classes"))
    elif proposed := summary["proposed_lines"]:
        at_junction = bool(summary["proposal"]["legs"])  # where each vehicle crosses two lines
        crossings = sum(
            sum(ways[way].values()) for ways in proposed.values() for way in ("in", "out")[: 2 - at_junction]
        )
        cards.append(("Entries" if at_junction else "Line crossings", f"{crossings:,}", "at proposed lines"))
    for peak in study.highest_peaks:
        start = words.when(study.info.clock, peak.from_s, "%a %H:%M" if study.info.length_s > DAY_S else "%H:%M")
        cards.append((f"{peak.period.capitalize()} peak", f"{peak.volume:,}", f"in the hour from {start}"))
    return [*cards, ("Coverage", words.share(summary["coverage"] or 0), "of the time observed")]


def _peak_time(study: Study, peak: Peak) -> str:
    clock = study.info.clock
    return f"{words.when(clock, peak.from_s, '%a %d %b, %H:%M')} to {words.when(clock, peak.to_s, '%H:%M')}"


def _with_code(text: str) -> Markup:
    """What stands in backticks, set as code."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return escape(text)
    return Markup().join(Markup("<code>{}</code>").format(part) if row % 2 else part for row, part in enumerate(parts))


def _interval_columns(study: Study) -> list[list[Column]]:
    """The tables by interval, each narrow enough for a page."""
    if study.turns:
        columns = [column for column in movement_columns(study) if not column.is_total or column.group == "Junction"]
        columns = [column._replace(group=column.group.partition(",")[0]) for column in columns]
        *turns, total = columns[: len(study.turns) + 1]
        narrow = [*(column._replace(label=column.label[-1]) for column in turns), total._replace(group="")]
        return [narrow, columns[len(narrow) :]]
    if not (flows := [*study.lines_as_read, *study.zones[::2]]):
        group = flow_name(study, study.volume[0])
        return [[Column(group, name, study.times(study.volume, [name])) for name in study.classes]]
    columns = [
        Column(flow.name, flow.direction if flow.kind == "line" else "entries", study.times([flow])) for flow in flows
    ]
    return [columns[first : first + MOST_COLUMNS] for first in range(0, len(columns), MOST_COLUMNS)]


def _interval_table(rows: Intervals, columns: list[Column]) -> dict[str, Any]:
    days = len({moment.date() for moment in rows.moments[:-1] if moment}) > 1
    zones = len({moment.replace(tzinfo=None) for moment in rows.moments if moment}) < len(
        rows.moments
    )  # an hour comes twice
    layout = "%d %b %Y" if rows.step_s >= DAY_S else f"{'%d %b ' * days}%H:%M{' %Z' * zones}"
    starts = [words.when(rows.clock, edge_s, layout) for edge_s in rows.edges_s[:-1].tolist()]
    counts = np.transpose([rows.count(column.times_s) for column in columns]).tolist()
    return {
        "groups": [(group, len(list(run))) for group, run in groupby(column.group for column in columns)],
        "columns": columns,
        "rows": list(zip(starts, rows.coverage.tolist(), rows.complete.tolist(), counts)),
    }
