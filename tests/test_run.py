import csv
import json

import pytest

import counter
from tests.footage import MIDDLE, read_video, traffic, write_video


def test_a_line_crossing_run_leaves_its_files(blobs, tmp_path):
    video = write_video(tmp_path / "street.mp4", traffic(2, 4))
    result = counter.count(video, MIDDLE, output=tmp_path / "run")

    assert result.totals == {"car": 2, "truck": 0, "pedestrian": 0}
    assert (result.lines["middle"]["in"]["car"], result.lines["middle"]["out"]["car"]) == (2, 0)
    with (result.folder / "events.csv").open(encoding="utf-8-sig") as file:
        events = list(csv.DictReader(file))
    assert [float(event["time_s"]) for event in events] == pytest.approx([2, 4], abs=0.1)
    assert json.loads((result.folder / "summary.json").read_text())["totals"] == result.totals
    assert [time_s for time_s, _ in read_video(result.folder / "annotated.mp4")] == pytest.approx(
        [frame / 20 for frame in range(120)]
    )
