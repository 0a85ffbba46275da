"""One road user, one track."""

import numpy as np
import pytest

from counter.core.boxes import by_track
from tests.replay import ACROSS, SIZE, UPRIGHT, Replay, box, replay

BAY = {"zones": {"bay": [[0.3, 0.3], [0.6, 0.3], [0.6, 0.6], [0.3, 0.6]]}}


def paths(run):
    return dict(by_track(np.concatenate([update.tracked.points for update in run.updates])))


@pytest.mark.parametrize("ahead", [-30, 30])
def test_a_walker_is_known_again_by_the_networks_features_where_the_colours_agree(ahead):
    def boxes(t):
        x = 400 + 60 * t
        if t < 5:
            return [box("pedestrian", x, 400, 40, 110, looks=1)] * (t < 3)
        return [box("pedestrian", x + side, 400, 40, 110, looks=1 if side == ahead else 2) for side in (-30, 30)]

    last = paths(replay(boxes, 8))[1][-1]
    assert last["xyxy"][0] + 20 == pytest.approx(400 + 60 * 7.9 + ahead, abs=5)


def test_someone_who_waits_half_hidden_behind_a_sign_is_one_person():
    def boxes(t):
        whole = box("pedestrian", 600 + 60 * (min(t - 3, 0) + max(t - 13, 0)), 400, 40, 110, looks=1)
        faint = box("pedestrian", 625, 400, 36, 100, 0.3, looks=1)
        return [whole] * (not 4 < t < 13) + [faint] * (3 < t < 13)

    assert Replay(moving=True).play(boxes, 17).finish().totals == {"pedestrian": 1}


def test_a_track_does_not_stay_behind_on_a_shop_front():
    def boxes(t):
        return [box("bus", 640, 290, 90, 90, 0.15)] + [box("car", 100 + 100 * t, 300)] * (t < 5.2)

    run = replay(boxes, 20)
    assert run.totals == {"car": 1}
    assert paths(run)[1]["time_s"].max() < 6


def test_a_bus_that_passes_over_a_parked_car_takes_neither_its_id_nor_its_place():
    def boxes(t):
        x = 100 + 150 * (t - 4)
        return [box("car", 560, 330)] * (abs(x - 560) > 120) + [box("bus", x, 350, 260, 130, 0.3)] * (t > 4)

    run = replay(boxes, 12, BAY)
    assert run.totals == {"car": 1, "bus": 1}
    assert np.ptp(paths(run)[1]["xyxy"], axis=0).max() < 5


def test_a_parked_car_that_shows_on_both_sides_of_something_is_one_car_and_one_stay():
    def boxes(t):
        return [box("car", 560, 330, 120)] if not 5 < t < 9 else [box("car", x, 330, 40) for x in (520, 600)]

    run = replay(boxes, 14, BAY)
    assert (run.crossings, run.totals) == ({("in", "car"): 1}, {"car": 1})


def test_a_parked_car_half_behind_another_stays_in_its_zone_when_its_score_falls():
    def boxes(t):
        return [box("car", 560, 330, score=0.8 if t < 4 else 0.25)] + [box("car", 590, 350, score=0.9)] * (t > 4)

    run = Replay(BAY | {"iou": 0.6}).play(boxes, 60, fps=5)
    assert run.scene.occupancy() == {"bay": 2}
    assert max(len(track.unreported) for track in run.scene.tracker.tracks) <= 1
    assert paths(run)[1]["time_s"].max() > 59


def test_a_box_around_two_walkers_is_no_third():
    def boxes(t):
        x = 400 + 70 * t
        pair = box("pedestrian", x, 400, 110, 125, 0.35)
        return [box("pedestrian", x + side, 400, 45, 120, 0.6) for side in (-30, 30)] + [pair]

    assert replay(boxes, 7, UPRIGHT).crossings == {("in", "pedestrian"): 2}


def test_a_lost_car_is_not_rejoined_to_a_faint_box_around_half_of_the_picture():
    def boxes(t):
        return [box("car", 600, 600 - 130 * t, score=0.5)] if t < 3 else [box("car", 600, 520, 500, 420, 0.04)]

    assert Replay(ACROSS, moving=True).play(boxes, 9).finish().crossings == {("out", "car"): 1}


@pytest.mark.parametrize("way", ["in", "out"])
def test_a_lost_car_is_not_rejoined_to_the_one_behind_it(way):
    def boxes(t):
        if way == "in":
            first, second = box("car", 600, 160 + 60 * t, 100, 130), box("car", 600, 70 + 60 * t, 80, 60)
        else:
            first, second = box("car", 600, 560 - 60 * t, 80, 60), box("car", 600, 650 - 60 * t, 100, 130)
        return [first] * (t < 4.2) + [second] * (t > 4)

    assert replay(boxes, 8, ACROSS).crossings == {(way, "car"): 2}


