"""What a reader should know before trusting the counts, each with its remedy."""

import math
from collections.abc import Iterator

import numpy as np

from counter.analysis.sketches import Sketch
from counter.analysis.study import Flow, Study
from counter.analysis.words import duration, plural
from counter.core.boxes import Array
from counter.core.clock import START_UNKNOWN, elapsed_text
from counter.core.run_files import UTDF
from counter.counting.borders import borders, unworkable_lines
from counter.counting.movements import UNASSIGNED

FEWEST = 3  # tracks, to judge anything by
SMALLEST = 28  # pixels of the network's input, along the longer side. Generous, as the smallest go unseen
FEWEST_SIGHTINGS = 6
LONGEST_STRIDE = 0.8  # from here on, a road user's box hardly overlaps its last
ON_LINE = 0.5  # of a box's extent
ENDING_SHARE = 0.3
MOST_NAMED = 6  # stretches of time
LEAST_MOVE = 0.01  # of the width; less is a camera that swayed and came back
LOWEST_FPS = 3.9  # under 4, a car in town moves its own length between two frames
INCIDENTS = {
    "blank": "The picture was blank {when}: the lens was covered, or the recorder had lost the camera. That is a gap.",
    "frozen": "The picture was frozen {when}. That is a gap.",
    "lost": (
        "The camera did not show the view on which the lines were drawn {when}: it was turned away or blocked. That is "
        "a gap. To count a new view, give its footage as a run of its own, with lines of its own."
    ),
    "moved": (
        "The camera moved {when}. Lines and zones followed the road, by up to {share:.0%} of the picture's width from "
        "where they are in the first picture; see that they were still in view."
    ),
}
CAUSES = {
    "dark": "The picture is too dark: light the road, or use a camera made for the night.",
    "haze": "The picture is hazy or washed out: clean or shade the lens.",
    "unknown": "The picture is bright enough, so glare, distance or a steep view is the likely cause.",
}


def cautions(study: Study, tracks: list[Sketch]) -> list[str]:
    found = [*_about_the_record(study), *_blind(study), *_too_small(study, tracks)]
    if not study.is_picture:
        moving = [track for track in tracks if track.moves]
        found += [*_too_few_frames(study, moving), *_about_lines(study, moving), *_about_movements(study)]
    return found


def _about_the_record(study: Study) -> Iterator[str]:
    info = study.info
    if info.status == "running":
        yield "The run had not ended when these counts were drawn up; `counter recount` brings them up to date."
    elif info.status == "stopped" and not info.live:
        yield "The run was stopped before the end of the footage. The same command with the same --output carries on."
    if study.gaps:
        missing = duration(sum(to_s - from_s for from_s, to_s in study.gaps))
        yield (
            f"Nothing was observed for {missing}, in {plural(len(study.gaps), 'gap')}: the picture was missing, or the "
            "camera could not see. Counts there are too low and are not scaled up; see each interval's coverage."
        )
    yield from _about_the_camera(study)
    if info.dropped_frames:
        yield (
            f"{plural(info.dropped_frames, 'frame')} had to be dropped to keep up with the camera. If that is many, "
            "use the camera's smaller stream or --no-video."
        )
    yield from (note for note in info.notes if not (info.start and note.startswith(START_UNKNOWN)))


def _about_the_camera(study: Study) -> Iterator[str]:
    info = study.info
    for kind, words in INCIDENTS.items():
        if not (found := [one for one in info.incidents if one.kind == kind]):
            continue
        times = [f"at {_at(study, one.from_s)}" for one in found[:MOST_NAMED]]
        if kind != "moved":
            times = [f"from {_at(study, one.from_s)} to {_at(study, one.to_s)}" for one in found[:MOST_NAMED]]
        more = f", and {plural(len(found) - MOST_NAMED, 'more time')}" if len(found) > MOST_NAMED else ""
        share = max(math.hypot(*one.offset) for one in found) / info.size[0]
        if kind != "moved" or share >= LEAST_MOVE:
            yield words.format(when=", ".join(times) + more, share=share)
    if info.frame_s and 1 / info.frame_s < LOWEST_FPS and not study.is_picture:
        yield (
            f"The frame rate, {1 / info.frame_s:.2g} a second, is too low to trust: road users that move more than "
            f"their own length between two frames are missed. Record at {LOWEST_FPS + 1:.0f} or more."
        )


def _at(study: Study, time_s: float) -> str:
    moment = study.info.clock.at(round(time_s))
    return f"{moment:%Y-%m-%d %H:%M:%S}" if moment else elapsed_text(time_s)


def _blind(study: Study) -> Iterator[str]:
    shares, causes = study.blindness
    for cause, words in CAUSES.items():
        if not len(rows := np.flatnonzero(np.array(causes) == cause)):
            continue
        stretches = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
        times = [_between(study, *study.intervals.edges_s[[rows[0], rows[-1] + 1]]) for rows in stretches[:MOST_NAMED]]
        more = f", and {plural(len(stretches) - MOST_NAMED, 'more time')}" if len(stretches) > MOST_NAMED else ""
        yield (
            f"Counts may be low {', '.join(times)}{more}: {shares[rows].mean():.0%} of what moved like "
            f"traffic was not recognised. {words}"
        )


