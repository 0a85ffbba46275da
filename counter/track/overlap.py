"""Overlaps and pairings. Their libraries take half a second to import, which only a run should wait for."""

from counter.boxes import Array

BUFFER = 0.2  # of a box's size


def iou(ours: Array, theirs: Array) -> Array:
    import supervision as sv

    return sv.box_iou_batch(ours, theirs)


def share_of_smaller(ours: Array, theirs: Array) -> Array:
    import supervision as sv

    return sv.box_iou_batch(ours, theirs, sv.OverlapMetric.IOS)


def buffered_iou(ours: Array, theirs: Array) -> Array:
    """Of the boxes grown a little, so that a near miss still scores."""
    from trackers import BIoU

    return BIoU(BUFFER).compute(ours, theirs)


def pairs(cost: Array, most: float) -> list[tuple[int, int]]:
    """The cheapest pairing of rows with columns, in which staying single costs `most`."""
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(cost.clip(max=most))
    return [(row, column) for row, column in zip(rows.tolist(), columns.tolist()) if cost[row, column] < most]
