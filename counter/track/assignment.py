"""Pair the rows of a cost matrix with its columns."""

import lap

from counter.core.boxes import Array


def pairs(cost: Array, most: float) -> list[tuple[int, int]]:
    """The cheapest pairing, in which staying single costs `most`. SciPy's solver takes 0.3 s to import."""
    if not cost.size:
        return []
    columns = lap.lapjv(cost.clip(max=most) - most, extend_cost=True, return_cost=False)[0]
    return [(row, column) for row, column in enumerate(columns.tolist()) if column >= 0 and cost[row, column] < most]
