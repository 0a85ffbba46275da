"""One or more files from one camera, read as a single recording."""

import hashlib
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from counter.core.errors import InputError
from counter.core.machine import usable_cores
from counter.core.notes import Note
from counter.video.files.image_sequence import PictureSequence, has_picture_suffix
from counter.video.files.names import name_order
from counter.video.files.placing import place
from counter.video.files.rates import choose_rate
from counter.video.files.read_ahead import read_ahead
from counter.video.files.starts import SEAMLESS_S, Clip, find_starts
from counter.video.files.video_file import VideoFile, shown_name
from counter.video.frame import Frame, Spare

MOST_NAMED = 5  # files, in one caution


class Recording:
    """A `Source` of files. It holds none of them open, so it can be sent to another process."""

    live = False
    dropped = 0
    reached_s = 0.0

    def __init__(self, paths: list[Path], timezone: str | None, fps: float | None = None) -> None:
        files, faults = _open_all(sorted(paths, key=name_order), fps)
        starts = find_starts(files, timezone)
        starts.clips, copies = _without_copies(starts.clips)
        self.rate_from, about_rate = choose_rate(starts, fps)
        placing = place(starts)
        self.files = [clip.file for clip in starts.clips]
        self.offsets_s, self.gaps = placing.offsets_s, placing.gaps
        self.left_out = len(faults) + len(copies)
        self.spacing_known = not placing.guessed
        first = self.files[0]
        self.name = first.name + (f" and {len(self.files) - 1} more" if len(self.files) > 1 else "")
        self.identity = hashlib.sha256("".join(file.fingerprint for file in self.files).encode()).hexdigest()
        self.size = first.size
        self.start, self.start_from = starts.clips[0].start if starts.evidence else None, starts.evidence
        self.start_is_moment = starts.clips[0].in_utc
        ends_s = (offset_s + (file.length_s or 0) for offset_s, file in zip(self.offsets_s, self.files))
        self.length_s = None if self.files[-1].length_s is None else max(ends_s)
        self.notes = [*placing.notes(), *starts.notes, *about_rate]
        if faults:
            self.notes.append(Note("footage", f"Left out, so that its time was not observed: {_listed(faults)}."))
        if copies:
            self.notes.append(Note("footage", f"Left out as a copy of another file: {_listed(copies)}."))

    def frames(self, after_s: float, until_s: float, spare: Spare | None) -> Generator[Frame | None, None, None]:
        return read_ahead(self._frames(after_s, until_s, spare), self.size, kept=spare is None)

    def _frames(self, after_s: float, until_s: float, spare: Spare | None) -> Generator[Frame, None, None]:
        end_s = after_s  # of the last frame given
        for file, offset_s in zip(self.files, self.offsets_s):
            is_last, declared_s = file is self.files[-1], offset_s + (file.length_s or np.inf)
            if (not is_last and declared_s + SEAMLESS_S < after_s) or offset_s >= until_s:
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
            note = Note("footage", f"{file.name} is cut off: it ends before the length that it declares.")
            if not is_last and end_s + SEAMLESS_S < declared_s and note not in self.notes:
                self.notes.append(note)

    def frame_at(self, time_s: float) -> Frame | None:
        """The first frame from this time on."""
        with closing(self._frames(time_s - 1e-3, np.inf, None)) as frames:
            return next(frames, None)

    def close(self) -> None:
        """Each file is open only while it is read."""


def _open_all(paths: list[Path], fps: float | None) -> tuple[list[VideoFile], list[str]]:
    """The files that can be read, and what is wrong with each of the rest."""
    if len(paths) > 1 and all(map(has_picture_suffix, paths)):
        return [PictureSequence(paths, fps)], []

    def opened(path: Path) -> VideoFile | InputError:
        try:
            file = VideoFile(path)
        except InputError as error:
            return error
        if fps:  # before the starts are found, as one may be counted back from the end
            file.retime(fps)
        elif len(paths) > 1:
            file.measure()
        return file

    with ThreadPoolExecutor(min(usable_cores(), len(paths))) as pool:
        results = list(pool.map(opened, paths))
    if not (files := [result for result in results if isinstance(result, VideoFile)]):
        raise InputError(str(results[0]))
    faults = ((path, str(result)) for path, result in zip(paths, results) if isinstance(result, InputError))
    return files, [f"{shown_name(path)} ({fault.removeprefix(f'{path}: ')})" for path, fault in faults]


def _without_copies(clips: list[Clip]) -> tuple[list[Clip], list[str]]:
    """Equal files with different starts are kept, as a recorder's "video loss" files may be."""
    kept: dict[tuple[str, float], Clip] = {}
    copies = []
    for clip in clips:
        same = kept.setdefault((clip.file.fingerprint, clip.start_s), clip)
        if same is not clip:
            copies.append(clip.file.name)
    return list(kept.values()), copies


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _spare_in_file(spare: Spare, offset_s: float, until_s: float, earlier_s: float, time_s: float) -> bool:
    earlier_s, time_s = round(earlier_s + offset_s, 6), round(time_s + offset_s, 6)
    return time_s < until_s - 1 and spare(earlier_s, time_s)  # the last frame is always looked at
