import numpy as np
import pytest

from tests.replay import ACROSS, UPRIGHT, Replay, box, replay


def test_a_weak_box_keeps_a_track_alive_but_starts_none():
    site = UPRIGHT | {"conf": 0.5}
    assert replay(lambda t: [box("car", 300 + 100 * t, 300, score=0.45)], 6, site).totals == {}
    fading = replay(lambda t: [box("car", 300 + 100 * t, 300, score=0.8 if t < 1 else 0.2)], 6, site)
    assert fading.crossings == {("in", "car"): 1}


def test_a_class_can_have_its_own_conf():
    site = {"conf": 0.7, "thresholds": {"pedestrian": {"conf": 0.4}}}
    run = replay(lambda t: [box("car", 300, 300, score=0.6), box("pedestrian", 800, 300, score=0.6)], 2, site)
    assert run.totals == {"pedestrian": 1}


def test_a_faint_box_is_a_road_user_only_if_it_travels():
    assert replay(lambda t: [box("pedestrian", 500, 300, 20, 50, 0.27)], 10).totals == {}
    assert replay(lambda t: [box("pedestrian", 500 + 30 * t, 300, 20, 50, 0.27)], 10).totals == {"pedestrian": 1}


@pytest.mark.parametrize(("shade_after", "people"), [(0.2, 1), (0.8, 2)])
def test_a_walker_is_known_again_behind_a_sign_by_colour(shade_after, people):
    def boxes(t):
        return (
            [] if 3 < t < 5.5 else [box("pedestrian", 400 + 60 * t, 400, 40, 110, shade=0.2 if t < 4 else shade_after)]
        )

    run = replay(boxes, 9, UPRIGHT)
    assert (run.totals["pedestrian"], run.crossings["in", "pedestrian"]) == (people, 2 - people)


def test_the_ground_point_stays_put_when_feet_are_hidden():
    def boxes(t):
        hidden = 55 * (2 < t < 3)
        return [box("pedestrian", 400 + 50 * t, 395 - hidden, 45, 130 - hidden)]

    run = replay(boxes, 5, ACROSS)
    assert (run.crossings, run.totals) == ({}, {"pedestrian": 1})


def test_someone_whose_feet_are_below_the_frame_crosses_a_line_drawn_to_its_edge():
    def boxes(t):
        return [box("pedestrian", 300 + 200 * t, 800 + 60 * t, 250, 600)]

    assert replay(boxes, 4, UPRIGHT).crossings == {("in", "pedestrian"): 1}
    assert replay(boxes, 4, {"lines": {"line": [[0.5, 0.9], [0.5, 0]]}}).crossings == {}


@pytest.mark.parametrize(("whole", "part"), [("truck", "car"), ("pedestrian", "pedestrian")])
def test_a_part_of_a_road_user_is_not_another(whole, part):
    run = replay(
        lambda t: [box(whole, 300 + 150 * t, 400, 200, 200), box(part, 330 + 150 * t, 330, 100, 110, 0.7)], 4, UPRIGHT
    )
    assert run.crossings == {("in", whole): 1}


@pytest.mark.parametrize(("far_score", "far_height", "cars"), [(0.25, 20, 2), (0.8, 50, 1)], ids=["distant", "U-turn"])
def test_a_car_that_fades_into_the_distance_is_not_the_one_that_comes_out_of_it(far_score, far_height, cars):
    def boxes(t):
        y, height, score = (
            np.interp(abs(t - 5), [1, 4], ends) for ends in ([200, 600], [far_height, 100], [far_score, 0.9])
        )
        return [box("car", 600, y, 1.2 * height, height, score)]

    run = replay(boxes, 10, ACROSS)
    assert (run.totals, run.crossings) == ({"car": cars}, {("in", "car"): 1, ("out", "car"): 1})


def test_a_scooter_that_is_called_a_car():
    run = replay(
        lambda t: [box("car", 300 + 150 * t, 400, 80, 70), box("pedestrian", 300 + 150 * t, 365, 45, 70, 0.4)], 4
    )
    assert run.totals == {"motorcycle": 1}


def test_an_ignored_area_hides_what_stands_in_it():
    site = {"ignore": [[[0, 0], [0.5, 0], [0.5, 1], [0, 1]]]}
    run = replay(lambda t: [box("car", 300, 300), box("car", 200, 760), box("bus", 900, 300)], 2, site)
    assert run.totals == {"bus": 1}


def test_what_was_parked_before_an_outage_is_not_counted_again_after_it():
    def boxes(t):
        return [box("car", 300, 300), box("bus", 500 + 50 * (t % 100), 600)]

    run = Replay(UPRIGHT).play(boxes, 2.5)
    run.look(1004, boxes(1004), gap_s=1001.5)
    run.play(boxes, 3, from_s=1004.1).finish()
    assert (run.totals, run.crossings) == ({"car": 1, "bus": 2}, {})


