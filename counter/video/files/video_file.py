"""Read one video file, with times that start at 0 and only go forward."""

import hashlib
import heapq
import math
import os
import re
import zlib
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np
from av.stream import Disposition

from counter.core.boxes import Array
from counter.core.errors import InputError
from counter.core.machine import usable_cores
from counter.video.container import open_input
from counter.video.files.bursts import evened, spread
from counter.video.files.metadata import created, stream_clock
from counter.video.files.timing import FrameTimes
from counter.video.frame import Cadence, Frame, Spare, check_size, upright_size

INDEXED = ("mov", "matroska")  # formats whose timestamps can be trusted enough to seek by
NOT_FOOTAGE = ("tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash")  # FFmpeg renders text and follows lists
RAW = ("h264", "hevc", "m4v", "mjpeg", "jpeg_pipe")  # with no container, only the codec can state a rate
THUMBNAIL = (96, 64)  # pixels, by which files are compared
MOST_THREADS = 8
LONGEST_GOP_S = 30
MOST_ERRORS_IN_A_ROW = 1000
PACKET_END = 1024  # bytes
STILL = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image


class VideoFile:
    """What one opening of a file tells, and its frames on demand."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, shown_name(path)
        self._stretch = 1.0  # true seconds for each of the file's own
        with self._open() as container:
            stream = self._stream(container)
            check_size(str(path), stream.codec_context.width, stream.codec_context.height)
            packets = _packets(container, stream)
            packet = next(packets)
            self.first_packet = _checksum(packet) if packet else None
            first = next(filter(None, self._decode(chain([packet], packets), stream, 1)), None)
            if first is None:
                raise InputError(f"{path}: no frame of it can be decoded")
            check_size(str(path), first.width, first.height)
            self.size = upright_size(first, float(stream.sample_aspect_ratio or 1))
            self.opening = self.thumbnail(Frame(first, 0, 0))
            self.step_s = 1 / float(stream.guessed_rate or stream.average_rate or 25)
            self.states_rate = container.format.name not in RAW or bool(stream.codec_context.framerate)
            self.length_s = self._declared_length(container, stream)
            self._origin_s = first.time or 0.0
            opens_with_burst = stream.start_time is not None and first.pts is not None and first.pts < stream.start_time
            self.created, self.stream_clock = created(container, path), stream_clock(container, self._origin_s)
            self.seekable = self._indexed = container.format.name.startswith(INDEXED)
        self._measured = self._indexed and self.length_s is not None
        self.fingerprint = fingerprint(path)
        if not self.states_rate:
            self.measure()
        elif opens_with_burst:  # it was spread to before its first stamp, and has misled FFmpeg about the rate
            length_s, self.step_s, self.seekable = self._measurements()
            self.length_s, self._measured = max(length_s, self.length_s or 0), True

    def __getstate__(self) -> dict[str, object]:
        """The thumbnail serves only to put a recording together, and thousands would weigh on every worker."""
        return {**vars(self), "opening": None}

    def measure(self) -> None:
        """Where there is no index, the declared length may be a guess. This reads the file, but decodes nothing."""
        if not self._measured:
            self.length_s, self.step_s, self.seekable = self._measurements()
            self._measured = True

    def retime(self, fps: float) -> None:
        """Take this for the true rate. Holes in the footage stretch with it."""
        length_s, step_s, self.seekable = self._measurements()
        self._stretch *= 1 / fps / step_s
        self.length_s, self.step_s, self._measured = length_s / fps / step_s, 1 / fps, True

    def frames(self, from_s: float = 0.0, spare: Spare | None = None) -> Generator[Frame, None, None]:
        """Every frame from `from_s` on, and perhaps some before it."""
        cadence, times, skipped, damaged = Cadence(self.step_s), FrameTimes(self.step_s), list[float](), False
        with self._open() as container:
            stream = self._stream(container)
            self._seek(container, stream, from_s)
            spare = spare if self._indexed and self._stretch == 1 else None
            packets = _packets(container, stream)
            with closing(self._decode(packets, stream, _threads(), spare, skipped)) as pictures:
                for picture in pictures:
                    if picture is None:
                        damaged = True
                        continue
                    time_s = None if picture.time is None else self._true_s(picture.time)
                    if self._indexed:
                        next_s = 0.0 if cadence.last_s is None else cadence.last_s + cadence.step_s
                        if time_s is None or time_s > max(next_s, self.length_s or math.inf) + 2:  # a damaged stamp
                            time_s = next_s
                        if cadence.last_s is not None and time_s <= cadence.last_s:
                            continue
                    else:
                        time_s = times.next(time_s)
                    gap_s = 0.0
                    while skipped and skipped[0] < time_s:
                        if (passed_s := heapq.heappop(skipped)) > (cadence.last_s or 0):
                            gap_s += cadence.gap_before(passed_s)
                    gap_s += cadence.gap_before(time_s, damaged)
                    damaged = damaged and not picture.key_frame and not gap_s
                    yield Frame(picture, time_s, cadence.step_s, gap_s)

    @staticmethod
    def thumbnail(frame: Frame) -> Array:
        return cv2.cvtColor(frame.image(THUMBNAIL), cv2.COLOR_BGR2GRAY)

    def closing(self) -> Array:
        """The thumbnail of the last frame."""
        last = deque(self.frames(self.length_s or 0), 1)
        return self.thumbnail(last[0]) if last else self.opening

    def time_of_packet(self, checksum: int | None, from_s: float, to_s: float) -> float | None:
        """When, between these times, the file holds the very bytes of that keyframe, if just once."""
        found = []
        with self._open() as container:
            stream, times = self._stream(container), FrameTimes(self.step_s)
            self._seek(container, stream, from_s)
            for packet in filter(None, _packets(container, stream)):
                stamp_s = None if packet.pts is None else self._true_s(float(packet.pts * packet.time_base))
                guess_s = times.next(stamp_s)
                if (time_s := guess_s if stamp_s is None else stamp_s) > to_s:
                    break
                if packet.is_keyframe and time_s >= from_s and _checksum(packet) == checksum:
                    found.append(time_s)
        return found[0] if len(found) == 1 else None

    def _true_s(self, stamp_s: float) -> float:
        return round((stamp_s - self._origin_s) * self._stretch, 6)

    def _seek(self, container: av.container.InputContainer, stream: av.VideoStream, from_s: float) -> None:
        early_s = from_s / self._stretch - (2 if self._indexed else LONGEST_GOP_S)  # only an index leads to a keyframe
        if self.seekable and early_s > 0 and stream.time_base:
            container.seek(int((self._origin_s + early_s) / stream.time_base), stream=stream)

    def _measurements(self) -> tuple[float, float, bool]:
        """By its packets: the length, the usual step, and whether the stamps can be sought by."""
        with self._open() as container:
            stream = self._stream(container)
            stamps = spread((packet.dts for packet in _readable(container, stream)), _tick_s(stream))
            ticks = np.fromiter((math.nan if stamp is None else stamp for stamp in stamps), float)
            stamps_s = ticks * _tick_s(stream) * self._stretch
        stamped = np.flatnonzero(~np.isnan(stamps_s))
        spans_s, frames = np.diff(stamps_s[stamped]), np.diff(stamped)
        forward, usual_s = spans_s > 0, self.step_s
        if forward.any():  # a mean, as stamps are rounded, but with no holes in it
            even = forward & (spans_s / frames < 3 * np.median((spans_s / frames)[forward]))
            usual_s = float(spans_s[even].sum() / frames[even].sum())
        length_s = float(spans_s[forward].sum() + (len(ticks) - frames[forward].sum()) * usual_s)
        return length_s, usual_s, self._indexed or (len(stamped) == len(ticks) and bool(forward.all()))

    def _decode(
        self,
        packets: Iterator[av.Packet | None],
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
        is_avi = stream.container.format.name == "avi"
        for packet in packets:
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
            if is_avi and packet and packet.dts is not None:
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
        """The main one: the largest of those that last. The rest are previews, or a recorder's smaller copy."""
        streams = [stream for stream in container.streams.video if not stream.disposition & STILL]
        if container.format.name in NOT_FOOTAGE or not streams:
            raise InputError(f"{self.path}: {'holds audio only' if container.streams.audio else 'not a video'}")
        if not (streams := [stream for stream in streams if stream.codec_context]):
            raise InputError(f"{self.path}: its video is in a format that FFmpeg cannot decode")
        longest_s = max(_own_length_s(stream) or 0 for stream in streams)
        lasting = [stream for stream in streams if (_own_length_s(stream) or math.inf) >= longest_s / 2]
        return max(lasting, key=lambda one: (_pixels(one), bool(one.disposition & Disposition.default)))

    @staticmethod
    def _declared_length(container: av.container.InputContainer, stream: av.VideoStream) -> float | None:
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        return container.duration / av.time_base if container.duration else None


