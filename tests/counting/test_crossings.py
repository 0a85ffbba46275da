import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from counter.config import load_site
from counter.core.boxes import POINT
from counter.counting.crossings import Crossings
from tests.replay import box, replay

SITE = load_site({"lines": {"a": [[0.5, 0], [0.5, 1]]}, "zones": {"z": [[0.2, 0.2], [0.7, 0.3], [0.6, 0.8]]}})


def wandering(seed, tracks=5, steps=80):
    random = np.random.default_rng(seed)
    places = 50 + random.normal(0, 4, (steps, tracks, 2)).cumsum(axis=0)
    rows = [
        (n + 1, step / 2, (x - 5, y - 10, x + 5, y)) for step in range(steps) for n, (x, y) in enumerate(places[step])
    ]
    return np.array(rows, POINT)


def events_of(pieces):
    crossings = Crossings(SITE, (100, 100))
    events = [event for piece in pieces for event in crossings.update(piece)]
    return sorted(events + crossings.update(np.empty(0, POINT), range(1, 6)))


@given(st.integers(0, 10_000), st.integers(2, 400))
@pytest.mark.long
def test_events_do_not_depend_on_how_points_are_batched(seed, pieces):
    points = wandering(seed)
    assert events_of(np.array_split(points, pieces)) == events_of([points])


@given(st.integers(0, 10_000))
def test_each_entry_to_a_zone_has_one_exit(seed):
    events = events_of([wandering(seed)])
    for track in range(1, 6):
        directions = [event.direction for event in events if (event.track, event.kind) == (track, "zone")]
        assert directions == ["in", "out"] * (len(directions) // 2)


@pytest.mark.parametrize(("across", "lane"), [(-170, "right"), (170, "left"), (0, "middle")])
def test_a_long_vehicle_at_a_slant_is_counted_in_the_lane_of_its_wheels(across, lane):
    ends = {"left": (0.3, 0.47), "middle": (0.47, 0.53), "right": (0.53, 0.7)}
    site = {"lines": {name: [[start, 0.5], [end, 0.5]] for name, (start, end) in ends.items()}}
    run = replay(lambda t: [box("bus", 640 + across * (t - 2), 360 - 90 * (t - 2), 240, 160)], 4, site)
    assert [event.name for event in run.events] == [lane]
