"""Read one video file, with times that start at 0 and only go forward."""

import hashlib
import heapq
import math
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import av
import numpy as np
from av.stream import Disposition

from counter.core.errors import InputError
from counter.core.machine import usable_cores
from counter.video.frame import Cadence, Frame, Spare, check_size, upright_size
from counter.video.opening import open_input

INDEXED = ("mov", "matroska")  # formats whose timestamps can be trusted enough to seek by
NOT_FOOTAGE = ("tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash")  # FFmpeg renders text and follows lists
LONGEST_GOP_S = 30
MOST_ERRORS_IN_A_ROW = 1000


class VideoFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as container:
            stream = self._stream(container)
            check_size(str(path), stream.codec_context.width, stream.codec_context.height)
            first = next((picture for picture in self._decode(container, stream, 1) if picture), None)
            if first is None:
                raise InputError(f"{path}: no frame of it can be decoded")
            check_size(str(path), first.width, first.height)
            self.size = upright_size(first, float(stream.sample_aspect_ratio or 1))
            self.step_s = 1 / float(stream.guessed_rate or stream.average_rate or 25)
            self.length_s = self._declared_length(container, stream)
            self.created: datetime | None = None
            with suppress(KeyError, ValueError):
                self.created = datetime.fromisoformat(container.metadata["creation_time"])
            self._origin_s = first.time or 0.0
            self.seekable = self._indexed = container.format.name.startswith(INDEXED)

    def measure(self) -> None:
        """Where there is no index, the declared length may be a guess. This reads the file, but decodes nothing."""
        if self.seekable:
            return
        with self._open() as container:
            stream = self._stream(container)
            stamps = (packet.dts for packet in _packets(container, stream) if packet)
            ticks = np.fromiter((math.nan if stamp is None else stamp for stamp in stamps), float)
            steps_s = np.diff(ticks) * float(stream.time_base or 0)
        forward = steps_s > 0
        usual_s = float(np.median(steps_s[forward])) if forward.any() else self.step_s
        self.length_s = float(np.where(forward, steps_s, usual_s).sum()) + usual_s
        self.seekable = bool(forward.all())

    def fingerprint(self) -> str:
        size = self.path.stat().st_size
        digest = hashlib.sha256(str(size).encode())
        with self.path.open("rb") as file:
            for eighth in range(8):
                file.seek(size * eighth // 8)
                digest.update(file.read(1 << 16))
        return digest.hexdigest()

    def frames(self, from_s: float = 0.0, spare: Spare | None = None) -> Generator[Frame, None, None]:
        """Every frame from `from_s` on, and perhaps some before it."""
        cadence, skipped = Cadence(self.step_s), list[float]()
        shift_s, damaged = -self._origin_s, False
        with self._open() as container:
            stream = self._stream(container)
            early_s = from_s - (2 if self._indexed else LONGEST_GOP_S)  # only an index leads to a keyframe
            if self.seekable and early_s > 0 and stream.time_base:
                container.seek(int((self._origin_s + early_s) / stream.time_base), stream=stream)
            spare = spare if self._indexed else None
            with closing(self._decode(container, stream, min(usable_cores() + 1, 8), spare, skipped)) as pictures:
                for picture in pictures:
                    if picture is None:
                        damaged = True
                        continue
                    next_s = 0.0 if cadence.last_s is None else cadence.last_s + cadence.step_s
                    time_s = next_s if picture.time is None else round(picture.time + shift_s, 6)
                    if self._indexed and time_s > max(next_s, self.length_s or math.inf) + 2:  # a damaged stamp
                        time_s = next_s
                    if cadence.last_s is not None and time_s <= cadence.last_s:
                        if self._indexed:
                            continue
                        if time_s < cadence.last_s - 1:  # the camera's clock was reset, or files were joined
                            shift_s += next_s - time_s
                        time_s = next_s
                    gap_s = 0.0
                    while skipped and skipped[0] < time_s:
                        if (passed_s := heapq.heappop(skipped)) > (cadence.last_s or 0):
                            gap_s += cadence.gap_before(passed_s)
                    gap_s += cadence.gap_before(time_s, damaged)
                    damaged = damaged and not picture.key_frame and not gap_s
                    yield Frame(picture, time_s, cadence.step_s, gap_s)

    def _decode(
        self,
        container: av.container.InputContainer,
        stream: av.VideoStream,
        threads: int,
        spare: Spare | None = None,
        skipped: list[float] | None = None,
    ) -> Generator[av.VideoFrame | None, None, None]:
        """Pictures, with None where the file is damaged. The times of any left out are pushed on `skipped`."""
        codec = stream.codec_context
        codec.thread_type, codec.thread_count = "AUTO", threads
        recent: deque[float] = deque(maxlen=16)
        stamps: list[int] = []
        for packet in _packets(container, stream):
            if spare and skipped is not None:
                codec.skip_frame = "DEFAULT"
                if packet and packet.pts is not None:
                    time_s = round(float(packet.pts * packet.time_base) - self._origin_s, 6)
                    earlier_s = max((seen_s for seen_s in recent if 0 <= seen_s < time_s), default=math.inf)
                    # Only a frame that nothing refers to is really dropped, so the rest decode exactly as ever.
                    if earlier_s < time_s < max(recent, default=0) and spare(earlier_s, time_s):
                        codec.skip_frame = "NONREF"
                        heapq.heappush(skipped, time_s)
                    recent.append(time_s)
            try:
                pictures = codec.decode(packet)
            except av.FFmpegError:
                if skipped:  # they may not have been there to skip, and must not hide the gap
                    skipped.clear()
                recent.clear()
                yield None
                continue
            if container.format.name == "avi" and packet and packet.dts is not None:
                heapq.heappush(stamps, packet.dts)  # AVI stamps frames in the order of decoding, not of showing
            for picture in pictures:
                picture.time_base = stream.time_base
                if stamps:
                    picture.pts = heapq.heappop(stamps)
                yield picture

    def _open(self) -> av.container.InputContainer:
        try:
            if self.path.stat().st_size == 0:
                raise InputError(f"{self.path}: the file is empty")
            return open_input(f"file:{self.path}", options={"pattern_type": "none"})
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None
        except av.FFmpegError:
            with self.path.open("rb") as file:
                unfinished = file.read(8).endswith(b"ftyp")
            cause = "the recording was cut off before its index was written" if unfinished else "not a video"
            raise InputError(f"{self.path}: {cause}") from None

    def _stream(self, container: av.container.InputContainer) -> av.VideoStream:
        streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
        if container.format.name in NOT_FOOTAGE or not streams:
            raise InputError(f"{self.path}: {'holds audio only' if container.streams.audio else 'not a video'}")
        if streams[0].codec_context is None:
            raise InputError(f"{self.path}: its video is in a format that FFmpeg cannot decode")
        return streams[0]

    @staticmethod
    def _declared_length(container: av.container.InputContainer, stream: av.VideoStream) -> float | None:
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        return container.duration / av.time_base if container.duration else None


def _packets(container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[av.Packet | None]:
    """The packets that can be read, going on past damage, then None to drain the decoder."""
    errors = 0
    while errors < MOST_ERRORS_IN_A_ROW:
        try:
            for packet in container.demux(stream):
                if packet.size:
                    errors = 0
                    yield packet
            break
        except av.FFmpegError:
            errors += 1
    yield None
