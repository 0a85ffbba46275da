"""A cheap look at what is in a box, to tell neighbours apart and to know a road user again."""

import numpy as np

from counter.core.boxes import Array, Image

BANDS = 4
ACROSS = np.linspace(0.3, 0.7, 5)  # the sides of a box are mostly background
DOWN = np.linspace(0.1, 0.9, BANDS * 4)
SAMPLES = len(ACROSS) * len(DOWN) // BANDS  # in each band


def band_colours(image: Image, xyxy: Array) -> Array:
    """The mean colour of four bands down the middle of each box, as brightness and two colour differences."""
    x = (xyxy[:, :1] + (xyxy[:, 2:3] - xyxy[:, :1]) * ACROSS).astype(int).clip(0, image.shape[1] - 1)
    y = (xyxy[:, 1:2] + (xyxy[:, 3:] - xyxy[:, 1:2]) * DOWN).astype(int).clip(0, image.shape[0] - 1)
    # Flat indices, and a sum over the first axis, are four times as fast as the plain way.
    pixels = (y[:, :, None] * image.shape[1] + x[:, None, :]).reshape(len(xyxy), BANDS, SAMPLES).transpose(2, 0, 1)
    means = image.reshape(-1, 3).take(pixels, axis=0).sum(axis=0, dtype=np.uint16) / SAMPLES
    blue, green, red = np.sqrt(means / 255).transpose(2, 0, 1)  # the root keeps dusk comparable to day
    return np.concatenate([(blue + green + red) / 3, 2 * (red - green), red + green - 2 * blue], axis=1)
