"""A cheap look at what is in a box, to tell neighbours apart and to know a road user again."""

import numpy as np

from counter.core.boxes import Array, Image

BANDS = 4
ACROSS = np.linspace(0.3, 0.7, 5)  # the sides of a box are mostly background
DOWN = np.linspace(0.1, 0.9, BANDS * 4)


def band_colours(image: Image, xyxy: Array) -> Array:
    """The mean colour of four bands down the middle of each box, as brightness and two colour differences."""
    x = (xyxy[:, :1] + (xyxy[:, 2:3] - xyxy[:, :1]) * ACROSS).astype(int).clip(0, image.shape[1] - 1)
    y = (xyxy[:, 1:2] + (xyxy[:, 3:] - xyxy[:, 1:2]) * DOWN).astype(int).clip(0, image.shape[0] - 1)
    samples = image[y[:, :, None], x[:, None, :]].reshape(len(xyxy), BANDS, len(ACROSS) * len(DOWN) // BANDS, 3)
    blue, green, red = np.sqrt(samples.mean(axis=2) / 255).transpose(2, 0, 1)  # the root keeps dusk comparable to day
    return np.concatenate([(blue + green + red) / 3, 2 * (red - green), red + green - 2 * blue], axis=1)