def _between(study: Study, from_s: float, to_s: float) -> str:
    start, end = (study.info.clock.at(min(max(edge_s, 0), study.info.length_s)) for edge_s in (from_s, to_s))
    if start and end:
        return (
            f"from {start:%Y-%m-%d %H:%M} to {end:%H:%M}"
            if start.date() == end.date()
            else f"from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M}"
        )
    return f"from {elapsed_text(max(from_s, 0))} to {elapsed_text(min(to_s, study.info.length_s))}"


def _too_small(study: Study, tracks: list[Sketch]) -> Iterator[str]:
    looks, longest = study.info.looks_by_size, max(study.info.size)
    input_size = max(looks, key=looks.__getitem__, default=longest)
    if not any(study.totals.values()):
        yield (
            "No road user was found. If there are some, they may be too small or too dark: try --scenario aerial, "
            "a larger `input_size` or a larger model."
        )
    for name in study.classes:
        heights = [track.height for track in tracks if track.name == name]
        if len(heights) >= FEWEST and (seen := np.median(heights) * min(1, input_size / longest)) < SMALLEST:
            remedy = "Zoom in or move the camera closer"
            if input_size < longest:
                remedy = f"Set `input_size: {min(2 * input_size, longest, 4096)}` in the site file, or zoom in"
            yield (
                f"Objects are too small: the usual {name} is {seen:.0f} pixels to the detector, and at under "
                f"{SMALLEST} many are missed. {remedy}."
            )


def _too_few_frames(study: Study, moving: list[Sketch]) -> Iterator[str]:
    for who, classes in (("vehicle", study.vehicles), ("pedestrian", study.people)):
        measured = [(track.sightings, track.stride, track.step_s) for track in moving if track.name in classes]
        if len(measured) < FEWEST:
            continue
        sightings, stride, step_s = np.median(measured, axis=0)
        if sightings < FEWEST_SIGHTINGS or stride > LONGEST_STRIDE:
            remedy = "Record at a higher frame rate, or show more road"
            if not (study.info.fps or study.info.live):
                remedy += "; if this is a time-lapse, its times are wrong too, so give its true rate with --fps"
            if step_s > 1.5 * (study.info.frame_s or step_s):  # the frames were there, and were passed over
                fixed = study.site.detections_per_second
                remedy = (
                    "Raise `detections_per_second`" if fixed else "Frames were skipped; set `detections_per_second: 30`"
                )
            yield (
                f"Too few frames per crossing: the usual {who} is seen {sightings:.0f} times and moves {stride:.1f} of "
                f"its own length between two, so some are lost. {remedy}."
            )


def _about_lines(study: Study, moving: list[Sketch]) -> Iterator[str]:
    yield from unworkable_lines(study.site)
    ends = np.array([track.ends["xyxy"] for track in moving], float).reshape(-1, 4)
    times_s = np.array([track.ends["time_s"] for track in moving]).ravel()
    midway = (times_s > 1) & (times_s < study.info.length_s - 1)  # the footage's own ends cut every track
    sampled = min(1.0, len(moving) / max(1, sum(study.totals.values())))
    for line in (border for border in borders(study.site, study.info.size) if border.kind == "line"):
        crossings = study.total(Flow("line", line.name, way) for way in ("in", "out"))
        if not crossings:
            yield (
                f"Nothing crossed line '{line.name}'. If something should have, draw it across the paths in the "
                "report's picture, where wheels and feet touch the ground, and use `counter recount`."
            )
        near: Array = np.flatnonzero(midway & (abs(line.depth(ends)) < ON_LINE))
        ending = len({row // 2 for row in near.tolist() if line.spans(ends[row])})
        if ending > FEWEST and ending >= ENDING_SHARE * crossings * sampled:
            yield (
                f"Many tracks start or end on line '{line.name}', so its crossings may be missed. Move it away from "
                "whatever hides road users there, and from the picture's edge, and use `counter recount`."
            )


def _about_movements(study: Study) -> Iterator[str]:
    if unassigned := study.movements.found_by[UNASSIGNED]:
        yield (
            f"Unassigned: {unassigned:,} of {plural(study.movements.found_by.total(), 'vehicle track')} crossed "
            "one leg only and fit no one movement. If that is many, draw the legs closer to the junction's middle."
        )
    if study.turns and not study.has_utdf:
        yield f"There is no {UTDF}, as it needs dates. Give the start time to `counter recount` with --start."
    elif study.turns and (partial := int((~study.intervals.complete).sum())):
        yield f"{UTDF} leaves out {plural(partial, 'partial interval')}, as that format cannot mark them."
