"""Tune a site: gather the evidence once, sweep it, and write the site file."""

import logging
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from counter.config import Site, load_site
from counter.config.scheme import Scheme
from counter.config.site_editor import write_site
from counter.core.boxes import extents
from counter.core.errors import InputError
from counter.detect.models import open_detector
from counter.evaluate.boxes.samples import Example, Samples
from counter.evaluate.manual.count_sheet import ManualCount, read_manual
from counter.runs.job import Job, open_footage
from counter.runs.opening import describe
from counter.runs.parallel.pieces import LEAD_S, OVERRUN_S
from counter.tune.anchors import Anchors, find_anchors
from counter.tune.replay import capture, looks_folder
from counter.tune.sweep import Sweep, grid, sweep_boxes, sweep_counts
from counter.video.sources import is_live

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuning:
    """A sweep, with all that its page shows."""

    sweep: Sweep
    site: Site  # under the chosen setting
    names: tuple[str, ...]
    model: str
    truth: str
    example: Example
    anchors: Anchors | None
    anchors_from: str


def tune_to_count(job: Job, manual_file: Path, period: list[str] | None = None) -> Tuning:
    site = job.site
    with closing(open_footage(job)) as source, looks_folder() as folder:
        if source.length_s is None:
            raise InputError(f"{source.name}: does not say how long it is; save it as MP4")
        with closing(open_detector(site, job.device)) as detector:
            clock = describe(job, source).clock
            replayed = site.model_copy(update={"lanes": {}, "flows": ()})  # a replay counts neither
            scheme = site.scheme(detector.names, detector.finer_types)
            manual = read_manual(manual_file, replayed, scheme.roles, clock, source.length_s, period)
            manual = _without_finer_classes(manual, scheme, detector.finer_types)
            for note in manual.notes:
                log.warning(note)
            log.info("Running %s over %s, once.", detector.model.description, source.name)
            passes = [
                capture(source, detector, site, to_s + OVERRUN_S, folder / str(from_s), from_s=max(0, from_s - LEAD_S))
                for from_s, to_s in manual.stretches(LEAD_S + OVERRUN_S)
            ]
        footage, examples, boxes = zip(*passes)
        looks = sum(part.look_count for part in footage)
        log.info("Counting its %d looks again under %d settings.", looks, len(grid(site)))
        sweep = sweep_counts(footage, site, manual)
    (example,), xyxy = examples[0].values(), np.concatenate(boxes)
    anchors = find_anchors(extents(xyxy) / max(source.size), max(source.size))
    found = "boxes that the detector found, which leave out what is too small for it"
    truth, model = f"the manual count in {manual_file.name}", detector.model.description
    return Tuning(sweep, grid(site)[sweep.chosen], detector.names, model, truth, example, anchors, found)


def _without_finer_classes(manual: ManualCount, scheme: Scheme, finer_types: dict[str, str]) -> ManualCount:
    """A replay takes no second look, so it has a van for a car."""
    for kind, basic in finer_types.items():
        label, into = scheme.class_of(kind), scheme.class_of(basic)
        if scheme.types_of(label) == (kind,):
            manual = manual.merged(label, into)
            if not manual.cells:
                raise InputError(f"tuning cannot tell {label!r} from {into!r}; count both")
    return manual


def tune_to_boxes(site: Site, samples: Samples, match_iou: float) -> Tuning:
    sweep = sweep_boxes(samples, site, match_iou)
    shares = np.concatenate([extents(sample.xyxy) / max(sample.size) for sample in samples.items])
    anchors = find_anchors(shares, max(max(sample.size) for sample in samples.items))
    truth = f"{samples.truth}, with match_iou {match_iou:g}"
    tuned = grid(site)[sweep.chosen]
    return Tuning(sweep, tuned, samples.names, samples.model, truth, samples.example, anchors, samples.truth)


def write_tuned_site(path: Path, site: Site, config: Path | None) -> None:
    """The user's file with what the flags and the sweep changed. Its paths still lead where they did."""
    typed = load_site(config)
    before, after = (settings.model_dump(exclude_none=True) for settings in (typed, site))
    changes: dict[str, Any] = {key: after.get(key) for key in before | after if after.get(key) != before.get(key)}
    if Path(site.model).expanduser().exists():
        changes["model"] = str(Path(site.model).expanduser().absolute())
    if config and typed.source and not is_live(typed.source) and typed.source[0] not in "$~":
        changes["source"] = str(config.absolute().parent / typed.source)
    write_site(path, changes, config)
