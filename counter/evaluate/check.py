"""Check a stored run against a manual count."""

from collections.abc import Sequence
from pathlib import Path

from counter.core.clock import Clock, elapsed_text
from counter.core.errors import InputError
from counter.evaluate.comparison import Compared, as_counted, compare
from counter.evaluate.manual import read_manual
from counter.evaluate.times import SHORTEST_INTERVAL_S
from counter.report.events import all_events
from counter.store.checks import declared
from counter.store.reader import StoredRun


def check_run(folder: Path, manual_file: Path, period: Sequence[str] | None) -> tuple[list[Compared], Clock, list[str]]:
    """Each cell, the run's clock, and what a reader must know to judge them."""
    with StoredRun(folder) as run:
        info = run.info
        if not info.length_s:
            raise InputError(f"{folder}: holds no footage, so it has no crossings to check")
        manual = read_manual(manual_file, info.site, info.classes, info.clock, info.length_s, period)
        cells = manual.cells
        from_s, to_s = min(cell.from_s for cell in cells), max(cell.to_s for cell in cells)
        events = (
            as_counted(run.info.site, event, event.class_name) for event in all_events(run, from_s=from_s, to_s=to_s)
        )
        compared = compare(cells, events, info.classes)
        unseen_s = sum(max(0, min(end_s, to_s) - max(start_s, from_s)) for start_s, end_s in run.gaps())
        corrections = len(declared(run)["corrections"])
    notes = [f"{info.source}, from {elapsed_text(from_s)} to {elapsed_text(to_s)}, against {manual_file.name}."]
    notes += manual.notes
    if info.status != "finished" and not info.live:
        notes.append("The run has not reached the end of its footage.")
    if unseen_s >= 1:
        notes.append(f"The run has no picture for {elapsed_text(unseen_s)} of this time, and counted nothing then.")
    if corrections:
        notes.append(f"The run's counts include corrections made by eye: {corrections}.")
    if min(cell.to_s - cell.from_s for cell in cells) < 0.9 * SHORTEST_INTERVAL_S:
        notes.append("GEH is scaled up to an hour from under 15 minutes, which magnifies every miscount.")
    return compared, info.clock, notes
