"""While nothing changes, the tracker matches its boxes only once a second."""

from dataclasses import replace

import numpy as np
import pytest

import counter
from counter.pipeline.scene import Scene
from counter.track.lifetimes import PARKED_MAX_AGE_S
from tests.footage import MIDDLE, traffic, write_video
from tests.replay import UPRIGHT, Replay, box

BAY = {"zones": {"bay": [[0.3, 0.3], [0.45, 0.3], [0.45, 0.5], [0.3, 0.5]]}}


def played(run, boxes_at, from_s, to_s, is_still):
    run.flow = replace(run.flow, is_still=is_still)
    return run.play(boxes_at, to_s - from_s, from_s=from_s)


def parks_and_leaves(t):
    return [box("car", min(100 + 200 * t, 500) + 200 * max(0, t - 20), 300)]


def visit(is_still):
    run = played(Replay(UPRIGHT | BAY), parks_and_leaves, 0, 2.5, False)
    played(run, parks_and_leaves, 2.5, 20, is_still)
    hits = run.scene.tracker.tracks[0].hits
    return played(run, parks_and_leaves, 20, 23, False).finish(), hits


def test_a_car_that_parks_in_a_still_street_has_the_same_path_and_events_for_less_work():
    (rested, rested_hits), (watched, watched_hits) = visit(True), visit(False)
    assert rested_hits < watched_hits / 3
    assert [(one.name, one.direction) for one in rested.events] == [("bay", "in"), ("bay", "out"), ("line", "in")]
    assert [event.time_s for event in rested.events] == pytest.approx([one.time_s for one in watched.events], abs=0.02)
    points, expected = (np.concatenate([one.tracked.points for one in run.updates]) for run in (rested, watched))
    assert points[["track", "time_s"]].tolist() == expected[["track", "time_s"]].tolist()
    assert points["xyxy"] == pytest.approx(expected["xyxy"], abs=2)


def test_someone_who_creeps_too_slowly_to_change_the_picture_is_still_followed_at_every_look():
    def creeps(t):
        return [box("pedestrian", 300 + 15 * t, 300, 30, 80)]

    run = played(played(Replay(), creeps, 0, 0.1, False), creeps, 0.1, 6, True)
    assert [track.hits for track in run.scene.tracker.tracks] == [60]


@pytest.mark.parametrize(("gone_s", "tracks"), [(PARKED_MAX_AGE_S - 5, 1), (PARKED_MAX_AGE_S + 5, 0)])
def test_a_parked_car_that_has_gone_is_forgotten_as_soon_in_a_still_street(gone_s, tracks):
    run = played(Replay(), lambda t: [box("car", 500, 300)], 0, 5, False)
    assert len(played(run, lambda t: [], 5, 5 + gone_s, True).scene.tracker.tracks) == tracks


def test_footage_is_still_between_its_vehicles_and_never_while_one_is_in_view(blobs, tmp_path, monkeypatch):
    advance, blocks_at, still_s = Scene.advance, traffic(2, 12), []

    def noted(scene, look, box_filter):
        still_s.extend([look.time_s] * look.flow.is_still)
        return advance(scene, look, box_filter)

    monkeypatch.setattr(Scene, "advance", noted)
    counter.count(write_video(tmp_path / "road.mp4", blocks_at, 15), MIDDLE, output=tmp_path / "run", video=False)
    assert set(range(6, 10)) <= {int(time_s) for time_s in still_s}
    assert [time_s for time_s in still_s if blocks_at(time_s)] == []
