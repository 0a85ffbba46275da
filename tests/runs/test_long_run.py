"""A long recording is counted in pieces, on every core."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import pytest

import counter
from counter.core.errors import RunError
from counter.runs import long_run, pieces
from counter.runs.job import make_job
from counter.runs.workers import local_workers
from counter.store.corrector import Corrector
from tests.footage import MIDDLE, read_video, stored, traffic, write_video

CROSSINGS_S = [3, 9.9, 15, 20.1, 26]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("long") / "street.mp4", traffic(*CROSSINGS_S), 30, fps=8)


@pytest.fixture
def in_pieces(blobs, monkeypatch):
    """Pieces of ten seconds, on a thread, where the stand-in network can be reached. Gives the tasks that were run."""
    tasks = []

    @contextmanager
    def one_thread(task_count, device):
        pool = ThreadPoolExecutor(1)
        yield lambda *task: pool.submit(lambda: (task[0](*task[1:]), tasks.append(task))[0])
        pool.shutdown(cancel_futures=True)

    for name, value in {"SHORTEST_CUT_S": 10, "PIECE_S": (10, 10), "POLL_S": 0.01, "local_workers": one_thread}.items():
        monkeypatch.setattr(long_run, name, value)
    monkeypatch.setattr(pieces, "LEAD_S", 6)
    monkeypatch.setattr(pieces, "OVERRUN_S", 3)
    return tasks


def crossings(folder):
    return stored(folder, lambda run: [event.time_s for event in run.events()])


def test_pieces_give_the_counts_and_the_video_of_an_unbroken_run(in_pieces, clip, tmp_path, monkeypatch):
    result = counter.count(clip, MIDDLE, output=tmp_path / "pieces")
    assert len(in_pieces) == 3 + 3 and not (result.folder / ".pieces").exists()
    assert crossings(result.folder) == pytest.approx(CROSSINGS_S, abs=0.05)
    assert (result.summary["status"], result.summary["coverage"]) == ("finished", 1)
    monkeypatch.setattr(long_run, "SHORTEST_CUT_S", 900)
    ours, whole = (
        read_video(folder / "annotated.mp4")
        for folder in (result.folder, counter.count(clip, MIDDLE, output=tmp_path / "whole").folder)
    )
    assert [time_s for time_s, _ in ours] == pytest.approx([time_s for time_s, _ in whole], abs=1e-3)
    for frame in (81, 165, 239):  # the panel's counts carry over each seam
        assert cv2.absdiff(ours[frame][1], whole[frame][1])[:60, :150].max() < 90
    assert cv2.absdiff(ours[10][1], ours[239][1])[20:60, :150].max() > 90


def test_a_stop_gives_the_tables_so_far_and_the_same_command_carries_on(in_pieces, clip, tmp_path):
    with long_run.open_count(make_job(clip, MIDDLE, output=tmp_path, video=False)) as run:
        run.execute(lambda time_s: in_pieces and run.stop())
    assert run.info.status == "stopped" and 2 <= len(crossings(tmp_path)) < 5
    with closing(Corrector(tmp_path)) as corrector:
        corrector.drop(1)
    with pytest.raises(counter.InputError, match="other settings"):
        counter.count(clip, MIDDLE, output=tmp_path, video=False, iou=0.3)
    counter.count(clip, MIDDLE, output=tmp_path, video=False)
    assert crossings(tmp_path) == pytest.approx(CROSSINGS_S[1:], abs=0.05)
    assert len(in_pieces) == 3


def test_a_duration_ends_the_last_piece(in_pieces, clip, tmp_path):
    result = counter.count(clip, MIDDLE, output=tmp_path, duration=18)
    assert (len(crossings(tmp_path)), len(read_video(tmp_path / "annotated.mp4"))) == (3, 18 * 8)
    assert result.summary["length_s"] == 18


def test_a_worker_does_its_task_or_gives_back_why_not(tmp_path):
    with local_workers(2) as submit:
        submit(Path.touch, tmp_path / "done").result()
        with pytest.raises(FileNotFoundError):
            submit(Path.read_text, tmp_path / "missing").result()
        with pytest.raises(RunError, match="kept dying, last with status 3"):
            submit(os._exit, 3).result()
    assert (tmp_path / "done").exists()
