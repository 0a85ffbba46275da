"""index.html and survey.xlsx: every site of a survey in one place."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from counter.analysis import words
from counter.analysis.intervals import Peak
from counter.analysis.study import Study
from counter.core.clock import Clock
from counter.core.files import write_each
from counter.core.run_files import REPORT, SUMMARY
from counter.report.page import templates
from counter.report.sheets import class_columns, movement_columns
from counter.report.workbook import Sheet, count_sheet, new_workbook, time_cell
from counter.store.reader import StoredRun
from counter.survey.batch import SiteWork

INDEX, WORKBOOK = "index.html", "survey.xlsx"
NO_CLOCK = Clock(None)
HEADINGS = (
    *("Site", "Sheet", "Start", "Hours", "Coverage", "Counted as", "Vehicles", "Pedestrians"),
    *("Peak hour from", "Peak hour volume", "Peak hour factor", "Cautions"),
)


@dataclass(frozen=True)
class Row:
    """One site's line in the survey's index."""

    name: str
    error: str | None = None
    report: str = ""
    clock: Clock = NO_CLOCK
    length_s: float = 0.0
    coverage: float = 0.0
    counted_as: str = ""
    vehicles: int = 0
    pedestrians: int = 0
    peak: Peak | None = None
    cautions: tuple[str, ...] = ()


def write_overview(title: str, sites: list[SiteWork], output: Path) -> list[Row]:
    rows = [_row(work) if work.done else Row(work.name, work.error or "not counted yet") for work in sites]
    page = templates().from_string(Path(__file__).with_name("index.html.jinja").read_text(encoding="utf-8"))
    html = page.render(title=title, rows=rows, workbook=WORKBOOK, words=words)
    write_each(
        {
            output / WORKBOOK: lambda path: _write_workbook(path, title, sites, rows),
            output / INDEX: lambda path: path.write_text(html, encoding="utf-8"),
        }
    )
    return rows


def _write_workbook(path: Path, title: str, sites: list[SiteWork], rows: list[Row]) -> None:
    with new_workbook(path) as book:
        sheet = Sheet(book, "Sites", (30, 8, 18, 8, 10, 16, 10, 12, 18, 11, 11, 90), "B3")
        sheet.row((title, "title"))
        sheet.row(*((heading, "heading") for heading in HEADINGS), height=32)
        for number, (work, row) in enumerate(zip(sites, rows), 1):
            if row.error:
                sheet.row(work.name, *[None] * (len(HEADINGS) - 2), f"Not counted: {row.error}")
                continue
            study = _study(work)
            columns = movement_columns(study) if study.turns else class_columns(study, study.flows)
            count_sheet(book, f"Site {number}", study, columns)
            sheet.row(work.name, f"Site {number}", *_cells(row))


def _study(work: SiteWork) -> Study:
    """Made each time that it is needed, so that one site is in memory at a time."""
    with StoredRun(work.folder) as run:
        return Study(run)


def _row(work: SiteWork) -> Row:
    study = _study(work)
    summary = json.loads((work.folder / SUMMARY).read_text(encoding="utf-8"))
    return Row(
        work.name,
        report=f"{quote(work.folder.name)}/{REPORT}",
        clock=study.info.clock,
        length_s=study.info.length_s,
        coverage=summary["coverage"] or 0,
        counted_as=study.volume_name,
        vehicles=study.total(study.volume, study.vehicles),
        pedestrians=study.total(study.volume, study.people),
        peak=max(study.highest_peaks, key=lambda peak: peak.volume, default=None),
        cautions=tuple(summary["warnings"]),
    )


def _cells(row: Row) -> list[Any]:
    peak = row.peak and (time_cell(row.clock, row.peak.from_s), row.peak.volume, (row.peak.factor, "decimal"))
    when = time_cell(row.clock, 0) if row.clock.start else None, (row.length_s / 3600, "decimal")
    counts = (row.coverage, "share"), row.counted_as, row.vehicles, row.pedestrians
    return [*when, *counts, *(peak or [None] * 3), " ".join(row.cautions) or None]
