"""counts.xlsx: a summary, then count sheets with an interval to a row."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font, NamedStyle, PatternFill
from openpyxl.utils import get_column_letter

from counter.analysis.intervals import QUARTER_S
from counter.analysis.study import FIRST_SEEN, Study
from counter.analysis.words import CLASSES_NOTE, LEGS_NOTE, peak_title, thresholds
from counter.core.clock import Clock
from counter.counting.directions import direction_word
from counter.report.sheets import Column, class_columns, movement_columns

MOST_INTERVALS = 40_000  # over a year of quarter hours
STYLES: dict[str, dict[str, Any]] = {
    "title": {"font": Font("Calibri", 14, bold=True)},
    "heading": {
        "font": Font("Calibri", 11, bold=True, color="FFFFFF"),
        "fill": PatternFill("solid", fgColor="1F3A52"),
        "alignment": Alignment("center", "center", wrap_text=True),
    },
    "text": {"alignment": Alignment("left", "top", wrap_text=True)},
    "label": {"font": Font("Calibri", 11, bold=True), "alignment": Alignment(vertical="top")},
    "sum": {"font": Font("Calibri", 11, bold=True), "fill": PatternFill("solid", fgColor="EAF0F5")},
    "minute": {"number_format": "yyyy-mm-dd hh:mm"},
    "second": {"number_format": "yyyy-mm-dd hh:mm:ss"},
    "elapsed": {"number_format": "[h]:mm:ss"},
    "decimal": {"number_format": "0.00"},
    "share": {"number_format": "0.0%"},
    "partial": {"number_format": "0.0%", "fill": PatternFill("solid", fgColor="FCE8B8")},
}


class Sheet:
    """Rows are written as they come, so a long count takes no more memory than a short one."""

    def __init__(self, book: Workbook, title: str, widths: Iterable[float], frozen_at: str | None = None) -> None:
        self._sheet, self._rows = book.create_sheet(title), 0
        self._sheet.freeze_panes = frozen_at
        self._sheet.page_setup.orientation, self._sheet.page_setup.fitToHeight = "landscape", 0
        self._sheet.sheet_properties.pageSetUpPr.fitToPage = True
        for number, width in enumerate(widths, 1):
            self._sheet.column_dimensions[get_column_letter(number)].width = width

    def row(self, *cells: Any, height: float | None = None) -> None:
        """A cell is a value, or a value and one of STYLES."""
        self._rows += 1
        if height:
            self._sheet.row_dimensions[self._rows].height = height
        self._sheet.append([self._cell(cell) for cell in cells])

    def merge(self, first: int, last: int) -> None:
        """These columns of the row just written, counted from 1."""
        if last > first:
            self._sheet.merged_cells.add(
                f"{get_column_letter(first)}{self._rows}:{get_column_letter(last)}{self._rows}"
            )

    def _cell(self, given: Any) -> Any:
        value, style = given if isinstance(given, tuple) else (given, "text" if isinstance(given, str) else None)
        if style is None:
            return value
        cell = WriteOnlyCell(self._sheet, ILLEGAL_CHARACTERS_RE.sub("", value) if isinstance(value, str) else value)
        cell.style = style
        if isinstance(value, str):
            cell.data_type = "s"  # never a formula or an error code
        return cell


@contextmanager
def new_workbook(path: Path) -> Iterator[Workbook]:
    """A workbook to fill, which is then saved at `path`."""
    book = Workbook(write_only=True)
    book.properties.creator = "counter"
    for name, style in STYLES.items():
        book.add_named_style(NamedStyle(name, **{"font": Font("Calibri", 11), **style}))
    packed = io.BytesIO()  # on a full disk, openpyxl would leave its archive to fail again when it is collected
    try:
        yield book
        book.save(packed)
    except BaseException:
        for sheet in book.worksheets:
            _abandon(sheet)
        raise
    path.write_bytes(packed.getbuffer())


def _abandon(sheet: Any) -> None:
    """A sheet goes to a temporary file through two generators. Left open, each prints a traceback when collected."""
    for generator in filter(None, (sheet._rows, sheet._writer)):
        with suppress(Exception):
            generator.close()


def write_workbook(path: Path, study: Study, summary: dict[str, Any]) -> None:
    with new_workbook(path) as book:
        _fill(book, study, summary)


def _fill(book: Workbook, study: Study, summary: dict[str, Any]) -> None:
    _summary_sheet(Sheet(book, "Summary", (26, 20, 20, 12, 18, 34)), study, summary)
    if study.turns:
        count_sheet(book, "Movements", study, movement_columns(study))
        count_sheet(book, "Movements by class", study, class_columns(study, [*study.turns.values(), *study.unassigned]))
    for title, flows in (("Lines", study.lines_as_read), ("Zones", study.zones), ("Road users", [FIRST_SEEN])):
        if flows and flows[0] in study.flows:
            count_sheet(book, title, study, class_columns(study, flows))
    if study.zones and not study.is_picture:
        _occupancy_sheet(book, study)
    if fixes := summary["corrections"]:
        sheet = Sheet(book, "Corrections", [20] * 9, "A2")
        keys = ("action", "track", "class_name", "kind", "name", "direction", "made")
        sheet.row(*_headings("Time", "Action", "Track", "Class", "Kind", "Name", "Direction", "Made"))
        for fix in fixes:
            read = fix | {"direction": direction_word(study.site, fix["name"], fix["direction"])}
            sheet.row(time_cell(study.info.clock, fix["time_s"], "second"), *(read[key] for key in keys))


def count_sheet(book: Workbook, title: str, study: Study, columns: list[Column]) -> None:
    """Totals and peak hours stand above the intervals, where a long count does not bury them."""
    sheet, skipped = _interval_sheet(book, title, study, [column[:2] for column in columns])
    sheet.row(("Whole count", "sum"), *[(None, "sum")] * skipped, *((len(column.times_s), "sum") for column in columns))
    for peak in study.highest_peaks:
        edges_s = peak.from_s + QUARTER_S * np.arange(5)
        quarters = [np.diff(np.searchsorted(column.times_s, edges_s)).tolist() for column in columns]
        lead = (peak_title(peak), "sum"), time_cell(study.info.clock, peak.from_s), *[None] * (skipped - 1)
        sheet.row(*lead, *((sum(counts), "sum") for counts in quarters))
        factors = ((sum(counts) / (4 * max(counts)) if any(counts) else None, "decimal") for counts in quarters)
        sheet.row(("Peak hour factor", "label"), *[None] * skipped, *factors)
    counts = np.transpose([study.intervals.count(column.times_s) for column in columns])
    styles = ["label" if column.is_total else None for column in columns]
    for index, lead_cells in _interval_cells(study):
        observed = study.intervals.coverage[index] or study.is_picture  # an outage is left blank: it is not a zero
        sheet.row(*lead_cells, *(zip(counts[index].tolist(), styles) if observed else ()))


def time_cell(clock: Clock, time_s: float, style: str = "minute") -> tuple[datetime | timedelta, str]:
    """On the site's own clock, as a spreadsheet knows no time zones."""
    moment = clock.at(time_s)
    return (moment.replace(tzinfo=None), style) if moment else (timedelta(seconds=time_s), "elapsed")


