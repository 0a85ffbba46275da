"""Write every table and page of a run from its run.sqlite."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from counter.report.cautions import cautions
from counter.report.events import all_events
from counter.report.page import page
from counter.report.sketches import sketches
from counter.report.study import Study
from counter.report.summary import summarise
from counter.report.tables import UTDF, has_utdf, write_counts, write_events, write_utdf
from counter.report.workbook import write_workbook
from counter.store.checks import declared
from counter.store.reader import StoredRun


def write_outputs(folder: Path) -> dict[str, Any]:
    """Returns the summary. The run may be live: all the files show it at one moment."""
    replace = partial(replacing, remedy=f". `counter recount {folder}` tries again")
    with StoredRun(folder) as run:
        study, tracks, still = Study(run), sketches(run), run.still()
        summary = summarise(study) | declared(run) | {"warnings": cautions(study, tracks)}
        with replace(folder / "events.csv") as path:
            write_events(path, study, all_events(run, study.movements))
    with replace(folder / "summary.json") as path:
        path.write_text(json.dumps(summary, indent=2, ensure_ascii=False), encoding="utf-8")
    with replace(folder / "counts.csv") as path:
        write_counts(path, study)
    if has_utdf(study):
        with replace(folder / UTDF) as path:
            write_utdf(path, study)
    with replace(folder / "report.html") as path:
        path.write_text(page(study, summary, tracks, still), encoding="utf-8")
    with replace(folder / "counts.xlsx") as path:
        write_workbook(path, study, summary)
    return summary


@contextmanager
def replacing(target: Path, remedy: str = "") -> Iterator[Path]:
    """A path to write, which then takes the place of `target` in one step. Two processes may do so at once."""
    draft = target.with_name(f".{target.name}.{uuid4().hex[:8]}")
    try:
        yield draft
        draft.replace(target)
    except OSError as error:
        raise OSError(f"cannot write {target}: {error.strerror}{remedy}") from None
    finally:
        draft.unlink(missing_ok=True)
