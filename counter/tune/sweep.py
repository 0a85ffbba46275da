"""Try conf x iou on half of the evidence, and let the other half say whether the best is really better."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from counter.config import SCENARIOS, Site
from counter.evaluate.comparison import compare, count_error
from counter.evaluate.manual import Cell, ManualCount
from counter.evaluate.samples import Samples
from counter.evaluate.scores import NO_HITS, hits_by_sample
from counter.tune.replay import Capture

EXTRA_CONFS, EXTRA_IOUS = (0.15, 0.6), (0.65, 0.75)  # beside the scenarios' own
BLOCKS = 4  # neighbouring frames are nearly the same evidence, so the halves are alternate long blocks
LEAST_F1_GAIN = 0.01


class Setting(NamedTuple):
    conf: float
    iou: float

    def __str__(self) -> str:
        return f"conf {self.conf:g}, iou {self.iou:g}"


class Score(NamedTuple):
    tuning: float
    held_out: float | None


@dataclass(frozen=True)
class Sweep:
    measure: str  # `F1` or `count error`
    scores: dict[Setting, Score]
    current: Setting
    halves: str  # how the evidence was split, in words

    def merit(self, score: float) -> float:
        return score if self.measure == "F1" else -score

    def shown(self, score: float | None) -> str:
        return "none" if score is None else f"{score:.3f}" if self.measure == "F1" else f"{score:.1%}"

    @property
    def best(self) -> Setting:
        """On the tuning half alone. Of equals, the one nearest to the current setting."""
        return max(self.scores, key=lambda at: (self.merit(self.scores[at].tuning), -math.dist(at, self.current)))

    @property
    def chosen(self) -> Setting:
        least = LEAST_F1_GAIN if self.measure == "F1" else 1e-9
        for new, old in zip(self.scores[self.best], self.scores[self.current]):
            if new is None or old is None or self.merit(new) - self.merit(old) < least:
                return self.current
        return self.best

    @property
    def verdict(self) -> str:
        if self.chosen != self.current:
            return f"Use {self.chosen}: it beats the current {self.current}, also on the data held out."
        if self.best == self.current:
            return f"Keep {self.current}: no setting does better."
        if self.scores[self.best].held_out is None:
            return f"Keep {self.current}: {self.best} does better, but there is nothing to check that on."
        return f"Keep {self.current}: the gain of {self.best} is too small, or does not hold on the data held out."


def setting_of(site: Site) -> Setting:
    return Setting(**site.thresholds_for().model_dump())


def grid(site: Site) -> dict[Setting, Site]:
    """The site under each setting. A class with thresholds of its own keeps them."""
    known = [site.thresholds_for(), *SCENARIOS.values()]
    confs = sorted({*(row.conf for row in known), *EXTRA_CONFS})
    ious = sorted({*(row.iou for row in known), *EXTRA_IOUS})
    # Its own `conf` is left as it is, set or not, as setting it would turn `moving_conf` off.
    return {
        at: site.model_copy(update={"iou": at.iou} if at.conf == known[0].conf else at._asdict())
        for at in map(Setting._make, product(confs, ious))
    }


def sweep_boxes(samples: Samples, site: Site, match_iou: float) -> Sweep:
    count = len(samples.items)
    held = np.arange(count) * min(BLOCKS, count) // count % 2 == 1
    scores = {}
    for setting, variant in grid(site).items():
        hits = list(hits_by_sample(samples, variant, match_iou))
        tuning, held_out = (sum((h for h, out in zip(hits, held) if out == half), NO_HITS) for half in (False, True))
        scores[setting] = Score(tuning.f1, held_out.f1 if held_out.labels else None)
    halves = f"Tuned on {(~held).sum()} pictures; the other {held.sum()} were held out."
    return Sweep("F1", scores, setting_of(site), halves)


def sweep_counts(footage: Capture, site: Site, manual: ManualCount) -> Sweep:
    tuning, held_out, halves = split(manual)
    sites, scores = grid(site), {}
    for setting, events in zip(sites, footage.replay_all(list(sites.values()))):
        errors = [count_error(compare(cells, events, footage.names)) for cells in (tuning, held_out)]
        scores[setting] = Score(errors[0], errors[1] if held_out else None)
    return Sweep("count error", scores, setting_of(site), halves)


def split(manual: ManualCount) -> tuple[list[Cell], list[Cell], str]:
    """Two halves that share no road user, as far as the count's detail allows."""
    times_s = np.unique([crossing.from_s for crossing in manual.crossings]).tolist()
    if len(times_s) > 1:
        blocks, way = manual.cut(_edges(times_s, *manual.cells[0][:2])), "stretch of time"
    else:
        blocks, way = [manual.cells], ""
        for field, words in (("from_s", "interval"), ("direction", "direction"), ("name", "line"), ("label", "class")):
            groups: dict[object, list[Cell]] = {}
            for cell in sorted(manual.cells):
                groups.setdefault(getattr(cell, field), []).append(cell)
            if len(busy := [cells for cells in groups.values() if any(cell.manual for cell in cells)]) > 1:
                empty = [cell for cells in groups.values() if not any(cell.manual for cell in cells) for cell in cells]
                blocks, way = [busy[0] + empty, *busy[1:]], words
                break
    tuning, held_out = ([cell for block in blocks[half::2] for cell in block] for half in (0, 1))
    if not held_out:
        return tuning, [], "One total cannot be split. Count by direction, by interval or crossing by crossing."
    totals = [sum(cell.manual for cell in cells) for cells in (tuning, held_out)]
    return tuning, held_out, f"Split by {way}: tuned on {totals[0]} crossings; the other {totals[1]} were held out."


def _edges(times_s: Sequence[float], from_s: float, to_s: float) -> list[float]:
    """Blocks of about equal traffic, parted in lulls, so that a late pencil puts no crossing in the wrong one."""
    lulls, edges_s = np.diff(times_s), {from_s, to_s}
    reach = len(lulls) // (4 * BLOCKS)
    for block in range(1, BLOCKS):
        first = max(0, block * len(lulls) // BLOCKS - reach)
        widest = first + int(lulls[first : first + 2 * reach + 1].argmax())
        edges_s.add(times_s[widest] + float(lulls[widest]) / 2)
    return sorted(edges_s)


def sweep_rows(sweep: Sweep) -> list[list[str]]:
    rows = [["setting", "conf", "iou", f"{sweep.measure}, tuning half", f"{sweep.measure}, held out"]]
    for name, at in (("current", sweep.current), ("best in tuning", sweep.best)):
        rows.append([name, f"{at.conf:g}", f"{at.iou:g}", *map(sweep.shown, sweep.scores[at])])
    return rows