def _summary_sheet(sheet: Sheet, study: Study, summary: dict[str, Any]) -> None:
    info, site, clock = study.info, study.site, study.info.clock

    def remark(label: str, text: str) -> None:
        sheet.row((label, "label"), text, height=15 * (len(text) // 105 + 1))
        sheet.merge(2, 6)

    sheet.row((site.title or "Traffic count", "title"))
    remark("Source", info.source)
    if not study.is_picture:
        sheet.row(("Start", "label"), time_cell(clock, 0, "second"))
        sheet.row(("End", "label"), time_cell(clock, info.length_s, "second"))
        sheet.row(("Coverage", "label"), (summary["coverage"], "share"))
        zone = f", in {site.timezone}" if site.timezone else ""
        remark("Times", f"By {info.start_from}{zone}" if info.start else "Elapsed, as the start time is unknown")
    remark("Model", info.model)
    remark("Thresholds", f"{site.scenario}: {thresholds(site)}")
    for change in info.changes:
        sheet.row(
            ("Changed", "label"), time_cell(clock, change.time_s, "second"), f"conf {change.conf:g}, iou {change.iou:g}"
        )
    sheet.row()
    sheet.row(*_headings("Class", "Distinct road users"))
    for name, count in study.totals.items():
        sheet.row(name, count)
    sheet.row()
    if study.peaks:
        sheet.row(*_headings("Peak hours", "Start", "End", "Volume", "Peak hour factor", "Of"))
    elif not study.is_picture:
        remark("No peak hour", study.no_peak)
    for peak in study.peaks:
        times = time_cell(clock, peak.from_s), time_cell(clock, peak.to_s)
        sheet.row(peak_title(peak), *times, peak.volume, (peak.factor, "decimal"), study.peak_name)
    sheet.row()
    for label, texts in (("Checked by eye", summary["statements"]), ("Caution", summary["warnings"])):
        for text in texts:
            remark(label, text)
    if len(study.intervals) > MOST_INTERVALS:
        remark("Limit", f"The sheets list the last {MOST_INTERVALS:,} intervals. counts.csv has them all.")
    if study.turns:
        remark("Directions", LEGS_NOTE)
    if "truck" in study.classes:
        remark("Classes", CLASSES_NOTE)


def _occupancy_sheet(book: Workbook, study: Study) -> None:
    sheet, _ = _interval_sheet(
        book, "Occupancy", study, [(name, of) for name in study.visits for of in ("Mean", "Peak")]
    )
    levels = np.hstack(
        [np.transpose(visits.occupancy(study.timeline, study.intervals)) for visits in study.visits.values()]
    )
    styles = ["decimal", None] * len(study.visits)
    for index, lead in _interval_cells(study):
        sheet.row(*lead, *(() if np.isnan(levels[index, 0]) else zip(levels[index].tolist(), styles)))


def _interval_sheet(book: Workbook, title: str, study: Study, headings: list[tuple[str, str]]) -> tuple[Sheet, int]:
    """A sheet with its two rows of headings, and how many columns lie between its first and its counts."""
    lead = ["Start", "End", *["UTC offset"] * _has_offsets(study), "Coverage"]
    widths = [18, 17, *[10] * (len(lead) - 2), *(min(max(len(label) + 2, 7), 24) for _, label in headings)]
    sheet = Sheet(book, title, widths, f"{get_column_letter(len(lead) + 1)}3")
    groups = [("Interval", len(lead)), *((group, len(list(run))) for group, run in groupby(row[0] for row in headings))]
    sheet.row(*_headings(*(text for group, span in groups for text in (group, *[None] * (span - 1)))), height=32)
    first = 1
    for _, span in groups:
        sheet.merge(first, first + span - 1)
        first += span
    sheet.row(*_headings(*lead, *(label for _, label in headings)))
    return sheet, len(lead) - 1


def _interval_cells(study: Study) -> Iterator[tuple[int, list[Any]]]:
    intervals = study.intervals
    for index in range(len(intervals))[-MOST_INTERVALS:]:
        times = [time_cell(intervals.clock, edge_s) for edge_s in intervals.edges_s[index : index + 2].tolist()]
        offset = [f"{intervals.moments[index]:%z}"] if _has_offsets(study) else []
        coverage = (
            None
            if study.is_picture
            else (intervals.coverage[index], "share" if intervals.complete[index] else "partial")
        )
        yield index, [*times, *offset, coverage]


def _has_offsets(study: Study) -> bool:
    return bool((start := study.intervals.moments[0]) and start.tzinfo)


def _headings(*texts: str | None) -> list[tuple[str | None, str]]:
    return [(text, "heading") for text in texts]
