"""Frames are decoded a little ahead of their reader, who sees no difference."""

import threading
from itertools import islice

import pytest

from counter.core.errors import InputError
from counter.video.files.read_ahead import MOST_AHEAD, read_ahead


class Decoder:
    """Gives numbers for frames."""

    def __init__(self, count, error=None):
        self.given, self.closed, self.threads = 0, False, set()
        self.frames = self._frames(count, error)

    def _frames(self, count, error):
        try:
            for self.given in range(1, count + 1):
                self.threads.add(threading.current_thread())
                yield self.given
            if error:
                raise error
        finally:
            self.closed = True


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setenv("COUNTER_CORES", "2")


@pytest.mark.parametrize("count", [0, 1, 6, 7, 100])
@pytest.mark.parametrize("size", [(320, 180), (1920, 1080), (3840, 2160)])
def test_every_frame_comes_once_and_in_order(count, size):
    assert list(read_ahead(Decoder(count).frames, size, kept=False)) == list(range(1, count + 1))


@pytest.mark.parametrize(
    ("size", "kept", "most"), [((320, 180), False, MOST_AHEAD), ((1920, 1080), False, 6), ((1920, 1080), True, 1)]
)
def test_a_reader_who_stops_leaves_few_frames_decoded_and_nothing_running(size, kept, most):
    decoder = Decoder(1000)
    frames = read_ahead(decoder.frames, size, kept)
    assert list(islice(frames, 1)) == [1]
    frames.close()
    assert decoder.closed and decoder.given <= most
    assert not any(thread.is_alive() for thread in decoder.threads - {threading.current_thread()})


def test_the_decoders_error_reaches_the_reader():
    with pytest.raises(InputError, match="gone"):
        list(read_ahead(Decoder(20, InputError("the next file is gone")).frames, (320, 180), kept=False))


@pytest.mark.parametrize(("cores", "in_background"), [("1", False), ("2", True)])
def test_one_core_is_not_asked_for_a_second(monkeypatch, cores, in_background):
    monkeypatch.setenv("COUNTER_CORES", cores)
    decoder = Decoder(20)
    list(read_ahead(decoder.frames, (320, 180), kept=False))
    assert (threading.current_thread() not in decoder.threads) == in_background
