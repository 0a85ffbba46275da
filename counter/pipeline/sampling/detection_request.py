"""Decide what the network is asked at one look: which parts of the frame, at what size, and enhanced or not."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from counter.core.boxes import Array, Detections, Size
from counter.detect.filter import BoxFilter
from counter.pipeline.look import Look
from counter.pipeline.motion.background import differing
from counter.pipeline.motion.motion_model import MotionModel
from counter.pipeline.sampling.changes import changed_parts, parts_within, regions_around
from counter.pipeline.sampling.scheduler import Schedule, Scheduler, is_due
from counter.pipeline.sampling.step import NEVER_S, SamplerState, Step
from counter.track.flow import Flow
from counter.video.frame import Frame

WHOLE_EVERY_S = 2.0  # between looks at the whole picture, while anything in it changes
STILL_WHOLE_EVERY_S = 10.0  # between looks at the whole picture, while nothing changes
COMPARE_EVERY_S = 1 / 3  # between looks of the kind that scores worse, plain or enhanced
TRIAL_EVERY_S = 0.2  # between looks at every rotation
TRIAL_POINTS = 3  # a look at every rotation needs this many coherent points
BEHIND_S = 0.75  # of waiting frames, from which a camera gives up closer looks so as not to lose the frames


class DetectionRequest(NamedTuple):
    step: Step  # with no new candidates yet
    changes: Array  # boxes around what has changed since the network last saw it
    needs_network: bool
    regions: Array | None = None  # that the network must see; None for the whole picture
    try_rotations: bool = False


def request_for(
    frames: list[Frame],
    motion: MotionModel,
    before: SamplerState | None,
    scheduler: Scheduler,
    box_filter: BoxFilter,
    size: Size,
) -> DetectionRequest:
    """For a look at the last of `frames`. `before` is None at the first look."""
    frame, time_s = frames[-1], motion.time_s
    schedule = scheduler.schedule(time_s)
    last = before or SamplerState(motion, motion.picture, Detections.none())
    is_behind = frame.backlog_s > BEHIND_S

    flow = _flow_outside_ignored_areas(motion, size, box_filter, schedule.rotation)
    carried = _may_carry(schedule, last, frame, flow) and not motion.has_lost_a_part(last.motion)
    changes, vacated = _changes(motion, last, flow, schedule, carried, box_filter)
    has_changed = len(changes) > 0

    whole_every_s = WHOLE_EVERY_S if has_changed else STILL_WHOLE_EVERY_S
    whole = not carried and (_is_new_period(whole_every_s, last.whole_s, time_s) or bool(frame.gap_s))
    has_moved = flow.coherent.any() or (vacated is not None and vacated.any())
    flow = replace(flow, vacated=vacated, is_still=not (whole or has_changed or has_moved))
    was_probed = last.probed_s > NEVER_S
    probe = whole and _is_new_period(schedule.probe_every_s, last.probed_s, time_s) and (has_changed or not was_probed)
    smallest, largest = scheduler.sizes[0], scheduler.sizes[-1]
    input_size = largest if probe else schedule.size
    hurried = is_behind and input_size > smallest
    # The first picture is being waited for, and so is one with a backlog. The probe can come later.
    if (before is None or is_behind) and smallest < largest:
        probe, input_size = False, smallest

    other_kinds_turn = _is_new_period(COMPARE_EVERY_S, last.motion.time_s, time_s)
    enhance = schedule.compare and not probe and schedule.enhance != other_kinds_turn

    keyframe = next((one.checksum() for one in reversed(frames) if one.picture.key_frame), None)
    look = Look(
        time_s,
        frame.gap_s,
        motion.thumbnail,
        keyframe,
        input_size,
        last.candidates,
        flow,
        enhance,
        probe,
        hurried,
        carried,
    )
    state = replace(
        last,
        motion=motion,
        whole_s=time_s if whole and (probe or was_probed) else last.whole_s,
        probed_s=time_s if probe else last.probed_s,
        earlier_mask=last.motion.mask if carried else None,
        mean=last.mean if schedule.compare else None,
    )
    step = Step(look, frames, state, frame)
    if not (whole or has_changed):
        return DetectionRequest(step, changes, needs_network=False)

    may_try = schedule.try_rotations and flow.coherent.sum() >= TRIAL_POINTS and not (is_behind or carried)
    try_rotations = may_try and _is_new_period(TRIAL_EVERY_S, last.motion.time_s, time_s)
    apart = carried or (schedule.apart and not try_rotations)
    regions = None if whole else regions_around(changes, size, apart)
    return DetectionRequest(step, changes, needs_network=True, regions=regions, try_rotations=try_rotations)


def _may_carry(schedule: Schedule, last: SamplerState, frame: Frame, flow: Flow) -> bool:
    """Whether flow holds all that has moved since the last look, so that the network may rest for this one."""
    is_networks_turn = last.earlier_mask is not None or is_due(schedule.rate / 2, last.motion.time_s, frame.time_s)
    is_in_doubt = len(flow.unfollowed) or last.boost.rate_at(frame.time_s) or frame.gap_s
    return bool(schedule.carry and flow.coherent.any() and not (is_networks_turn or is_in_doubt))


def _changes(
    motion: MotionModel, last: SamplerState, flow: Flow, schedule: Schedule, carried: bool, box_filter: BoxFilter
) -> tuple[Array, Array | None]:
    """Boxes that the network must see again, and a mask of the empty road that it need not."""
    changed = differing(motion.picture, last.detected_picture)
    last_mask = last.motion.mask if last.earlier_mask is None else last.motion.mask | last.earlier_mask
    if schedule.carry:
        vacated = changed & (last_mask > motion.mask)
        moving = motion.mask | (flow.covered(schedule.ways) > vacated)
    else:  # in the dark or in a crowd, what has dropped out of the foreground may well be there still
        moving, vacated = motion.mask | last_mask, None
    if carried and not len(schedule.doubtful):
        return np.empty((0, 4)), vacated
    changes = changed_parts(motion, changed, moving, flow, schedule.boxes)
    changes = changes[~box_filter.ignores(changes)]
    return parts_within(changes, schedule.doubtful) if carried else changes, vacated


def _flow_outside_ignored_areas(motion: MotionModel, size: Size, box_filter: BoxFilter, rotation: int) -> Flow:
    flow = motion.flow(size)
    coherent = flow.coherent & ~box_filter.ignores(np.tile(flow.points, 2))
    unfollowed = flow.unfollowed[~box_filter.ignores(flow.unfollowed)]
    return replace(flow, coherent=coherent, unfollowed=unfollowed, rotation=rotation)


def _is_new_period(period_s: float, last_s: float, time_s: float) -> bool:
    """Periods lie on a fixed grid, so that a run which starts part-way soon does as an unbroken one does."""
    return time_s // period_s != last_s // period_s
