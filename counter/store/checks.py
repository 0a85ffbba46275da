"""What was checked by eye, as a report declares it and as a recount inherits it."""

import math
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

from counter.config import Site
from counter.counting.directions import OPPOSITE
from counter.store.corrections import Correction
from counter.store.corrector import Corrector
from counter.store.reader import StoredRun
from counter.store.spotcheck import FEWEST_STRETCHES, measured_error, stretches

NUDGE = 0.02  # of the frame: a line or zone that moved less is still the one that was checked
SAME_EVENT_S = 2.0  # a crossing of a nudged line comes this much sooner or later, at a walk
DONE = {
    "reject": "event{s} rejected",
    "drop": "road user{s} removed",
    "reclass": "road user{s} given another class",
    "add": "missed event{s} added",
}


def declared(run: StoredRun) -> dict[str, Any]:
    """For the summary: `corrections`, `spot_check`, and `statements` that say both in words."""
    made = sorted(run.corrections.made)
    error = measured_error(run)
    statements = []
    if actions := Counter(fix.action for fix in made):
        parts = (f"{count} {DONE[action].format(s='s' * (count > 1))}" for action, count in actions.items())
        statements.append(f"The counts include corrections made by eye: {', '.join(parts)}.")
    if error:
        statements.append(error_in_words(error))
    return {"corrections": [fix._asdict() for fix in made], "spot_check": error, "statements": statements}


def error_in_words(error: dict[str, Any]) -> str:
    found = (
        f"Spot check: {error['stretches']} random stretch{'es' * (error['stretches'] > 1)}, {error['seconds']:g} s in"
        f" all. Line crossings by eye: {error['by_eye']}; by the counter, before any correction: {error['counted']}."
    )
    if error["interval"] is None:
        return f"{found} An error is stated from {FEWEST_STRETCHES} stretches on, with a crossing among them."
    low, high = error["interval"]
    return (
        f"{found} The error measured at this site is {error['error']:+.1%}"
        f" ({error['confidence']:.0%} confidence interval {low:+.1%} to {high:+.1%})."
    )


def carry_over(old: StoredRun, folder: Path) -> str | None:
    """Copy into the recount in `folder` whatever still applies there. Returns a note if anything does not."""
    checked = [stretch for stretch in stretches(old) if stretch.by_eye is not None]
    if not (old.corrections.made or checked):
        return None
    with StoredRun(folder) as new:
        successors = _successors(old.info.site, new.info.site)
        fixes = [moved for fix in old.corrections.made if (moved := _moved(fix, successors, new))]
    kept = [stretch._replace(line=successors[stretch.line][0]) for stretch in checked if stretch.line in successors]
    with closing(Corrector(folder)) as corrector:
        corrector.copy(fixes, kept)
    lost = {"corrections": (len(fixes), len(old.corrections.made)), "spot checks": (len(kept), len(checked))}
    parts = [f"{held - left} of {held} {what}" for what, (left, held) in lost.items() if left < held]
    return f"Left behind, as they no longer apply: {' and '.join(parts)}." if parts else None


def _successors(old: Site, new: Site) -> dict[str, tuple[str, bool]]:
    """For each line or zone that is still in its place: its name now, and whether it is flipped."""
    successors = {}
    for before, after, flips in ((old.lines, new.lines, (False, True)), (old.zones, new.zones, (False,))):
        for name, points in before.items():
            matches = [
                (other != name, moved, other, flipped)
                for other, others in after.items()
                for flipped in flips
                if len(others) == len(points)
                and (moved := max(map(math.dist, points, others[::-1] if flipped else others))) <= NUDGE
            ]
            if matches:
                successors[name] = min(matches)[2:]
    return successors


def _moved(fix: Correction, successors: dict[str, tuple[str, bool]], new: StoredRun) -> Correction | None:
    track = new.track(fix.track)
    if fix.track > 0 and track is None:
        return None
    if track and fix.action in ("drop", "reclass"):
        return fix._replace(time_s=track.first_s)
    name, flipped = successors.get(fix.name, (fix.name, False))
    direction = OPPOSITE[fix.direction] if flipped else fix.direction
    near = new.original_events(fix.time_s - SAME_EVENT_S, fix.time_s + SAME_EVENT_S)
    wanted = (fix.track, fix.kind, name, direction)
    times_s = [event.time_s for event in near if (event.track, *event.flow) == wanted]
    if fix.action == "add":  # unless its line has gone, or the crossing is now counted without help
        return fix._replace(name=name, direction=direction) if fix.name in successors and not times_s else None
    if not times_s:
        return None
    return fix._replace(name=name, direction=direction, time_s=min(times_s, key=lambda at_s: abs(at_s - fix.time_s)))
