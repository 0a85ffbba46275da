"""Write what `evaluate` and `tune` found: a page that needs no other file, and the same figures as JSON."""

import base64
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jinja2 import PackageLoader

from counter.config import SCENARIOS, Site
from counter.core.clock import Clock
from counter.core.errors import InputError
from counter.evaluate.comparison import TOLERANCE, Compared, count_error
from counter.evaluate.scores import ClassScore, overall
from counter.evaluate.tables import box_rows, count_rows, count_verdict
from counter.report.page import templates
from counter.store.folder import claimed
from counter.tune.anchors import GENERIC, INPUT
from counter.tune.figure import nms_figure
from counter.tune.sweep import Setting, Sweep, sweep_rows
from counter.tune.tuning import Tuning

SITE_FILE, FIGURE = "site.yaml", "nms.jpg"
FILES = {
    "evaluation": ("evaluation.html", "evaluation.json"),
    "tuning": (SITE_FILE, "tuning.html", "tuning.json", FIGURE),
}


@contextmanager
def result_folder(output: Path | None, kind: str, subject: str) -> Iterator[Path]:
    """Nothing is overwritten: a site.yaml that is there already may be the user's only copy."""
    with claimed(output, f"{kind}-{Path(subject).absolute().name}") as folder:
        for name in FILES[kind]:
            if (folder / name).exists():
                raise InputError(f"{folder}: already holds {name}; give another --output")
        yield folder


def write_box_evaluation(folder: Path, scores: Sequence[ClassScore], site: Site, match_iou: float, about: str) -> Path:
    classes = {
        score.name: {
            **vars(score.hits),
            **{key: getattr(score.hits, key) for key in ("precision", "recall", "f1")},
            "map50": score.map50,
            "map50_95": score.map50_95,
            "precision_at_recall": score.curve,
        }
        for score in [*scores, overall(scores)]
    }
    figures = {"about": about, **site.thresholds_for().model_dump(), "match_iou": match_iou, "classes": classes}
    return write_page(folder, "evaluation", "boxes", figures, about=about, rows=box_rows(scores), scores=scores)


def write_count_evaluation(folder: Path, compared: Sequence[Compared], clock: Clock, notes: list[str]) -> Path:
    cells = [
        {
            **{"class" if key == "label" else key: value for key, value in row.cell._asdict().items()},
            **{key: getattr(row, key) for key in ("counted", "difference", "geh", "passes")},
        }
        for row in compared
    ]
    error = count_error(compared)
    figures = {"notes": notes, "count_error": error, "passes": error <= TOLERANCE, "cells": cells}
    rows, verdict = count_rows(compared, clock), count_verdict(compared)
    return write_page(folder, "evaluation", "counts", figures, notes=notes, rows=rows, verdict=verdict)


def write_tuning(folder: Path, tuning: Tuning) -> Path:
    sweep, anchors = tuning.sweep, tuning.anchors
    (folder / FIGURE).write_bytes(jpeg := nms_figure(tuning.example, tuning.site, tuning.names))
    figures = {
        "model": tuning.model,
        "against": tuning.truth,
        "measure": sweep.measure,
        "halves": sweep.halves,
        **{key: getattr(sweep, key)._asdict() for key in ("current", "best", "chosen")},
        "grid": [setting._asdict() | score._asdict() for setting, score in sweep.scores.items()],
        "anchors": anchors
        and {
            "sizes": anchors.sizes.round(1).tolist(),
            "mean_best_iou": anchors.fit,
            "generic_mean_best_iou": anchors.generic_fit,
            "input_size": anchors.input_size,
        },
    }
    return write_page(
        folder,
        "tuning",
        "tuning",
        figures,
        tuning=tuning,
        rows=sweep_rows(sweep),
        maps=[_heat_map(sweep, half) for half in (0, 1) if sweep.scores[sweep.current][half] is not None],
        picture=base64.b64encode(jpeg).decode(),
        generic=GENERIC,
        input=INPUT,
    )


def _heat_map(sweep: Sweep, half: int) -> dict[float, dict[float, dict[str, Any]]]:
    """By conf, then iou. Shade goes by rank, as one hopeless setting would wash out the rest."""
    merits = {at: sweep.merit(score[half] or 0) for at, score in sweep.scores.items()}
    ranks = sorted(set(merits.values()))
    rows: dict[float, dict[float, dict[str, Any]]] = {}
    for at, score in sweep.scores.items():
        rows.setdefault(at.conf, {})[at.iou] = {
            "text": sweep.shown(score[half]),
            "shade": (ranks.index(merits[at]) + 1) / len(ranks),
            "scenarios": [name for name, row in SCENARIOS.items() if at == Setting(row.conf, row.iou)],
            "marks": [mark for mark in ("current", "best") if at == getattr(sweep, mark)],
        }
    return rows


def write_page(folder: Path, name: str, template: str, figures: dict[str, Any], **values: Any) -> Path:
    (folder / f"{name}.json").write_text(json.dumps(figures, indent=2, ensure_ascii=False), encoding="utf-8")
    pages = templates().overlay(loader=PackageLoader("counter.tune"))
    page = folder / f"{name}.html"
    page.write_text(pages.get_template(f"{template}.html").render(values), encoding="utf-8")
    return page
