"""One or more files from one camera, read as a single recording."""

import hashlib
import os
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from counter.core.boxes import Array
from counter.core.clock import YEARS, elapsed_text, in_zone
from counter.core.errors import InputError
from counter.video.file import VideoFile
from counter.video.frame import Frame, Spare
from counter.video.names import channel_in_name, in_recording_order, start_in_name

SEAMLESS_S = 1.5  # start times are whole seconds, so files this near each other are taken to touch
LONGEST_BREAK_S = 31 * 86400
LEAST_LIKENESS = 0.15


class Recording:
    live = False
    dropped = 0

    def __init__(self, paths: list[Path], timezone: str | None) -> None:
        self.files = [VideoFile(path) for path in in_recording_order(paths)]
        first, last = self.files[0], self.files[-1]
        self.name = os.fsencode(first.path.name).decode(errors="replace") + (
            f" and {len(paths) - 1} more" if len(paths) > 1 else ""
        )
        self.identity = hashlib.sha256("".join(file.fingerprint() for file in self.files).encode()).hexdigest()
        self.size = first.size
        self.notes: list[str] = []
        for earlier, later in pairwise(self.files):
            earlier.measure()
            _check_same_camera(earlier, later)
        named = [start_in_name(file.path) for file in self.files]
        starts = named if named[0] else [_created(file) for file in self.files]
        starts = [in_zone(start, timezone) if start else None for start in starts]
        self.start = starts[0]
        self.start_from = "the file's name" if named[0] else "the file's metadata" if self.start else ""
        self.offsets_s = self._place(starts, trusted=all(named))
        self.length_s = None if last.length_s is None else self.offsets_s[-1] + last.length_s

    def _place(self, starts: list[datetime | None], trusted: bool) -> list[float]:
        """When each file starts. Metadata may hold the time of ending or copying, so it never costs a frame."""
        offsets_s = [0.0]
        for earlier, later, start in zip(self.files, self.files[1:], starts[1:]):
            length_s = earlier.length_s or _last_frame(earlier).time_s + earlier.step_s
            end_s = offsets_s[-1] + length_s
            break_s = 0.0
            if start and self.start:
                # When clocks go back an hour comes twice: take the one that follows on.
                breaks_s = [_seconds(start.replace(fold=fold)) - _seconds(self.start) - end_s for fold in (0, 1)]
                break_s = min(breaks_s, key=abs)
            names = f"{earlier.path.name} and {later.path.name}"
            if break_s < -max(length_s / 2, SEAMLESS_S) or break_s > LONGEST_BREAK_S:
                if trusted:
                    fault = "cover the same time" if break_s < 0 else "are over a month apart"
                    raise InputError(f"{names} {fault}, so they are not one camera's recording")
                break_s = 0.0
            if abs(break_s) <= SEAMLESS_S or (break_s < 0 and not trusted):
                break_s = 0.0
            elif break_s < 0:
                self.notes.append(f"{names} overlap by {elapsed_text(-break_s)}, which is counted once.")
            offsets_s.append(round(end_s + break_s, 6))
        return offsets_s

    def frames(self, after_s: float, until_s: float, spare: Spare | None) -> Generator[Frame | None, None, None]:
        end_s = after_s  # of the last frame given
        for file, offset_s in zip(self.files, self.offsets_s):
            passed = file is not self.files[-1] and offset_s + (file.length_s or np.inf) + SEAMLESS_S < after_s
            if passed or offset_s >= until_s:
                continue
            shifted = spare and partial(_spare_in_file, spare, offset_s, until_s)
            with closing(file.frames(after_s - offset_s, shifted)) as frames:
                for index, frame in enumerate(frames):
                    time_s = round(frame.time_s + offset_s, 6)
                    if time_s >= until_s:
                        return
                    if time_s <= after_s:
                        continue
                    break_s = time_s - max(end_s, 0) if index == 0 else 0.0
                    yield replace(frame, time_s=time_s, gap_s=break_s if break_s > SEAMLESS_S else frame.gap_s)
                    after_s, end_s = time_s, time_s + frame.shown_s

    def close(self) -> None:
        """Each file is open only while it is read."""


def _spare_in_file(spare: Spare, offset_s: float, until_s: float, earlier_s: float, time_s: float) -> bool:
    earlier_s, time_s = round(earlier_s + offset_s, 6), round(time_s + offset_s, 6)
    return time_s < until_s - 1 and spare(earlier_s, time_s)  # the last frame is always looked at


def _created(file: VideoFile) -> datetime | None:
    """Cameras with no clock write the start of 1904, 1970 or 2000."""
    return file.created if file.created and 2000 < file.created.year < YEARS.stop else None


def _seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _last_frame(file: VideoFile) -> Frame:
    last = _first_frame(file)
    for frame in file.frames(file.length_s or 0):
        last = frame
    return last


def _first_frame(file: VideoFile) -> Frame:
    with closing(file.frames()) as frames:
        return next(frames)


def _outlines(frame: Frame) -> Array | None:
    """The scene's edges, which outlast a change of light; None for a blank picture."""
    grey = cv2.cvtColor(frame.image((96, 64)), cv2.COLOR_BGR2GRAY).astype(np.float32)
    edges = np.hypot(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    edges -= cv2.blur(edges, (9, 9))
    return edges.ravel() if edges.std() > 5 else None


def _differ(one: Frame, other: Frame) -> bool:
    ours, theirs = _outlines(one), _outlines(other)
    return ours is not None and theirs is not None and np.corrcoef(ours, theirs)[0, 1] < LEAST_LIKENESS


def _check_same_camera(earlier: VideoFile, later: VideoFile) -> None:
    opening = _first_frame(later)
    if earlier.size != later.size:
        fault = "their frames are {}x{} and {}x{}".format(*earlier.size, *later.size)
    elif channel_in_name(earlier.path) != channel_in_name(later.path):
        fault = "their names give different cameras"
    elif earlier.fingerprint() == later.fingerprint():
        fault = "they are copies of one file"
    elif _differ(_first_frame(earlier), opening) and _differ(_last_frame(earlier), opening):
        fault = "they show different scenes"
    else:
        return
    raise InputError(f"{earlier.path.name} and {later.path.name} are not one camera's recording: {fault}")
