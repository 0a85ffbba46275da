"""The camera that the site's `ground` implies.

On the ground, x runs from the first corner to the second and y from the second to the third, in metres; z is up.
"""

import numpy as np

from counter.config.shapes import Ground
from counter.core.boxes import Array, Size

FOCAL_LENGTHS = np.geomspace(0.3, 10, 400)  # in the frame's longer sides: from 118 degrees of view to 6
USUAL_FOCAL_LENGTH = 1.0
DOUBT = 0.01  # the distortion that a focal length e times further from the usual one must cure
MOST_DISTORTION = 1.35  # beyond what careless corners or a cropped picture explain


def homography(ground: Ground) -> Array:
    """From (x, y, 1) on the ground to (u w, v w, w), in fractions of the frame. In front of the camera, w > 0."""
    first, *others = np.column_stack([ground.corners, np.ones(4)])
    # Opposite corners of a rectangle have the same sum, and so have their images, each at its own depth.
    second, _, fourth = np.linalg.solve(np.transpose(others) * [1, -1, 1], first)[:, None] * others
    return np.column_stack([(second - first) / ground.width_m, (fourth - first) / ground.length_m, first])


def projection(ground: Ground, size: Size) -> Array:
    """From (x, y, z, 1) to pixels, as `homography` is."""
    flat = np.diag([*size, 1]) @ homography(ground)
    up = _best_lens(ground, size)[0]
    return np.insert(flat, 2, -np.sign(np.linalg.det(flat)) * up, axis=1)  # the camera is above the ground


def ground_doubts(ground: Ground | None, size: Size) -> list[str]:
    """A warning if no camera could see a rectangle of this shape like this. Not every wrong one can be told."""
    if ground is None or _best_lens(ground, size)[1] <= MOST_DISTORTION:
        return []
    swapped = ground.model_copy(update={"width_m": ground.length_m, "length_m": ground.width_m})
    advice = (
        "Are width and length swapped? The width is from the first corner to the second."
        if _best_lens(swapped, size)[1] <= MOST_DISTORTION
        else "Check its corners and measure it again."
    )
    return [f"The ground of {ground.width_m:g} m by {ground.length_m:g} m does not fit the picture. {advice}"]


def _best_lens(ground: Ground, size: Size) -> tuple[Array, float]:
    """The image of a metre at right angles to the ground, and the factor by which the ground is out of shape.

    Both are at the focal length that leaves it least so. The lens is taken to be centred, and pixels to be square.
    """
    lenses = np.array([[[f, 0, size[0] / 2], [0, f, size[1] / 2], [0, 0, 1]] for f in FOCAL_LENGTHS * max(size)])
    axes = np.linalg.inv(lenses) @ np.diag([*size, 1]) @ homography(ground)[:, :2]
    most, least = np.linalg.svd(axes, compute_uv=False).T
    best = np.hypot(np.log(most / least), DOUBT * np.log(FOCAL_LENGTHS / USUAL_FOCAL_LENGTH)).argmin()
    return lenses[best] @ np.cross(*axes[best].T) / np.sqrt(most[best] * least[best]), most[best] / least[best]