def _threads() -> int:
    """One more than the cores, as each waits for the frames that its own refers to."""
    cores = usable_cores()
    return 1 if cores == 1 else min(cores + 1, MOST_THREADS)


def _pixels(stream: av.VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def _tick_s(stream: av.VideoStream) -> float:
    return float(stream.time_base or 1)


def _own_length_s(stream: av.VideoStream) -> float | None:
    """Matroska gives it only in a tag."""
    if tag := re.fullmatch(r"(\d+):(\d\d):(\d\d(?:\.\d+)?)", stream.metadata.get("DURATION", "")):
        return 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3])
    return stream.duration and stream.duration * _tick_s(stream)


def shown_name(path: Path) -> str:
    return os.fsencode(path.name).decode(errors="replace")


def fingerprint(path: Path) -> str:
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for eighth in range(8):
            file.seek(size * eighth // 8)
            digest.update(file.read(1 << 16))
    return digest.hexdigest()


def _checksum(packet: av.Packet) -> int:
    """Of its end, as the first packet of a file may have headers that the same frame elsewhere lacks."""
    return zlib.crc32(bytes(packet)[-PACKET_END:])


def _packets(container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[av.Packet | None]:
    """The packets with their bursts evened out, then None to drain the decoder."""
    return chain(evened(_readable(container, stream), _tick_s(stream)), [None])


def _readable(container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """The packets that can be read, going on past damage."""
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
