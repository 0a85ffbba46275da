"""Fit the tracker's weights to labelled clips, and score them on scenes that the fit has not seen.

    python -m benchmarks.fit LOOKS CLIPS... [--write] [--ablate]

The detector runs once over each clip, into the folder LOOKS, and everything else replays that. Copies of a clip
from benchmarks.variants keep its name, and are one scene with it.

1. The tracker runs with its present weights, and every choice that it weighs is labelled: see benchmarks.examples.
2. A logistic regression gives each cost's weights, none below 0.
3. Each threshold is moved by the one of its SHIFTS that makes the fewest wrong crossings.
4. Steps 2 and 3 are done again without each scene in turn, and that scene is scored.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.examples import examples_of
from benchmarks.replays import captured, replayed
from benchmarks.scoring import Score, clips_in, scores_of
from benchmarks.variants import VARIANTS
from counter.core.boxes import Array
from counter.core.machine import usable_cores
from counter.track import matching

Weights = dict[str, dict[str, float]]
Threshold = tuple[str, str]  # a cost, and its weight that moves what it accepts
Scores = dict[Path, dict[str, Score]]  # by clip and group

WEIGHTS_FILE = Path(matching.__file__).with_name("weights.json")
RIDGE = 0.02
CLIP_EXAMPLES = 3000  # a clip with more counts by the root of their number, so that one crowd does not decide
SHIFTS: dict[Threshold, tuple[float, ...]] = {  # to add to a fitted weight; the first while another is tried
    ("following", "base"): (-0.5, -1.0),
    ("following", "walks"): (1.2, 0.6, 1.8),
    ("rejoining", "base"): (-2.0, -1.25),
    ("confirming", "base"): (0.75, 0.25, 1.25),
}
ORIGINAL_TIMES = 3  # an error on real footage, against one on a copy
ABLATIONS = {  # a rule, and the value of a constant in counter.track that turns it off
    "optical flow in the Kalman filter": ("track.FLOW_GATE", 0),
    "completing half-hidden boxes": ("track.HIDDEN_BELOW", 0),
    "holding back a jump": ("track.JUMP", 1e9),
    "a new id for what fades and returns": ("track.RETURN", 1e9),
    "holding back attached tracks": ("duplicates.FAINT", 0),
    "beams": ("duplicates.BEAM", 0),
    "parts that outlive their host": ("duplicates.HEIR_AFTER_S", 1e9),
    "retraced ways": ("duplicates.RETRACED_ON", 1e9),
    "claimed pixels": ("sightings.CLAIMED", 1e9),
    "boxes around the whole picture": ("sightings.WHOLE_PICTURE", 1e9),
    "vouching by flow": ("sightings.TRAVELLERS", 1e9),
    "straight travel": ("tracker.STRAIGHT", 0),
    "rejoining": ("matching.REJOINING_GATE", -1),
    "leaps": ("matching.MOST_LEAP", 0),
}


def regression(parts: list[Array]) -> list[float]:
    """Each part is a clip's rows: 1, the clues, and whether the answer was yes."""
    rows = np.vstack(parts)
    clues, yes = rows[:, :-1], rows[:, -1]
    counts = np.concatenate([np.full(len(part), min(1, (CLIP_EXAMPLES / len(part)) ** 0.5)) for part in parts])

    def loss(weights: Array) -> tuple[float, Array]:
        cost = clues @ weights
        value = counts @ np.logaddexp(0, np.where(yes, cost, -cost)) + RIDGE * weights @ weights
        return value, clues.T @ (counts * (expit(cost) - 1 + yes)) + 2 * RIDGE * weights

    bounds = [(None, None)] + [(0, None)] * (clues.shape[1] - 1)
    return minimize(loss, np.zeros(clues.shape[1]), jac=True, bounds=bounds).x.round(2).tolist()


def fitted(examples: Iterable[Mapping[str, Array]]) -> Weights:
    examples = list(examples)
    return {
        cost: dict(zip(names, regression([clip[cost] for clip in examples if cost in clip])))
        for cost, names in matching.WEIGHTS.items()
    }


