"""Boxes are moved on by the optical flow that was in them."""

from dataclasses import replace

import numpy as np
import pytest

from counter.core.pose import Pose
from counter.track.carrying import carried
from counter.track.flow import Flow
from tests.replay import SIZE, Replay, box, detections

STEP_S = 0.25
CAR = box("car", 500, 400)  # from 450, 320 to 550, 400
STARTS = np.mgrid[455:550:15, 325:400:14].reshape(2, -1).T.astype(float)


def flow_to(ends, starts=STARTS, foreground=1):
    velocities, coherent = (ends - starts) / STEP_S, np.ones(len(ends), bool)
    return Flow(np.full((1, 1), foreground, np.uint8), np.zeros(4), ends, velocities, coherent, np.empty((0, 4)))


def boxes_after(flow, standing_s=0.0):
    return carried(detections([CAR]), np.array([standing_s]), flow, STEP_S, SIZE).xyxy


def test_a_box_goes_with_most_of_its_points_and_not_with_those_of_an_oncoming_car():
    steps = np.where(STARTS[:, :1] < 480, [-50, 0], [40, 10])
    assert boxes_after(flow_to(STARTS + steps)) == pytest.approx(np.array([[490, 330, 590, 410]]))


def test_the_box_of_a_car_that_comes_nearer_grows():
    vanishing = np.array([500, 100])
    expected = (np.array([[450, 320], [550, 400]]) - vanishing) * 1.2 + vanishing
    assert boxes_after(flow_to((STARTS - vanishing) * 1.2 + vanishing))[0] == pytest.approx(expected.ravel(), abs=1)


def test_two_points_that_disagree_still_give_a_box():
    starts = STARTS[[0, -1]]
    assert np.isfinite(boxes_after(flow_to(starts + [[30, 0], [-30, 0]], starts))).all(axis=1).tolist() == [True]


@pytest.mark.parametrize(("step", "boxes"), [(750, [[1200, 320, 1280, 400]]), (900, [])])
def test_the_frame_cuts_a_box_that_leaves_it(step, boxes):
    assert boxes_after(flow_to(STARTS + [step, 0])).tolist() == boxes


def test_a_parked_car_stays_while_a_lorry_passes_in_front():
    assert boxes_after(flow_to(STARTS + [40, 0]), standing_s=5).tolist() == [list(CAR[1])]


@pytest.mark.parametrize(("foreground", "boxes"), [(0, [list(CAR[1])]), (1, [])])
def test_a_box_that_flow_does_not_hold_is_kept_only_where_nothing_moves(foreground, boxes):
    nowhere = np.empty((0, 2))
    assert boxes_after(flow_to(nowhere, nowhere, foreground)).tolist() == boxes


def test_a_box_that_flow_does_not_hold_is_dropped_once_its_vehicle_has_left():
    nowhere = np.empty((0, 2))
    emptied = replace(flow_to(nowhere, nowhere, foreground=0), vacated=np.ones((1, 1), np.uint8))
    assert boxes_after(emptied).tolist() == []


def test_a_standing_box_shakes_with_the_camera():
    tracker = Replay().play(lambda t: [CAR], 2).scene.tracker
    shaken = replace(flow_to(STARTS + [40, 0]), pose=Pose(shift=3 + 2j))
    assert tracker.carry(2.15, detections([CAR]), shaken).xyxy.tolist() == [[453, 322, 553, 402]]
