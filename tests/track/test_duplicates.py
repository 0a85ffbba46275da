"""One road user may give several boxes, most of all at night."""

import pytest

from tests.replay import ACROSS, UPRIGHT, Replay, box, replay

BODY = ("car", 0, 0, 100, 80, 0.3)
CASES = {
    "lamps": [BODY, ("car", 0, 0, 70, 30, 0.25)],
    "a beam ahead": [BODY, ("car", 0, 85, 100, 80, 0.06)],
    "a reflection on a wet road": [BODY, ("car", 5, 50, 90, 75, 0.22)],
    "a lamp taken for a person": [BODY, ("pedestrian", 30, 0, 25, 40, 0.15)],
}


def night(parts_at, seconds=4):
    def boxes(t):
        return [box(name, 600 + dx, 120 + 120 * t + dy, *rest) for name, dx, dy, *rest in parts_at(t)]

    return Replay(ACROSS, moving=True).play(boxes, seconds, fps=15).finish()


@pytest.mark.parametrize("parts", CASES.values(), ids=CASES)
def test_a_part_of_a_faint_vehicle_adds_none(parts):
    run = night(lambda t: parts)
    assert (run.crossings, run.totals) == ({("in", "car"): 1}, {"car": 1})


def test_lamps_that_outlast_the_body_are_the_same_vehicle():
    run = night(lambda t: CASES["lamps"][t > 2.5 :])
    assert (run.crossings, run.totals) == ({("in", "car"): 1}, {"car": 1})


@pytest.mark.parametrize(
    "other", [("car", 115, 0, 100, 80, 0.08), ("car", 0, -110, 100, 80, 0.08)], ids=["beside", "behind"]
)
def test_a_fainter_neighbour_is_another_vehicle(other):
    assert night(lambda t: [BODY, other]).crossings == {("in", "car"): 2}


@pytest.mark.parametrize(("every", "people"), [(1, 2), (3, 1), (4, 1)])
def test_a_box_that_comes_and_goes_within_a_walker_is_a_part_and_a_steady_one_is_a_companion(every, people):
    def boxes(t):
        x = 400 + 100 * t
        within = [box("pedestrian", x + 17, 440, 50, 100, 0.4, looks=2)] * (round(t * 10) % every == 0)
        return [box("pedestrian", x, 500, 60, 160, looks=1), *within]

    assert replay(boxes, 5, UPRIGHT).crossings == {("in", "pedestrian"): people}


@pytest.mark.parametrize("overlap", [8, 16, 40])
def test_a_rider_seen_from_the_front_is_one_with_the_motorcycle(overlap):
    def boxes(t):
        y = 200 + 100 * t
        return [box("motorcycle", 600, y, 50, 80, 0.7), box("pedestrian", 600, y - 80 + overlap, 54, 62, 0.6)]

    run = replay(boxes, 4, ACROSS)
    assert (run.crossings, run.totals) == ({("in", "motorcycle"): 1}, {"motorcycle": 1})
