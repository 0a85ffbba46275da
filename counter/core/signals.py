"""Turn Ctrl-C, SIGTERM, a closed terminal (SIGHUP) and Windows' Ctrl-Break (SIGBREAK) into an orderly stop."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # each system has only one of the last two


@contextmanager
def stopped_by_signals(stop: Callable[[], None]) -> Iterator[None]:
    """The first signal calls `stop`; a second acts as it would have."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in NAMES if on_main_thread and hasattr(signal, name)]
    hangup = getattr(signal, "SIGHUP", None)
    if (
        hangup and hangup in numbers and signal.getsignal(hangup) is signal.SIG_IGN
    ):  # started with nohup, to outlive its terminal
        numbers.remove(hangup)
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def on_signal(number: int, frame: object) -> None:
        if number == hangup:  # it comes twice, from the shell and from the system, and nobody means the second
            _silence_lost(terminals)
        else:
            signal.signal(number, previous[number])
        stop()

    previous = {int(number): signal.signal(number, on_signal) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _silence_lost(terminals: list[int]) -> None:
    """Writing to a terminal that has gone would fail, and end the run before its outputs are written."""
    for descriptor in terminals:
        if not os.isatty(descriptor):
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nowhere, descriptor)
            os.close(nowhere)
