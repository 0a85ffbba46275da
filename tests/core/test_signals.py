import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

from counter.core.signals import stopped_by_signals
from tests.footage import ROOT, read_video, stored, wait_until

OWN_TERMINAL = "import os, sys; os.login_tty(0); os.execv(sys.executable, [sys.executable, *sys.argv[1:]])"


def test_closing_the_terminal_finishes_every_output(tmp_path):
    terminal, inside = pty.openpty()
    arguments = ["-m", "tests.blob_counter", "--source", "0", "--no-show", "--output", tmp_path]
    with subprocess.Popen([sys.executable, "-c", OWN_TERMINAL, *arguments], stdin=inside, cwd=ROOT) as process:
        os.close(inside)
        os.set_blocking(terminal, False)

        def has_counted():
            with suppress(BlockingIOError):
                os.read(terminal, 1 << 16)
            return stored(tmp_path, lambda run: run.totals()["car"])

        try:
            wait_until(has_counted)
            os.close(terminal)
            process.send_signal(signal.SIGHUP)  # a shell passes it on as well
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert stored(tmp_path, lambda run: run.info.status) == "stopped"
    assert (tmp_path / "counts.xlsx").exists() and read_video(tmp_path / "annotated.mp4")


def test_under_nohup_a_hangup_stops_nothing():
    stops, before = [], signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with stopped_by_signals(lambda: stops.append("stop")):
            signal.raise_signal(signal.SIGHUP)
    finally:
        signal.signal(signal.SIGHUP, before)
    assert not stops


def test_ctrl_break_stops_a_run_on_windows(monkeypatch):
    monkeypatch.delattr(signal, "SIGHUP")
    monkeypatch.setattr(signal, "SIGBREAK", signal.SIGWINCH, raising=False)
    stops = []
    with stopped_by_signals(lambda: stops.append("stop")):
        signal.raise_signal(signal.SIGBREAK)
    assert stops == ["stop"]