def test_zone_entries_and_exits():
    site = {"zones": {"bay": [[0.4, 0.3], [0.6, 0.3], [0.6, 0.6], [0.4, 0.6]]}}
    run = Replay(site).play(lambda t: [box("car", 312 + 100 * t, 300), box("bus", 600, 420)], 4)
    assert run.scene.occupancy() == {"bay": 2}
    run.play(lambda t: [box("car", 312 + 100 * t, 300), box("bus", 600, 420)], 3, from_s=4).finish()
    assert sorted((event.time_s, event.direction) for event in run.events) == [
        (0, "in"),
        (pytest.approx(2, abs=0.1), "in"),
        (pytest.approx(4.56, abs=0.1), "out"),
    ]


def test_a_zone_narrower_than_the_walker_is_tall():
    site = {"zones": {"strip": [[0.1, 0.5], [0.9, 0.5], [0.9, 0.535], [0.1, 0.535]]}}
    run = replay(lambda t: [box("pedestrian", 600, 260 + 50 * t, 45, 120)], 5, site)
    assert [event.direction for event in run.events] == ["in", "out"]


def test_a_car_parked_just_inside_a_bay_occupies_it():
    site = {"zones": {"bay": [[0.3, 0.5], [0.7, 0.5], [0.7, 0.9], [0.3, 0.9]]}}
    run = Replay(site).play(lambda t: [box("car", 600, min(200 + 80 * t, 366), 120, 100)], 9)
    assert run.scene.occupancy() == {"bay": 1}
    assert [(event.direction, event.time_s) for event in run.events] == [("in", pytest.approx(2, abs=0.1))]


def test_a_faint_vehicle_that_never_moves_is_a_sign_unless_conf_was_set():
    def boxes(t):
        return [box("bus", 500, 300, score=0.55 if 3 < t < 4 else 0.33)]

    assert replay(boxes, 20).totals == {}
    assert replay(boxes, 20, {"conf": 0.3}).totals == {"bus": 1}


@pytest.mark.parametrize(
    ("faint", "cars"),
    [
        (box("car", 620, 300, score=0.3), 2),
        (box("car", 620, 300, score=0.15), 1),
        (box("car", 1000, 300, score=0.3), 1),
        (box("car", 680, 300, 200, 160, 0.3), 1),
    ],
    ids=["alike", "barely seen", "far off", "too large"],
)
def test_a_faint_vehicle_that_never_moves_is_parked_if_one_of_its_size_is_parked_beside_it(faint, cars):
    assert Replay(moving=True).play(lambda t: [box("car", 500, 300), faint], 10).finish().totals == {"car": cars}


@pytest.mark.parametrize(("better_s", "cars"), [(4, 1), (25, 2)])
def test_what_has_long_stood_too_faint_needs_as_long_a_spell_of_better_scores_to_be_parked(better_s, cars):
    def boxes(t):
        return [box("car", 500, 300), box("car", 620, 300, score=0.3 if 15 < t < 15 + better_s else 0.08)]

    assert replay(boxes, 45).totals == {"car": cars}


def test_a_car_that_pulls_up_beside_a_sign_does_not_make_it_a_parked_car():
    def boxes(t):
        return [box("car", min(100 + 100 * t, 500), 300), box("car", 620, 300, score=0.3)]

    assert replay(boxes, 15).totals == {"car": 1}


def test_a_car_that_queued_half_hidden_counts_when_it_moves_off():
    def boxes(t):
        x = 400 + 150 * max(0, t - 20)
        hider = [box("truck", 410, 330, 200, 160, 0.6)] * (t < 20)
        return [*hider, box("car", x, 300, score=0.52 if t < 20 else 0.7)]

    assert replay(boxes, 25, UPRIGHT).crossings == {("in", "car"): 1}


@pytest.mark.parametrize("fps", [5, 10, 25])
@pytest.mark.parametrize("speed", [100, 250])
def test_a_car_passes_under_a_gantry_that_hides_the_line(fps, speed):
    def boxes(t):
        bottom = 100 + speed * t
        parts = ((bottom - 80, min(bottom, 340)), (max(bottom - 80, 380), bottom))
        return [box("car", 600, to, 100, to - start, 0.8 * (to - start) / 80) for start, to in parts if to - start > 20]

    run = replay(boxes, 520 / speed, ACROSS, fps)
    assert (run.crossings, run.totals) == ({("in", "car"): 1}, {"car": 1})


@pytest.mark.parametrize(
    ("mount_score", "speed", "name"), [(0.07, 100, "bicycle"), (0.07, 600, "motorcycle"), (0.5, 100, "motorcycle")]
)
def test_what_can_hardly_be_seen_under_a_slow_rider_is_a_bicycle(mount_score, speed, name):
    def boxes(t):
        x = 100 + speed * t
        return [box("pedestrian", x, 380, 50, 110, 0.3), box("motorcycle", x, 400, 100, 70, mount_score)]

    assert replay(boxes, 1000 / speed, fps=15).totals == {name: 1}
