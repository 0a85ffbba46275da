"""The paths that tracks take over the ground. A place is a complex number, x + yj, in pixels."""

import numpy as np

from counter.core.boxes import Array, extents, ground_points


def places(xyxy: Array) -> Array:
    return ground_points(xyxy) @ np.array([1, 1j])


def box_sizes(xyxy: Array) -> Array:
    """The root of each box's area: the unit of every distance here."""
    return np.sqrt(np.maximum(extents(xyxy).prod(axis=-1), 1))


def evenly_spaced(xyxy: Array, count: int) -> tuple[Array, float]:
    """`count` places at equal steps along a track, and its length. Jitter while it stands adds no length."""
    path = places(xyxy)
    firsts = np.unique(np.round(path * 4 / box_sizes(xyxy).mean()), return_index=True)[1]
    path = path[np.append(np.sort(firsts), -1)]
    travelled = np.append(0, abs(np.diff(path)).cumsum())
    return np.interp(np.linspace(0, travelled[-1], count), travelled, path), float(travelled[-1])
