"""What a run says when it is done: counts on stdout, cautions on stderr."""

import logging
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from counter.analysis.words import BOUND, duration
from counter.core.clock import elapsed_text
from counter.core.commands import command_line
from counter.core.run_files import PICTURE, TABLES
from counter.counting.junction import TURNS
from counter.report.outputs import OutputsError, write_outputs
from counter.report.proposed_site import PROPOSED_SITE
from counter.video.recorder import videos

MOST_PEAKS = 6

log = logging.getLogger(__name__)


def write_and_print_results(folder: Path) -> None:
    """The counts are shown even where one of the files cannot be written."""
    try:
        summary = write_outputs(folder)
    except OutputsError as error:
        print_results(folder, error.summary)
        raise
    print_results(folder, summary)


def print_results(folder: Path, summary: dict[str, Any]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    for table in (_counts(summary), _proposed(summary), _movements(summary), _zones(summary)):
        if table.row_count:
            console.print(table)
    for line in (*_remarks(summary), *summary["statements"]):
        console.print(line, soft_wrap=True)
    for warning in summary["warnings"]:
        log.warning("Caution: %s", warning)
    files = [video.name for _, video in videos(folder)[:1]] + [
        name for name in (PICTURE, *TABLES, PROPOSED_SITE) if (folder / name).exists()
    ]
    console.print(f"Files are in {folder}: {', '.join(files)}", soft_wrap=True)
    if summary["proposal"]:
        for line in _next_steps(folder, summary):
            console.print(line, soft_wrap=True)


def _next_steps(folder: Path, summary: dict[str, Any]) -> list[str]:
    draw = command_line("serve", folder)
    if not summary["proposed_lines"]:
        return [f"Next, draw a line on the Draw page: {draw}"]
    gain = "turning movements" if summary["proposal"]["legs"] else "counts by interval"
    return [
        f"Check the lines on the picture in report.html. To move them, use the Draw page: {draw}",
        f"Next, for {gain}: {command_line('recount', folder, '--config', folder / PROPOSED_SITE)}",
    ]


def _table(corner: str, *headings: str) -> Table:
    columns = (Column(heading, justify="right", overflow="fold") for heading in headings)
    return Table(Column(corner, overflow="fold"), *columns, box=box.SIMPLE_HEAD, collapse_padding=True)


def _counts(summary: dict[str, Any]) -> Table:
    rows = [("distinct", summary["totals"])]
    if summary["length_s"]:
        for line, ways in summary["lines"].items():
            stored = ("out", "in") if line in summary["reversed_lines"] else ("in", "out")
            rows += [(f"{line} {word}", ways[way]) for word, way in zip(("in", "out"), stored)]
    rows += [
        (f"{name} {'entries' if summary['length_s'] else 'inside'}", zone["entries"])
        for name, zone in summary["zones"].items()
    ]
    return _by_class("", rows, summary)


def _proposed(summary: dict[str, Any]) -> Table:
    rows = [
        (f"{line}, {summary['proposal']['directions'][line][way]}", counts)
        for line, ways in summary["proposed_lines"].items()
        for way, counts in ways.items()
    ]
    return _by_class("proposed line", rows, summary)


def _by_class(corner: str, rows: list[tuple[str, dict[str, int]]], summary: dict[str, Any]) -> Table:
    classes = [name for name, count in summary["totals"].items() if count or name in ("car", "pedestrian")]
    table = _table(corner, *classes, "total")
    for label, counts in rows:
        table.add_row(label, *(str(counts.get(name, 0)) for name in classes), str(sum(counts.values())))
    return table


def _movements(summary: dict[str, Any]) -> Table:
    turns = (*TURNS[1:], TURNS[0])
    table = _table("vehicles", *turns)
    for heading, bound in BOUND.items():
        cells = [summary["movements"].get(f"{heading}B{turn[0].upper()}") for turn in turns]
        if summary["length_s"] and any(cells):
            table.add_row(bound.lower(), *(str(sum(counts.values())) if counts else "-" for counts in cells))
    return table


def _zones(summary: dict[str, Any]) -> Table:
    table = _table("zone", "mean inside", "most inside", "at the end", "median stay", "longest stay")
    for name, zone in summary["zones"].items() if summary["length_s"] else ():
        inside = (str(zone["occupancy"][key]) for key in ("mean", "peak", "at_end"))
        stays = (duration(zone["dwell_s"][key]) if zone["dwell_s"]["visits"] else "-" for key in ("median", "longest"))
        table.add_row(name, *inside, *stays)
    return table


def _remarks(summary: dict[str, Any]) -> list[str]:
    remarks = []
    if proposal := summary["proposal"]:
        remarks.append(proposal["note"])
        if proposal["file_edited"]:
            remarks.append(f"{PROPOSED_SITE} has been edited, so it is left as it is, and may hold other lines.")
    if crossings := summary["pedestrian_crossings"]:
        remarks.append(f"Pedestrians crossing: {', '.join(f'{leg} {count}' for leg, count in crossings.items())}")
    for peak in summary["peak_hours"][-MOST_PEAKS:]:
        start = peak["start"][:16].replace("T", " ") if peak["start"] else elapsed_text(peak["from_s"])
        remarks.append(
            f"Peak hour, {peak['period']}: from {start}, {peak['volume']} {peak['of']}, factor {peak['factor']:.2f}"
        )
    if summary["no_peak_hour"] and summary["length_s"] >= 900:  # nobody looks for one in a short clip
        remarks.append(f"No peak hour. {summary['no_peak_hour']}")
    return remarks
