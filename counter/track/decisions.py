"""The tracker's fitted decisions. Each weighs named clues into a cost, and whatever costs under 0 is accepted.

A cost is the log of the odds against, as a weighted sum. Each clue has two weights in weights.json: one for what goes
on wheels, and one for walkers. benchmarks/fit.py makes them.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from counter.core.boxes import Array

NEVER = 1e6
WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS: dict[str, dict[str, list[float]]] = json.loads(WEIGHTS_FILE.read_bytes())

Clues = dict[str, Any]  # each is a number, or one for each case; `walks` is always among them


def costs(decision: str, clues: Clues) -> Array:
    weights = WEIGHTS[decision]
    on_wheels, on_foot = np.array(list(weights.values())).T @ table(clues | {"base": 1}, list(weights))
    return np.where(clues["walks"], on_foot, on_wheels)


def table(clues: Clues, names: list[str]) -> Array:
    """A row for each clue, and a column for each case."""
    rows = np.empty((len(names), len(clues["walks"])))
    for row, name in zip(rows, names):
        row[:] = clues[name]
    return rows
