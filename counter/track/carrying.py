"""Carry the network's boxes on by optical flow, for a look at which the network rests."""

from dataclasses import replace

import numpy as np

from counter.core.boxes import Array, Detections, Size, areas, extents, holds
from counter.track.flow import Flow

STANDING_S = 1.0  # a box that has stood for this long stays: the flow in it is that of what passes it
AGREEING = 0.4  # of a box's median step: a point whose own step differs by more is on something else
LEAST_SPREAD = 0.3  # box sizes: points that lie closer together say little of how the box grows
STIRRED = 0.15  # with this share of foreground, a box that flow does not hold is no longer where it was


def carried(found: Detections, standing_s: Array, flow: Flow, step_s: float, size: Size) -> Detections:
    """Each box of the last look, moved and grown as the coherent points that were in it have."""
    steps = flow.velocities[flow.coherent] * step_s
    starts = flow.points[flow.coherent] - steps
    stands = standing_s >= STANDING_S
    held = holds(found.xyxy, starts) & ~stands[:, None]
    is_held, xyxy = held.any(axis=1), found.xyxy.copy()
    if is_held.any():
        xyxy[is_held] = _moved(xyxy[is_held], held[is_held], starts @ [1, 1j], steps @ [1, 1j]).clip(0, size * 2)
    kept = is_held | stands | ((flow.foreground(found.xyxy) < STIRRED) & ~flow.left_behind(found.xyxy))
    return replace(found, xyxy=xyxy)[kept & (extents(xyxy).min(axis=1) >= 1)]


def _moved(xyxy: Array, held: Array, starts: Array, steps: Array) -> Array:
    """By least squares for a shift and a zoom. Each row of `held` has a box's points, as complex numbers."""
    usual = (_medians(steps.real, held) + 1j * _medians(steps.imag, held))[:, None]
    apart = np.where(held, abs(steps - usual), np.inf)
    own = apart <= np.maximum(AGREEING * abs(usual) + 1, apart.min(axis=1, keepdims=True))
    middle, shift = (own @ values[:, None] / own.sum(axis=1, keepdims=True) for values in (starts, steps))
    offsets = (starts - middle) * own
    spread = (abs(offsets) ** 2).sum(axis=1) + LEAST_SPREAD**2 * areas(xyxy)
    growth = ((steps - shift) * offsets.conj()).real.sum(axis=1) / spread
    corners = xyxy[:, ::2] + 1j * xyxy[:, 1::2]
    corners += shift + growth[:, None] * (corners - middle)
    return np.stack([corners.real, corners.imag], axis=2).reshape(-1, 4)


def _medians(values: Array, held: Array) -> Array:
    """Of the values that each row holds. NumPy's `nanmedian` takes ten times as long."""
    ordered, counts, rows = np.sort(np.where(held, values, np.inf)), held.sum(axis=1), np.arange(len(held))
    return (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2
