import numpy as np
import pytest

from counter.config import load_site
from counter.core.boxes import POINT
from counter.counting.crossings import Event
from counter.counting.crosswalks import Crosswalks, crosswalk_ways
from counter.counting.stored_tracks import recounted_events
from tests.runs import CROSSROADS, SIZE, trip, turning

SITE = load_site(CROSSROADS)


def events_of(one, site=SITE):
    points = np.zeros(len(one.places), POINT)
    x, y = one.places.real, one.places.imag
    points["time_s"], points["xyxy"] = one.times_s, np.transpose([x - 10, y - 40, x + 10, y])
    return Crosswalks(site, SIZE).events(0, one.name, list(recounted_events(site, SIZE, [(points, [0])])), points)


def passages(one, site=SITE):
    return [(event.name, event.direction) for event in events_of(one, site) if event.kind == "crosswalk"]


def walk(*corners, name="pedestrian"):
    return trip(corners, 0, 12, name)


@pytest.mark.parametrize(
    ("corners", "expected"),
    [
        ([330 + 320j, 670 + 320j], [("north", "eastbound")]),
        ([670 + 680j, 330 + 680j], [("south", "westbound")]),
        ([720 + 330j, 720 + 670j], [("east", "southbound")]),
        ([280 + 670j, 280 + 330j], [("west", "northbound")]),
        ([330 + 440j, 670 + 420j], [("north", "eastbound")]),
        ([330 + 150j, 670 + 150j], [("north", "eastbound")]),
        ([330 + 280j, 670 + 320j], [("north", "eastbound")]),
        ([470 + 320j, 670 + 320j], [("north", "eastbound")]),
        ([330 + 320j, 670 + 320j, 330 + 320j], [("north", "eastbound"), ("north", "westbound")]),
        ([330 + 320j, 680 + 320j, 680 + 670j], [("north", "eastbound"), ("east", "southbound")]),
        ([330 + 320j, *[520 + 320j, 480 + 320j] * 4, 670 + 320j], [("north", "eastbound")]),
        ([330 + 320j, 450 + 320j, 330 + 320j], []),
        ([360 + 100j, 360 + 340j], []),
        ([330 + 50j, 670 + 50j], []),
    ],
    ids=[
        *("north", "south", "east", "west", "far inside the line", "far outside it", "over it at a slant"),
        *("first seen on the way", "and back", "two legs", "waits on an island", "turns back", "along the pavement"),
        "further up the road",
    ],
)
def test_a_pedestrian_counts_by_leg_and_direction(corners, expected):
    assert passages(walk(*corners)) == expected
    both_ways = [event.name for event in events_of(walk(*corners)) if event[2::2] == ("movement", "crossing")]
    assert both_ways == [leg for leg, _ in expected]


@pytest.mark.parametrize("cut", [0.2, 0.4, 0.6, 0.8])
def test_a_broken_track_counts_once(cut):
    whole = walk(330 + 320j, 670 + 320j)
    assert passages(whole.part(0, cut)) + passages(whole.part(cut, 1)) == [("north", "eastbound")]


def test_the_middle_of_a_leg_follows_a_slanted_view():
    def slanted(x, y):
        return x + 0.6 * (y - 0.5), y

    site = load_site(
        CROSSROADS | {"lines": {name: [slanted(*end) for end in ends] for name, ends in SITE.lines.items()}}
    )
    start, end = (1000 * complex(*slanted(x, 0.42)) for x in (0.45, 0.65))
    assert passages(walk(start, end), site) == [("north", "eastbound")]


@pytest.mark.parametrize("legs", ["NEW", "NS", "NE", "N"])
def test_with_fewer_legs(legs):
    site = load_site(CROSSROADS | {"legs": {name: point for name, point in SITE.legs.items() if point in legs}})
    assert passages(walk(670 + 310j, 330 + 310j), site) == [("north", "westbound")]
    assert crosswalk_ways(site, "north") == ("eastbound", "westbound")


def test_a_cyclist_on_the_crosswalk_is_no_pedestrian():
    (event,) = events_of(walk(330 + 280j, 670 + 320j, name="bicycle"))
    assert event[2:5] == ("crosswalk", "north", "eastbound")


@pytest.mark.parametrize("way", ["WE", "NE", "NW", "NN"])
@pytest.mark.parametrize("part", [(0, 1), (0, 0.7), (0.3, 0.7)])
def test_a_cyclist_in_the_traffic_is_on_no_crosswalk(way, part):
    assert events_of(turning(*way, 0, "bicycle").part(*part)) == []


def test_a_car_is_on_no_crosswalk():
    assert events_of(walk(330 + 320j, 670 + 320j, name="car")) == []


def test_a_pedestrian_who_was_added_by_eye_counts_with_no_direction():
    added = Event(5, -1, "line", "north", "in", (0, 0, 0, 0))
    events = Crosswalks(SITE, SIZE).events(-1, "pedestrian", [added], np.empty(0, POINT))
    assert [event[2:5] for event in events] == [("crosswalk", "north", "unknown"), ("movement", "north", "crossing")]
