"""The network rests at every other look, but only while optical flow can be trusted with the traffic."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import counter
from counter.core.boxes import holds
from counter.core.pose import Pose
from counter.pipeline.look import Look
from counter.pipeline.sampling.carry_gate import CarryGate
from counter.pipeline.scene import Scene
from tests.footage import MIDDLE, SIZE, record_of, street, traffic, write_video
from tests.replay import THUMBNAIL, Replay, box, detections

PASSING_S = np.arange(3, 30, 6)
SLOWER = 2  # than the usual made-up traffic, which is too fast for flow at four looks a second


def cars(t):
    return [box("car", 100 + 150 * t, y) for y in (200, 400)]


def behind_a_gantry(t):
    return [] if 3 < t < 3.6 else cars(t)


def with_someone(name, y, score=0.8):
    return lambda t: [*cars(t), box(name, 160 + 150 * t, y, 40, 100, score, shade=0.9)]


@pytest.mark.parametrize(
    ("boxes_at", "seconds", "site", "may_carry"),
    [
        pytest.param(cars, 6, None, True, id="plain cars"),
        pytest.param(cars, 1.2, None, False, id="too early to tell"),
        pytest.param(cars, 6, {"detections_per_second": 10}, False, id="the user has set the rate"),
        pytest.param(behind_a_gantry, 6, None, False, id="cars go missing"),
        pytest.param(with_someone("pedestrian", 650), 6, None, False, id="a third of the traffic walks"),
    ],
)
def test_when_flow_may_stand_in_for_the_network(boxes_at, seconds, site, may_carry):
    assert Replay(site, moving=True).play(boxes_at, seconds).scene.scheduler.schedule(10).carry == may_carry


@pytest.mark.parametrize(
    ("y", "score", "in_doubt"),
    [
        pytest.param(650, 0.8, False, id="a plain rider alone"),
        pytest.param(650, 0.1, True, id="a faint rider"),
        pytest.param(440, 0.8, True, id="a rider beside a car"),
    ],
)
def test_the_network_does_not_rest_on_the_way_of_a_rider_in_doubt(y, score, in_doubt):
    from_s, schedule = Replay(moving=True).play(with_someone("motorcycle", y, score), 4).scene.scheduler.schedules[-1]
    rider, lone_car = (160 + 150 * from_s, y - 50), (100 + 150 * from_s, 160)
    assert schedule.carry
    assert holds(schedule.doubtful, np.array([rider, lone_car])).any(axis=0).tolist() == [in_doubt, False]


def test_at_a_carried_look_the_network_has_the_last_word_only_inside_its_crops():
    run, crop = Replay(), np.array([400, 200, 800, 600])
    outside, stale, fresh = box("car", 200, 400), box("pedestrian", 500, 400, 40), box("pedestrian", 600, 400, 40)
    old, new = detections([outside, stale]), detections([fresh])
    look = Look(0, 0, THUMBNAIL, 0, 640, old, run.flow, carried=True, crops=[crop], fresh=new)
    assert run.scene.found_at(look, run.box_filter).xyxy.tolist() == [list(outside[1]), list(fresh[1])]


def test_the_place_of_a_parked_car_is_watched_while_it_is_hidden_but_not_those_that_traffic_has_left():
    parked = box("car", 1100, 650, shade=0.1)
    run = Replay().play(lambda t: [*cars(t), parked] if t < 4 else cars(t), 5)
    schedule = run.scene.scheduler.schedule(10)
    assert schedule.carry
    assert schedule.boxes == pytest.approx(np.array([parked[1]]))


def test_a_moved_camera_does_not_take_vehicles_that_have_left_its_picture_for_missing():
    tracker, gate = Replay().play(cars, 3).scene.tracker, CarryGate()
    gate.note(tracker)
    assert len(gate.missing) == 2
    tracker.pose = Pose(shift=800)
    gate.note(tracker)
    assert len(gate.missing) == 2


def patterned(time_s, blocks):
    """Flow needs a texture that moves with each block."""
    image = cv2.GaussianBlur(street(time_s), (0, 0), 5)
    car = np.full((30, 50, 3), 20, np.uint8)
    car[..., 2] = cv2.resize(np.random.default_rng(1).integers(90, 255, (6, 10), np.uint8), (50, 30))
    for _, (left, top, _, _) in blocks:
        placing = np.array([[1, 0, left], [0, 1, top]], float)
        cv2.warpAffine(car, placing, SIZE, image, borderMode=cv2.BORDER_TRANSPARENT)
    return image


@pytest.fixture(scope="module")
def road(tmp_path_factory):
    path, blocks_at = tmp_path_factory.mktemp("road") / "road.mp4", traffic(*PASSING_S / SLOWER)
    return write_video(path, lambda t: blocks_at(t / SLOWER), 30, picture=patterned)


def test_fewer_detections_give_the_same_crossings(blobs, road, tmp_path, monkeypatch):
    counter.count(road, MIDDLE, output=tmp_path / "carried", video=False)
    calls, blobs.calls = blobs.calls, 0
    monkeypatch.setattr(CarryGate, "is_open", False)
    counter.count(road, MIDDLE, output=tmp_path / "detected", video=False)
    assert calls < 0.75 * blobs.calls
    events, tracks, _ = record_of(tmp_path / "carried")
    assert [event.time_s for event in events] == pytest.approx(PASSING_S, abs=0.05)
    assert len(tracks) == len(record_of(tmp_path / "detected")[1]) == len(PASSING_S)


def test_the_road_that_a_car_has_left_keeps_none_of_its_boxes(blobs, road, tmp_path, monkeypatch):
    found_at, counts = Scene.found_at, []

    def counted(scene, look, box_filter):
        found = found_at(scene, look, box_filter)
        counts.append((len(found), len(traffic(*PASSING_S / SLOWER)(look.time_s / SLOWER))))
        return found

    monkeypatch.setattr(Scene, "found_at", counted)
    counter.count(road, MIDDLE, output=tmp_path, video=False)
    assert max(boxes - vehicles for boxes, vehicles in counts) == 0


def test_a_run_that_is_stopped_while_it_carries_boxes_ends_as_an_unbroken_one(blobs, road, tmp_path, monkeypatch):
    counter.count(road, MIDDLE, output=tmp_path / "whole", video=False)
    advance = Scene.advance

    def fail_late(scene, look, box_filter):
        if look.time_s > 12 and look.carried:
            raise OSError("the power is cut")
        return advance(scene, look, box_filter)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="power"):
        patch.setattr("counter.runs.sinks.store_sink.SAVE_EVERY_S", 0)
        patch.setattr("counter.runs.sinks.store_sink.LONGEST_UNSAVED_S", 0)
        patch.setattr(Scene, "advance", fail_late)
        counter.count(road, MIDDLE, output=tmp_path / "broken", video=False)
    counter.count(road, MIDDLE, output=tmp_path / "broken", video=False)
    assert record_of(tmp_path / "broken") == record_of(tmp_path / "whole")


def test_a_newcomer_is_blurred_before_the_network_has_seen_it():
    run, mask = Replay({"blur": True}), np.zeros((180, 320), np.uint8)
    mask[100:150, :40] = 1
    flow = replace(run.flow, mask=mask, scale=np.full(4, 0.25))
    run.scene.advance(Look(0, 0, THUMBNAIL, 0, 640, detections([]), flow, carried=True), run.box_filter)
    assert holds(run.scene.boxes, np.array([[80, 500], [640, 500]])).any(axis=0).tolist() == [True, False]
