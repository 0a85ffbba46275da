"""A camera that cannot see, and one that is moved."""

import cmath
import math
import re
import subprocess

import cv2
import numpy as np
import pytest

import counter
from counter.config import load_site
from counter.core.incidents import pose_at
from counter.pipeline.health.camera_health import CameraHealth
from counter.pipeline.health.freeze import Freeze
from counter.pipeline.health.registration import Registration
from counter.recount import recount
from counter.report.events import all_events
from counter.store.reader import StoredRun
from counter.video.sources import open_source
from tests.footage import MIDDLE, street, traffic, write_video
from tests.replay import Replay, box

# Cars drive along y = 150, and only the first line reaches it.
LANES = {"lines": {"near": [[0.5, 0.75], [0.5, 0.55]], "far": [[0.5, 0.55], [0.5, 0.3]]}}


def with_clock(image, time_s):
    return cv2.putText(image.copy(), f"2026-03-10 08:00:{time_s:05.2f}", (4, 14), 0, 0.4, (255, 255, 255))


def video_loss(colour):
    return cv2.putText(np.full((240, 320, 3), colour, np.uint8), "VIDEO LOSS", (100, 125), 0, 0.6, (255, 255, 255), 2)


def covered(time_s):
    shade = np.linspace(60, 130, 320)[:, None] + np.random.default_rng(round(time_s * 10)).normal(0, 2, (240, 320, 1))
    return shade.repeat(3, axis=2).astype(np.uint8)


def moved(image, down):
    return cv2.warpAffine(image, np.array([[1, 0, 0], [0, 1, down]], float), (320, 240), borderMode=cv2.BORDER_REFLECT)


@pytest.fixture
def count(blobs, tmp_path):
    """Gives the crossings, the gaps and the cautions of a video."""

    def run(path, site=MIDDLE):
        result = counter.count(path, site, output=tmp_path / "run", video=False)
        with StoredRun(result.folder) as stored:
            crossings = [(event.name, round(event.time_s)) for event in stored.events()]
            return crossings, stored.gaps(), " ".join(result.summary["warnings"])

    return run


