from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

import counter
from counter.detect.classifier import TYPES, log_softmax
from counter.runs.job import make_job
from counter.runs.opening import open_run
from counter.store.checkpoint import state_in
from counter.store.reader import StoredRun
from counter.store.writer import RunWriter
from counter.track.car_sizes import CarSizes
from counter.tune.tuning import tune_to_count
from counter.video.frame import Frame
from tests.footage import MIDDLE, BlobBackend, record_of, stored, street, traffic, write_video


class RoofClassifier:
    """Takes a block with a white patch for a van, which the stand-in network cannot tell."""

    def __init__(self):
        self.crops = []

    def __call__(self, crop):
        self.crops.append(crop)
        is_van = (crop.min(axis=2) > 220).mean() > 0.02
        return log_softmax(8.0 * (np.array(TYPES) == ("van" if is_van else "car")))


@pytest.fixture
def classifier(monkeypatch, blobs):
    model = replace(BlobBackend().model(), classifier=RoofClassifier())
    monkeypatch.setattr("counter.detect.models.load_model", lambda *args: model)
    return model.classifier


@pytest.fixture
def car_and_van(tmp_path):
    def picture(time_s, blocks):
        image = street(time_s, blocks)
        for _, (left, top, right, _) in traffic(6)(time_s):
            cv2.rectangle(image, (round(left) + 15, top + 8), (round(right) - 15, top + 18), (255, 255, 255), -1)
        return image

    return write_video(tmp_path / "street.mp4", traffic(2.5, 6), seconds=9, picture=picture)


def pictures(folder):
    return stored(folder, lambda run: [run.picture(user.id) for user in run.tracks()])


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


@pytest.mark.parametrize(
    "sheet", ["direction,cars,vans\nin,1,1\nout,0,0\n", "time,direction,class\n2.5,in,car\n6,in,van\n"]
)
def test_tuning_adds_a_sheets_vans_to_its_cars(classifier, car_and_van, tmp_path, monkeypatch, sheet):
    monkeypatch.setattr("counter.tune.sweep.SCENARIOS", {})
    job, path = make_job(car_and_van, MIDDLE, class_scheme="survey"), tmp_path / "count.csv"
    path.write_text(sheet)
    sweep = tune_to_count(job, path).sweep
    assert sweep.scores[sweep.chosen].tuning == 0
    path.write_text("direction,vans\nin,1\n")
    with pytest.raises(counter.InputError, match="cannot tell 'van' from 'car'"):
        tune_to_count(job, path)


def test_a_van_is_a_car_until_the_scheme_tells_them_apart(classifier, car_and_van, tmp_path):
    basic = counter.count(car_and_van, MIDDLE, output=tmp_path / "basic", video=False)
    survey = counter.count(car_and_van, MIDDLE, output=tmp_path / "survey", class_scheme="survey", video=False)
    assert basic.lines["middle"]["in"] == {"car": 2, "truck": 0, "pedestrian": 0}
    assert survey.lines["middle"]["in"] == {"car": 1, "van": 1, "truck": 0, "pedestrian": 0}
    assert len(classifier.crops) <= 2 * 2 * 4  # and not one for each look


def test_only_what_is_no_plain_car_keeps_a_picture(classifier, car_and_van, tmp_path):
    car, van = pictures(counter.count(car_and_van, MIDDLE, output=tmp_path / "run", video=False).folder)
    assert car is None
    height, width, _ = decoded(van).shape
    assert (width, height) == pytest.approx((56, 34), abs=5)
    assert decoded(van)[height // 2 - 2, width // 2].min() > 200


def test_under_blur_nothing_sharp_is_stored(classifier, car_and_van, tmp_path, monkeypatch):
    checkpoints = []
    save = RunWriter.save
    monkeypatch.setattr("counter.runs.sinks.store_sink.StoreSink.pause", lambda record: record._save())
    monkeypatch.setattr(RunWriter, "save", lambda writer, state=None: (checkpoints.append(state), save(writer, state)))
    folder = counter.count(car_and_van, MIDDLE, output=tmp_path / "run", video=False, blur=True).folder
    assert max(decoded(pictures(folder)[1]).shape) <= 56 / 4 + 1
    tracks = [track for one in filter(None, checkpoints) for track in state_in(one[1]).tracker.tracks]
    assert tracks and not any(track.appraisal.crop for track in tracks)


@pytest.mark.parametrize("stop_s", [4.5, 5.5, 6.5])
def test_types_and_pictures_do_not_depend_on_a_stop_or_on_the_video(classifier, car_and_van, tmp_path, stop_s):
    site = MIDDLE | {"class_scheme": "survey", "video_size": 160}
    whole = counter.count(car_and_van, site, output=tmp_path / "whole", video=False).folder
    with open_run(make_job(car_and_van, site, output=tmp_path / "stopped")) as run:
        run.execute(lambda time_s: time_s > stop_s and run.stop())
    stopped = counter.count(car_and_van, site, output=tmp_path / "stopped").folder
    assert record_of(stopped) == record_of(whole)
    assert pictures(stopped) == pictures(whole)


def test_a_model_without_a_classifier_keeps_its_own_classes(blobs, car_and_van, tmp_path):
    result = counter.count(car_and_van, MIDDLE, output=tmp_path / "run", class_scheme="survey", video=False)
    assert result.totals == {"car": 2, "truck": 0, "pedestrian": 0}


def test_the_real_classifier_finds_the_samples_van(sample_run):
    with StoredRun(sample_run.folder) as run:
        types = [user.name for user in run.by_type.tracks() if user.name != "pedestrian"]
    assert "van" in types and set(types) <= {"car", "van"}


@pytest.mark.parametrize("layout", ["bgr24", "yuv420p", "yuvj422p", "yuv420p10le", "gray"])
def test_a_crop_is_that_part_of_the_upright_picture(layout):
    image = cv2.GaussianBlur(street(0, [("car", (100, 60, 150, 90))], size=(321, 241)), (9, 9), 0)
    frame = Frame(av.VideoFrame.from_ndarray(image, "bgr24").reformat(format=layout), 0, 1)
    (crop,) = frame.crops(np.array([[80, 40, 160, 120]]) / [321, 241, 321, 241], 80)
    assert abs(crop.astype(int) - frame.image((321, 241))[40:120, 80:160]).mean() < 4


def test_a_vehicle_is_measured_against_other_cars_in_perspective():
    def box(y, scale=1.0):
        side = scale * y / 4
        return np.array([200 - side / 2, y - side, 200 + side / 2, y])

    sizes, trust = CarSizes(), np.ones(1)
    sizes.learn(99, box(300, 2))
    assert sizes.oversize(99, box(300, 2)[None], trust) == 0
    for key, y in enumerate(range(160, 400, 10)):
        sizes.learn(key, box(y))
    assert sizes.oversize(99, box(300, 2)[None], trust) == pytest.approx(np.log(2), abs=0.08)
    assert sizes.oversize(99, box(380)[None], trust) == pytest.approx(0, abs=0.03)
