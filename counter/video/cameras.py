"""One connection to a webcam or a network stream: its pictures, until it fails."""

import sys
import time
from collections.abc import Generator
from urllib.parse import quote, unquote

import av
import cv2

from counter.boxes import Size
from counter.video.frame import check_size, upright_size
from counter.video.opening import open_input
from counter.video.secrets import scrubbed

OPEN_TIMEOUT_S = 5.0
STALL_S = 3.0
HLS_STALL_S = 20.0  # a playlist is silent for a whole segment
MOST_DRIFT_S = 2.0
# A picture, its upright size, and when it was taken by the wall clock.
Pictures = Generator[tuple[av.VideoFrame, Size, float], None, None]


class CameraError(Exception):
    """Why a connection failed, in words that hold no password."""


def webcam_pictures(device: str) -> Pictures:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    driver = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
    capture = cv2.VideoCapture(int(device), driver) if device.isdecimal() else cv2.VideoCapture(device, driver)
    try:
        if not capture.isOpened():
            raise CameraError("there is no such camera, or it is in use, or access to it is not allowed")
        while (read := capture.read())[0]:
            picture = av.VideoFrame.from_ndarray(read[1], "bgr24")  # type: ignore[arg-type]
            picture.key_frame = True  # type: ignore[misc]
            yield picture, upright_size(picture), time.time()
    finally:
        capture.release()


def stream_pictures(url: str) -> Pictures:
    options = {"rtsp_transport": "tcp", "analyzeduration": "500000", "fpsprobesize": "0"}
    stall_s = HLS_STALL_S if ".m3u8" in url else STALL_S
    try:
        with open_input(_escaped(url), options=options, timeout=(OPEN_TIMEOUT_S, stall_s)) as feed:
            if not feed.streams.video:
                raise CameraError("it carries no video")
            if feed.duration and url.startswith("http"):  # reconnecting would count it again and again
                raise CameraError("it is a recording, not a live stream; download it and give the file")
            stream = feed.streams.video[0]
            check_size(scrubbed(url), stream.width, stream.height)
            stream.codec_context.thread_type = "SLICE"  # frame threads would each hold a frame back
            clock = _StreamClock(feed.format.name)
            for packet in feed.demux(stream):
                try:
                    pictures = packet.decode()
                except av.InvalidDataError:  # a lost packet spoils a frame, not the connection
                    continue
                for picture in pictures:
                    yield picture, upright_size(picture, float(stream.sample_aspect_ratio or 1)), clock.taken(picture)
        return
    except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
        cause = "the user name or password was refused"
    except av.ExitError:
        cause = "it does not answer"
    except av.FFmpegError as error:
        cause = "it sends no video that can be read" if isinstance(error, av.InvalidDataError) else str(error.strerror)
    raise CameraError(cause)  # raised out here so that FFmpeg's error, which quotes the address, is not chained


def _escaped(url: str) -> str:
    """People paste passwords with `#`, `/` or `@` as they are."""
    scheme, _, rest = url.partition("://")
    login, at, place = rest.rpartition("@")
    user, colon, password = login.partition(":")
    if not colon or "/" in user or (password.partition("/")[0].isdecimal() and "/" in password):  # a port, then a path
        return url
    return f"{scheme}://{quote(unquote(user), safe='')}:{quote(unquote(password), safe='')}{at}{place}"


class _StreamClock:
    """Ties a stream's timestamps, which are even, to the wall clock, which is right."""

    def __init__(self, format_name: str) -> None:
        self._stamped = "jpeg" not in format_name  # MJPEG has no timestamps; FFmpeg invents 25 a second
        self._in_bursts = format_name not in ("rtsp", "rtp", "sdp")
        self._offset_s: float | None = None

    def taken(self, picture: av.VideoFrame) -> float:
        now = time.time()
        if not self._stamped or picture.time is None:
            return now
        early_s = picture.time + self._offset_s - now if self._offset_s is not None else -MOST_DRIFT_S
        if self._in_bursts and 0 < early_s < MOST_DRIFT_S:  # a segment arrives all at once: play it out
            time.sleep(early_s)
        elif not -MOST_DRIFT_S < early_s <= 0 or self._offset_s is None:
            self._offset_s = now - picture.time
        return picture.time + (self._offset_s or 0)
