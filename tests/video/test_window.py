import os
import subprocess
from unittest.mock import Mock

import pytest

from counter.video.window import Window
from tests.footage import read_video, stored, street, traffic, wait_until, write_video


@pytest.fixture
def display(program):
    program("xdotool")
    reading, writing = os.pipe()
    with subprocess.Popen(
        [program("Xvfb"), "-displayfd", str(writing), "-nolisten", "tcp"], pass_fds=[writing]
    ) as server:
        os.close(writing)
        with os.fdopen(reading) as number:
            yield {"DISPLAY": f":{number.readline().strip()}"}
        server.terminate()


def xdotool(display, *arguments):
    return subprocess.run(["xdotool", *arguments], env=os.environ | display, capture_output=True, text=True).stdout


@pytest.mark.parametrize("webcam", [True, False], ids=["a webcam, unasked", "a file, with --show"])
def test_the_window_opens_and_q_stops_the_run(display, start_counter, tmp_path, webcam):
    source = ["0"] if webcam else [write_video(tmp_path / "a.mp4", traffic(1), 20, 5), "--show"]
    output = tmp_path / "run"
    process = start_counter("--source", *source, "--output", output, env=display, delay_s=0 if webcam else 0.5)
    window = wait_until(lambda: xdotool(display, "search", "--onlyvisible", "--name", "q to stop").split())[0]
    wait_until(lambda: stored(output, lambda run: run.totals()["car"]))
    xdotool(display, "windowfocus", window, "mousemove", "--window", window, "50", "50", "key", "q")
    assert process.wait(60) == 0
    assert stored(output, lambda run: run.info.status) == "stopped"
    assert len(read_video(output / "annotated.mp4")) > 3


@pytest.mark.parametrize("name", ["", ":987"], ids=["none", "stale"])
def test_with_no_working_display_the_run_still_finishes(start_counter, tmp_path, name):
    video = write_video(tmp_path / "a.mp4", traffic(1), 2)
    process = start_counter(
        "--source", video, "--show", "--output", tmp_path / "run", env={"DISPLAY": name, "WAYLAND_DISPLAY": ""}
    )
    assert "no window" in process.communicate(timeout=60)[1]
    assert process.returncode == 0
    assert stored(tmp_path / "run", lambda run: run.totals()["car"]) == 1


@pytest.mark.parametrize(("platform", "dismissed"), [("darwin", False), ("win32", True)])
def test_an_invisible_window_is_minimised_on_macos_and_closed_elsewhere(monkeypatch, platform, dismissed):
    opencv = Mock(WINDOW_NORMAL=0, WINDOW_KEEPRATIO=0, WINDOW_GUI_NORMAL=0)
    opencv.getWindowProperty.side_effect = [1, 0]
    monkeypatch.setattr("counter.video.window.cv2", opencv)
    monkeypatch.setattr("counter.video.window.sys", Mock(platform=platform))
    window = Window()
    window.show(street(0))
    window.show(street(0))
    assert window.dismissed == dismissed
