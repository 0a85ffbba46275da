import cv2
import numpy as np
import pytest

from counter.pipeline.motion.motion_model import MotionModel

STEP_S = 0.25


def texture(seed, height, width):
    coarse = np.random.default_rng(seed).integers(120, 256, (height // 4, width // 4, 3), np.uint8)
    return cv2.resize(coarse, (width, height))


def road(look, passing):
    image = np.full((180, 320, 3), 40, np.uint8)
    left = 8 * (look - 10)
    if left > 0:
        image[60:108, left : left + 96] = texture(0, 48, 96)
    if passing:
        image[108:136, left + 20 : left + 68] = 220  # blurred by its speed, so flow has nothing to hold
    return image


@pytest.mark.parametrize("passing", [False, True])
def test_flow_has_lost_a_part_when_a_fast_car_shares_the_blob_of_one_that_it_follows(passing):
    before = MotionModel.first(road(0, False), 0)
    for look in range(1, 14):
        before = before.after(road(look, False), look * STEP_S)
    motion = before.after(road(14, passing), 14 * STEP_S)
    assert not len(motion.unfollowed)
    assert motion.has_lost_a_part(before) == passing
