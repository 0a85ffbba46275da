"""How fast a road user was going at one moment, from its boxes around then.

No point of a box is a fixed point of the road user: its sides touch the roof or a wheel, the near corner or the far
one, as the view changes. So a block that stands on the ground is fitted to the boxes. Each side of a box is a plane
through the camera that touches the block, which makes one linear equation in the block's place, motion and size.
"""

from collections.abc import Sequence

import numpy as np

from counter.config import Site
from counter.core.boxes import Array, Size
from counter.counting.ground import projection
from counter.counting.paths import box_sizes

WINDOW_S = 1.0  # before the moment and after it; no other point bears on its speed
FEWEST_BOXES = 3
SHORTEST_S = 0.25  # from the first whole box to the last
NEAREST_S = 0.5  # from the moment to a whole box
AT_EDGE = 0.004  # of the frame: a box this near its edge is cut off
JITTER = 0.02  # of a box's size, in each side
LEAST_JITTER = 0.5  # pixels
SIDE_WEIGHTS = np.array([1, 0.3, 1, 1])  # left, top, right, bottom: roofs are the least like a block's
OUTLIER = 3.0  # jitters
ROUNDS = 4  # of fitting, each with the headings and the outliers that the last one found
MOST_ERROR = 0.15  # standard error, as a share of the speed
FASTEST_KMH = 300.0
AT_ONCE = 128  # moments; it bounds the memory

# The unknowns: x and y, their rates and their accelerations; length, width and height. Before any box is seen:
EXPECTED = np.array([0, 0, 0, 0, 0, 0, 4.0, 1.8, 1.5])
SPREAD = np.array([1e4, 1e4, 1e3, 1e3, 1.5, 1.5, 3.0, 0.6, 1.5])


class Speedometer:
    """Points in, speeds out. On a site with no `ground`, every speed is None."""

    def __init__(self, site: Site, size: Size) -> None:
        self._size = size
        self._camera = projection(site.ground, size) if site.ground else None

    def speeds_kmh(self, points: Array, moments: Sequence[tuple[int, float]]) -> list[float | None]:
        """The speed of each (track, time_s), to 0.1 km/h; None where the track is too short, cut off or erratic.

        `points` may be of any tracks, in any order. Many moments at once cost far less each than one at a time.
        """
        if self._camera is None or not len(moments):
            return [None] * len(moments)
        tracks, times_s = np.transpose(moments)
        points = points[np.isin(points["track"], tracks)]
        points = points[(abs(points["xyxy"] / np.tile(self._size, 2) - 0.5) < 0.5 - AT_EDGE).all(axis=1)]
        keys = points["track"] + 1j * points["time_s"]  # complex numbers sort by their real part first
        order = np.argsort(keys, kind="stable")
        firsts = np.searchsorted(keys[order], tracks + 1j * (times_s - WINDOW_S))
        counts = np.searchsorted(keys[order], tracks + 1j * (times_s + WINDOW_S), "right") - firsts
        speeds = np.full(len(moments), np.nan)
        for count in np.unique(counts[counts >= FEWEST_BOXES]):  # with no padding, a fit owes nothing to the others
            alike = np.flatnonzero(counts == count)
            for rows in np.split(alike, range(AT_ONCE, len(alike), AT_ONCE)):
                near = points[order[firsts[rows, None] + np.arange(count)]]
                speeds[rows] = _fit(self._camera, near["time_s"] - times_s[rows, None], near["xyxy"].astype(float))
        return [round(speed, 1) if speed <= FASTEST_KMH else None for speed in (speeds * 3.6).tolist()]


def _fit(camera: Array, times_s: Array, xyxy: Array) -> Array:
    """Metres a second at time 0, or NaN. The axes are moment, box and side; a vector on the ground is x + yj."""
    planes = (xyxy[..., None] * camera[2] - camera[[0, 1, 0, 1]]) * [[1], [1], [-1], [-1]]  # positive outside the box
    normals, rises, offsets = planes[..., 0] + 1j * planes[..., 1], planes[..., 2], planes[..., 3]
    feet = np.stack([xyxy[..., ::2].mean(axis=-1), xyxy[..., 3], np.ones_like(times_s)], axis=-1)
    nearness = (feet * np.linalg.inv(camera[:, [0, 1, 3]])[2]).sum(axis=-1)  # not positive above the horizon
    trust = (nearness / np.hypot(JITTER * box_sizes(xyxy), LEAST_JITTER))[..., None] * SIDE_WEIGHTS
    t = times_s[..., None]
    headings, weights = np.zeros_like(normals), trust
    for _ in range(ROUNDS):
        along = normals * headings.conj()
        reach = [abs(along.real) / 2, abs(along.imag) / 2] if headings.any() else [abs(normals) / 4] * 2
        motion = [part * power for power in (1, t, t * t / 2) for part in (normals.real, normals.imag)]
        terms = np.stack([*motion, *reach, rises.clip(0)], axis=-1)
        weighted = (terms * weights[..., None]).reshape(len(t), -1, len(SPREAD))
        covariance = np.linalg.inv(weighted.mT @ weighted + np.diag(SPREAD**-2))
        evidence = weighted.mT @ (-offsets * weights).reshape(len(t), -1, 1) + (EXPECTED / SPREAD**2)[:, None]
        block = (covariance @ evidence)[..., 0]
        misfits = ((terms * block[:, None, None]).sum(axis=-1) + offsets) * trust
        weights = trust / np.sqrt(1 + (misfits / OUTLIER) ** 2)
        velocity, acceleration = block[:, 2] + 1j * block[:, 3], block[:, 4] + 1j * block[:, 5]
        headings = np.exp(1j * np.angle(velocity[:, None, None] + acceleration[:, None, None] * t))
    seen = (np.ptp(times_s, axis=1) >= SHORTEST_S) & (abs(times_s).min(axis=1) <= NEAREST_S)
    return np.where(seen & (nearness > 0).all(axis=1), abs(velocity), np.nan)
