"""Write every table and page of a run from its run.sqlite."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from counter.analysis.cautions import cautions
from counter.analysis.proposal import propose
from counter.analysis.sketches import sketches
from counter.analysis.study import Study
from counter.analysis.summary import summarise, summarise_proposal
from counter.core.files import WriteError, write_each
from counter.core.run_files import COUNTS, EVENTS, REPORT, SUMMARY, UTDF, WORKBOOK
from counter.report.events import all_events
from counter.report.page import page
from counter.report.proposed_site import PROPOSED_SITE, is_edited, write_proposed_site
from counter.report.tables import write_counts, write_events, write_utdf
from counter.report.workbook import write_workbook
from counter.store.checks import declared
from counter.store.reader import StoredRun


class OutputsError(WriteError):
    """Some of a run's files could not be written. The rest were."""

    summary: dict[str, Any]


def write_outputs(folder: Path) -> dict[str, Any]:
    """Returns the summary. The run may be live: all the files show it at one moment."""
    with StoredRun(folder) as run:
        study, tracks, snapshot = Study(run), sketches(run), run.snapshot()
        proposal, edited = propose(run, tracks), is_edited(folder / PROPOSED_SITE)
        summary = summarise(study) | summarise_proposal(proposal, edited) | declared(run)
        summary["warnings"] = cautions(study, tracks)
        writers: dict[str, Callable[[Path], object]] = {
            EVENTS: lambda path: write_events(path, study, all_events(run, study.movements)),
            SUMMARY: lambda path: path.write_text(json.dumps(summary, indent=2, ensure_ascii=False), "utf-8"),
            COUNTS: lambda path: write_counts(path, study),
            UTDF: lambda path: write_utdf(path, study),
            REPORT: lambda path: path.write_text(page(study, summary, tracks, snapshot, proposal), "utf-8"),
            WORKBOOK: lambda path: write_workbook(path, study, summary),
        }
        if proposal and proposal.counts and not edited:
            writers = {PROPOSED_SITE: lambda path: write_proposed_site(path, proposal), **writers}
        try:
            write_each({folder / name: write for name, write in writers.items() if name != UTDF or study.has_utdf})
        except WriteError as error:
            failure = OutputsError(f"{error}. The counts are saved, and `counter recount {folder}` tries again")
            failure.summary = summary
            raise failure from None
    return summary