def test_a_car_that_comes_back_in_other_light_is_known_by_the_size_that_it_came_back_at():
    def boxes(t):
        scale, shade = 1 + 1.5 * max(0, t - 4), 0.5 if t < 3 else 0.73
        return [box("car", 100 + 100 * t, 400, 100 * scale, 80 * scale, 0.6, shade)] * (t < 3 or 4 <= t < 5)

    assert replay(boxes, 9).totals == {"car": 1}


def test_a_car_whose_first_boxes_were_too_poor_to_confirm_it_counts_from_the_first_of_them():
    def boxes(t):
        return [box("car", 600 + 100 * t, 300, 160, 120, 0.4 if t < 1 else 0.8)] * (not 0.75 < t < 1.7)

    run = replay(boxes, 5, UPRIGHT)
    assert (run.crossings, run.totals) == ({("in", "car"): 1}, {"car": 1})


def test_one_poor_box_does_not_leave_a_parked_car_larger_for_good():
    def boxes(t):
        return [box("car", 560, 330, 140, 126, 0.4) if 5 < t < 5.35 else box("car", 560, 330, 140, 90, 0.6)]

    assert np.ptp(paths(replay(boxes, 12))[1]["xyxy"], axis=0).max() < 5


def test_nor_do_two_that_are_each_a_little_too_large():
    def boxes(t):
        height = 101 if 5 <= t < 5.35 else 131 if 5.35 <= t < 5.55 else 90
        return [box("car", 560, 330, 140, height, 0.6 if height == 90 else 0.3)]

    _, top, _, bottom = paths(replay(boxes, 12, fps=5))[1]["xyxy"][-1]
    assert bottom - top == pytest.approx(90, abs=2)


def test_the_scene_learns_which_way_its_traffic_goes_and_how_large_it_is():
    run = replay(lambda t: [box("car", 1200 - 300 * (t % 4), 300)], 20)
    boxes = np.array([box("car", 600, y, 100 * scale, 80 * scale)[1] for y, scale in ((300, 1), (300, 3), (650, 1))])
    usual = run.scene.tracker.traffic.at(boxes, np.zeros(3, bool), SIZE)
    assert usual.heading == pytest.approx([-1, -1, 0], abs=0.3)
    assert usual.oversize == pytest.approx([0, np.log(3), 0], abs=0.3)


def test_a_car_that_drives_in_where_another_has_just_left_is_another():
    def boxes(t):
        leaving, coming = (
            box("car", 900 + 160 * t, 500 + 130 * t, 260, 160),
            box("car", 1420 - 260 * (t - 2.6), 680, 240, 140),
        )
        return [leaving] * (t < 2.4) + [coming] * (t > 2.6)

    assert replay(boxes, 6, fps=5).totals == {"car": 2}


def test_a_fast_car_counts_though_its_last_box_lay_within_another():
    def boxes(t):
        stray = [box("car", 600, 700, 400, 300, 0.7)] * (t == 0.5)
        return [box("car", 600, 150 + 1000 * t, 120, 100)] * (t <= 0.5) + stray

    assert replay(boxes, 3, ACROSS, fps=20).crossings == {("in", "car"): 1}


@pytest.mark.parametrize(
    ("speed", "behind", "aside", "crossings"),
    [
        pytest.param(250, 155, 0, {"car": 1}, id="a trailer"),
        pytest.param(250, 155, 30, {"car": 1}, id="a trailer that is seen at a slant"),
        pytest.param(250, 180, 0, {"car": 1, "bus": 1}, id="the road shows between them"),
        pytest.param(100, 155, 0, {"car": 1, "bus": 1}, id="a slow queue"),
        pytest.param(250, 155, 40, {"car": 1, "bus": 1}, id="in the next lane"),
    ],
)
def test_what_touches_a_vehicle_and_keeps_to_its_path_at_speed_is_its_trailer(speed, behind, aside, crossings):
    def boxes(t):
        x = speed * t - 60
        return [box("car", x, 400, 140, 70, 0.5, 0.2), box("bus", x - behind, 400 + aside, 170, 110, 0.6, 0.8)]

    run = Replay(UPRIGHT, moving=True).play(boxes, 1700 / speed).finish()
    assert run.crossings == {("in", name): count for name, count in crossings.items()}


def test_a_lorry_close_behind_a_small_car_is_not_its_trailer():
    def boxes(t):
        x = 350 * t - 40
        return [box("car", x, 400, 90, 50, 0.7, 0.2), box("truck", x - 175, 400, 270, 140, 0.6, 0.8)]

    assert Replay(UPRIGHT, moving=True).play(boxes, 5).finish().crossings == {("in", "car"): 1, ("in", "truck"): 1}


def test_a_near_car_that_falls_into_two_boxes_as_it_leaves_the_picture_is_one():
    def boxes(t):
        y = 200 + 280 * t
        front, roof = box("car", 400, y, 170, 180, 0.7, 0.3), box("car", 405, y - 100, 180, 150, 0.6, 0.7)
        return [front] * (y < 850) + [roof] * (750 < y < 950)

    assert Replay(moving=True).play(boxes, 6, fps=5).finish().totals == {"car": 1}
