"""Write every table and page of a run from its run.sqlite."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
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
    with StoredRun(folder) as run:
        study, tracks, still = Study(run), sketches(run), run.still()
        summary = summarise(study) | declared(run) | {"warnings": cautions(study, tracks)}
        with replacing(folder / "events.csv") as path:
            write_events(path, study, all_events(run, study.movements))
    with replacing(folder / "summary.json") as path:
        path.write_text(json.dumps(summary, indent=2, ensure_ascii=False), encoding="utf-8")
    with replacing(folder / "counts.csv") as path:
        write_counts(path, study)
    if has_utdf(study):
        with replacing(folder / UTDF) as path:
            write_utdf(path, study)
    with replacing(folder / "report.html") as path:
        path.write_text(page(study, summary, tracks, still), encoding="utf-8")
    with replacing(folder / "counts.xlsx") as path:
        write_workbook(path, study, summary)
    return summary


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write, which then takes the place of `target` in one step. Two processes may do so at once."""
    draft = target.with_name(f".{target.name}.{uuid4().hex[:8]}")
    try:
        yield draft
        draft.replace(target)
    except OSError as error:
        raise OSError(
            f"cannot write {target}: {error.strerror}. `counter recount {target.parent}` tries again"
        ) from None
    finally:
        draft.unlink(missing_ok=True)