@pytest.mark.parametrize(
    ("during", "until_s", "reason"),
    [
        pytest.param(covered, 12, "blank", id="covered lens"),
        pytest.param(lambda time_s: video_loss((200, 30, 10)), 12, "blank", id="blue screen"),
        pytest.param(lambda time_s: video_loss((0, 0, 0)), 12, "blank", id="black screen"),
        pytest.param(lambda time_s: street(6, traffic(6.5)(6)), 12, "frozen", id="frozen with a car in view"),
        pytest.param(lambda time_s: street(6), 60, "frozen", id="frozen and empty"),
        pytest.param(
            lambda time_s: street(time_s, traffic(7.5, 11)(time_s), scene=1), 14, "view on which", id="turned away"
        ),
        pytest.param(lambda time_s: street(time_s, scene=1) // 2, 14, "view on which", id="turned to the shade"),
    ],
)
def test_a_camera_that_cannot_see_is_a_gap_behind_a_ticking_clock(tmp_path, count, during, until_s, reason):
    def picture(time_s, blocks):
        return with_clock(during(time_s) if 6 <= time_s < until_s else street(time_s, blocks), time_s)

    cars = traffic(2, until_s + 3, *[6.5] * int(during(6)[135, 115, 2] > 225 > during(6)[135, 115, 0]))
    path = write_video(tmp_path / "a.mp4", cars, until_s + 5, 5, picture=picture, options={"crf": "23", "g": "10"})
    crossings, gaps, cautions = count(path)
    assert crossings == [("middle", 2), ("middle", until_s + 3)]
    # With nobody in view, a freeze shows only once the encoder has run out of ways to round it.
    assert gaps == [(pytest.approx(6, abs=10 if until_s > 35 else 0.5), pytest.approx(until_s, abs=0.5))]
    assert reason in cautions


def test_a_quiet_street_that_was_encoded_again_is_no_gap(tmp_path, program, count):
    camera = write_video(tmp_path / "a.mp4", traffic(2), 60, 5, options={"crf": "30", "g": "75"})
    subprocess.run([program("ffmpeg"), "-v", "error", "-i", camera, "-g", "5", tmp_path / "b.mp4"], check=True)
    assert count(tmp_path / "b.mp4")[:2] == ([("middle", 2)], [])


@pytest.mark.parametrize(
    "down",
    [lambda time_s: -40 * (time_s > 7.5), lambda time_s: -np.clip(5 * time_s - 25, 0, 40)],
    ids=["knock", "drift"],
)
def test_a_camera_that_moves_keeps_its_lines_on_the_road(tmp_path, count, down):
    def picture(time_s, blocks):
        return with_clock(moved(street(time_s, blocks), down(time_s)), time_s)

    path = write_video(tmp_path / "a.mp4", traffic(2, 8, 12, 16), 18, 10, picture=picture)
    crossings, gaps, cautions = count(path, LANES)
    assert (crossings, gaps) == ([("near", at_s) for at_s in (2, 8, 12, 16)], [])
    assert re.search("The camera moved at 0:00:0[89]", cautions)
    with StoredRun(recount(tmp_path / "run", load_site(LANES), output=tmp_path / "again")) as again:
        assert [(event.name, round(event.time_s)) for event in again.events()] == crossings


def test_lines_and_speeds_hold_under_a_drone_that_sinks_and_turns(blobs, tmp_path):
    def picture(time_s, blocks):
        matrix = cv2.getRotationMatrix2D((160, 120), time_s * 0.8, 1 + time_s / 50)
        return cv2.warpAffine(street(time_s, blocks), matrix, (320, 240), borderMode=cv2.BORDER_REFLECT)

    lines = {name: [[0.7, start[1]], [0.7, end[1]]] for name, (start, end) in LANES["lines"].items()}
    ground = {"corners": [[0.1, 0.3], [0.9, 0.3], [0.9, 0.9], [0.1, 0.9]], "width_m": 25.6, "length_m": 14.4}
    path = write_video(tmp_path / "a.mp4", traffic(2, 8, 15), 18, 10, picture=picture)
    result = counter.count(path, {"lines": lines, "ground": ground}, output=tmp_path / "run", video=False)
    with StoredRun(result.folder) as run:
        assert [(event.name, event.speed_kmh) for event in all_events(run)] == [("near", pytest.approx(32.4, 0.05))] * 3
        pose = pose_at(run.info.incidents, 18, run.info.size)
    assert pose.turn == pytest.approx(cmath.rect(1.36, math.radians(-14.4)), abs=0.03)


@pytest.mark.parametrize(
    ("later", "offset", "lost"),
    [(lambda time_s: moved(street(time_s), 48), 24, False), (lambda time_s: street(time_s, scene=1), 0, True)],
    ids=["knocked", "turned away"],
)
def test_a_run_that_starts_part_way_finds_where_the_camera_points(tmp_path, later, offset, lost):
    def picture(time_s, blocks):
        return video_loss(0) if time_s < 2 else street(time_s) if time_s < 70 else later(time_s)

    source = open_source([str(write_video(tmp_path / "a.mp4", traffic(), 200, 1, picture=picture))])
    camera = CameraHealth()
    camera.catch_up(source, 190)
    assert (camera.registration.offset.tolist(), camera.registration.lost) == (
        pytest.approx([0, offset], abs=0.5),
        lost,
    )


def test_a_webcam_that_repeats_one_frame_is_frozen_within_seconds():
    freeze, frozen = Freeze(), []
    for index in range(80):
        shot = min(index, 30)
        freeze.shows_life(index / 10, street(shot)[::2, ::2, 0].copy(), shot, np.empty((0, 4), int), moving=False)
        frozen.append(freeze.is_frozen(index / 10))
    assert frozen == [False] * 61 + [True] * 19


def thumbnail(scene, gain=1.0):
    return (street(0, scene=scene)[::2, ::2, 0] * gain).astype(np.uint8)


@pytest.mark.parametrize(
    "view",
    [
        pytest.param(lambda time_s: thumbnail(0) if time_s < 20 else thumbnail(1, 0.2), id="lamps go out"),
        pytest.param(lambda time_s: thumbnail(int(20 <= time_s < 22)), id="a lorry fills the picture"),
        pytest.param(lambda time_s: thumbnail(int(time_s >= 2)), id="it is being put up"),
        pytest.param(
            lambda time_s: cv2.addWeighted(thumbnail(0), 1 - time_s / 900, thumbnail(1), time_s / 900, 0), id="dusk"
        ),
    ],
)
def test_other_light_or_a_passing_lorry_neither_loses_nor_moves_the_view(view):
    registration = Registration()
    for time_s in [*range(40), *range(40, 900, 10)]:
        registration.update(time_s, view(time_s), np.zeros(2), blank=False)
        assert not (registration.lost or registration.offset.any())


def test_a_box_that_wanders_over_a_quiet_doorway_does_not_make_it_frozen():
    run = Replay().play(lambda t: [box("pedestrian", 300 + 150 * t, 400, 40, 110)], 3)
    assert run.scene.tracker.road_users() and not run.scene.tracker.any_moving()
    assert not [
        incident
        for update in run.play(lambda t: [], 6, from_s=3).updates
        for incident in update.incidents
        if incident.kind == "frozen"
    ]


@pytest.mark.parametrize("seed", range(3))
def test_trees_in_the_wind_do_not_rock_the_lines_of_a_camera_that_has_sagged(seed):
    random, registration, turns = np.random.default_rng(seed), Registration(), []
    x, y = np.meshgrid(np.arange(160, dtype=np.float32), np.arange(120, dtype=np.float32))
    for time_s in range(40):
        sway = (
            cv2.resize(random.normal(0, 0.6, (4, 5, 2)).astype(np.float32), (160, 120)) * (abs(x - 80) > 30)[..., None]
        )
        view = cv2.remap(thumbnail(0), x + sway[..., 0], y + sway[..., 1], cv2.INTER_LINEAR)
        sag = cv2.getRotationMatrix2D((80, 60), 1.5 * (time_s >= 3), 1)
        registration.update(time_s, cv2.warpAffine(view, sag, (160, 120)), np.zeros(2), blank=False)
        turns.append(registration.turn)
    assert turns[-1] == pytest.approx(cmath.rect(1, math.radians(-1.5)), abs=0.01)
    assert np.count_nonzero(np.diff(turns[5:])) <= 2