def shifted(weights: Weights, shifts: Mapping[Threshold, float]) -> Weights:
    return {
        cost: {name: round(weight + shifts.get((cost, name), 0), 2) for name, weight in own.items()}
        for cost, own in weights.items()
    }


def score(clip: Path, looks: Path, weights: Weights, ablation: tuple[str, object] | None = None) -> dict[str, Score]:
    module, _, constant = ablation[0].partition(".") if ablation else ("matching", "", "")
    changes = vars(import_module(f"counter.track.{module}")), {constant: ablation[1]} if ablation else {}
    with patch.dict(matching.WEIGHTS, weights), patch.dict(*changes):
        replay = replayed(clip, looks)
    return scores_of(clip, replay.crossings, replay.totals)


def errors(scores: Scores, times: Callable[[Path], int] = lambda clip: 1) -> int:
    return sum(times(clip) * (one["missed"] + one["false"]) for clip in scores for one in scores[clip].values())


def best_shifts(trials: Mapping[tuple[Threshold, float], Scores], left_out: str = "") -> dict[Threshold, float]:
    def times(clip: Path) -> int:
        return 0 if clip.name == left_out else 1 if clip.parent.name in VARIANTS else ORIGINAL_TIMES

    return {key: min(shifts, key=lambda shift: errors(trials[key, shift], times)) for key, shifts in SHIFTS.items()}


def show(title: str, scores: Scores) -> None:
    totals: dict[tuple[str, str], Score] = defaultdict(Score)
    for clip, groups in scores.items():
        for group, one in groups.items():
            totals[clip.parent.name, group].update(one)
    print(title, *(f"  {folder} {group}s: {one}" for (folder, group), one in totals.items()), sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("looks", type=Path)
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--write", action="store_true", help=f"replace {WEIGHTS_FILE.name}")
    parser.add_argument("--ablate", action="store_true", help="fit nothing; turn each rule off in turn")
    options = parser.parse_args()
    clips = clips_in(options.clips)
    looks = [captured(clip, options.looks) for clip in clips]
    with ProcessPoolExecutor(usable_cores()) as pool:

        def scores(weights: Callable[[Path], Weights], ablation: tuple[str, object] | None = None) -> Scores:
            return dict(zip(clips, pool.map(score, clips, looks, map(weights, clips), [ablation] * len(clips))))

        def scores_with(weights: Weights, ablation: tuple[str, object] | None = None) -> Scores:
            return scores(lambda clip: weights, ablation)

        if options.ablate:
            for rule, ablation in {"nothing": None, **ABLATIONS}.items():
                found = scores_with(matching.WEIGHTS, ablation)
                distinct = sum(one["error"] for groups in found.values() for one in groups.values())
                print(f"without {rule}: {errors(found)} wrong crossings, distinct totals off by {distinct}", flush=True)
            return
        examples = dict(zip(clips, pool.map(examples_of, clips, looks)))
        weights, usual = fitted(examples.values()), {cost: shifts[0] for cost, shifts in SHIFTS.items()}
        first = scores_with(shifted(weights, usual))
        trials = {
            (cost, shift): first if shift == usual[cost] else scores_with(shifted(weights, usual | {cost: shift}))
            for cost, shifts in SHIFTS.items()
            for shift in shifts
        }
        weights = shifted(weights, best_shifts(trials))
        show("Fitted", scores_with(weights))
        if options.write:
            WEIGHTS_FILE.write_text(json.dumps(weights, indent=2) + "\n")

        def without(scene: str) -> Weights:
            others = fitted(rows for clip, rows in examples.items() if clip.name != scene)
            return shifted(others, best_shifts(trials, scene))

        unseen = {scene: without(scene) for scene in {clip.name for clip in clips}}
        show("Each scene left out of the fit", scores(lambda clip: unseen[clip.name]))


if __name__ == "__main__":
    main()
