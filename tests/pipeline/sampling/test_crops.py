"""Crops save the network's time. They must neither leave out traffic nor invent any."""

from contextlib import closing

import cv2
import numpy as np
import pytest

from counter.core.boxes import Detections, holds
from counter.detect.detector import Detector
from counter.pipeline.motion.motion_model import MotionModel
from counter.pipeline.sampling.detection_queue import DetectionQueue
from counter.pipeline.sampling.detection_request import request_for
from counter.pipeline.sampling.step import SamplerState
from counter.video.frame import Frame
from tests.footage import BlobBackend, street
from tests.replay import SIZE, Replay, box

STEP_S = 0.25
LANE_Y, HEDGE_Y = 160, 600  # in the frame


def restless(look):
    """A lane so full that it is never seen empty, and a hedge in the wind that looks just the same."""
    image = np.full((180, 320, 3), 110, np.uint8)
    for y in (LANE_Y // 4, HEDGE_Y // 4):
        shades = np.random.default_rng([look, y]).integers(80, 141, (5, 40, 1), np.uint8)
        image[y - 10 : y + 10] = shades.repeat(4, axis=0).repeat(8, axis=1)
    return image


@pytest.fixture
def request_in_a_full_lane():
    run = Replay(moving=True).play(lambda t: [box("car", x + 150 * t, LANE_Y + 40) for x in (100, 300)], 4)
    from_s, schedule = run.scene.scheduler.schedules[-1]
    assert schedule.carry
    before = MotionModel.first(restless(0), from_s - 12 * STEP_S)
    for look in range(1, 12):
        before = before.after(restless(look), before.time_s + STEP_S)
    motion = before.after(restless(12), from_s + 0.01)
    state = SamplerState(before, before.picture, Detections.none(), whole_s=motion.time_s, probed_s=motion.time_s)
    frame = Frame.of(cv2.resize(motion.picture, SIZE), motion.time_s)
    return request_for([frame], motion, state, run.scene.scheduler, run.box_filter, SIZE)


def test_the_network_sees_a_lane_whose_traffic_has_become_background_but_not_a_hedge(request_in_a_full_lane):
    request = request_in_a_full_lane
    x = 100 + 150 * request.step.look.time_s
    assert request.needs_network
    assert holds(request.regions, np.array([[x, LANE_Y], [x, HEDGE_Y]])).any(axis=0).tolist() == [True, False]


@pytest.mark.parametrize(
    ("block", "regions", "found"),
    [
        pytest.param((1100, 600, 1250, 700), [[1050, 550, 1280, 720]], 1, id="a car in a crop"),
        pytest.param((0, 0, *SIZE), [[1050, 550, 1280, 720]], 0, id="the crop itself"),
        pytest.param((0, 0, *SIZE), None, 1, id="a car that fills the whole picture"),
    ],
)
def test_a_box_that_fills_its_crop_is_no_road_user(request_in_a_full_lane, block, regions, found):
    step = request_in_a_full_lane.step._replace(own_frame=Frame.of(street(0, [("car", block)], SIZE)))
    changes = np.array([[1100.0, 600, 1250, 700]])
    request = request_in_a_full_lane._replace(step=step, changes=changes, regions=regions and np.array(regions))
    with closing(Detector(BlobBackend().model(), {})) as detector:
        box_filter = Replay(names=detector.names).box_filter
        queue = DetectionQueue(SIZE, detector, lambda: box_filter, Detections.none(), list)
        queue.submit(request)
        assert len(queue.take().look.candidates) == found
