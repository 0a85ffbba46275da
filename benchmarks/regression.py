"""Fit one of the tracker's decisions to labelled cases, by logistic regression."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from counter.core.boxes import Array

# No other clue may lower a cost by growing, so that it stays sensible far from the footage that it was fitted on.
CONTEXT = (
    "base",
    "blob",
    "guessed",
    "rides",
    "parked",
    "speed",
    "young",
    "cut",
    "hidden",
    "no features",
    "no motion",
)
# The least weights, on wheels and on foot, for what the labelled clips show too little of: classes that are no road
# users, shop fronts, trailers, wet roads, glare and pigeons. A track makes no case while it has no box.
LEAST = {
    "class mismatch": (0.5, 0.5),
    "stood before": (0.7, 0.7),
    "within": (1.5, 1.5),
    "comes and goes within": (2.0, 2.0),
    "around": (1.2, 0),
    "outshone": (0.7, 0),
    "barely seen": (0, 2.5),
    "smaller than those behind": (0, 2.5),
    "no headway": (3.2, 0),
    "towed": (10, 0),
}
RIDGE = 3.0
KINSHIP = 30.0  # the same, on the difference between a clue's weights on wheels and on foot


def fitted(names: list[str], rows: Array, counts: Array) -> dict[str, list[float]]:
    """Each row is the named clues and whether the answer was yes, and stands for `counts` cases."""
    walks, yes = rows[:, names.index("walks")] > 0, rows[:, -1]
    clues = rows[:, :-1].astype(float)
    spread = clues.std(axis=0) + 0.05
    mean = clues.mean(axis=0)
    clues = (clues - mean) / spread
    base = names.index("walks")  # its column is free to hold the base
    clues[:, base], mean[base], spread[base] = 1, 0, 1
    names = ["base" if name == "walks" else name for name in names]
    kinds, held = np.column_stack([~walks, walks]), (np.array(names) != "base")[:, None]

    def loss(numbers: Array) -> tuple[float, Array]:
        weights = numbers.reshape(-1, 2)
        cost, apart = (clues @ weights)[kinds], weights - weights[:, ::-1]
        value = (
            counts @ np.logaddexp(0, (2 * yes - 1) * cost)
            + (held * (RIDGE * weights**2 + KINSHIP * apart**2 / 2)).sum()
        )
        slope = (counts * (expit(cost) - 1 + yes))[:, None] * kinds
        gradient = clues.T @ slope + 2 * held * (RIDGE * weights + KINSHIP * apart)
        return value / counts.sum(), gradient.ravel() / counts.sum()

    least = np.array([LEAST.get(name, (-np.inf if name in CONTEXT else 0,) * 2) for name in names]) * spread[:, None]
    bounds = [(one, None) for one in least.ravel()]
    weights = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x.reshape(-1, 2) / spread[:, None]
    weights[base] -= mean @ weights
    return {"base": []} | dict(zip(names, weights.round(2).tolist()))
