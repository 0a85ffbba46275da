"""Read a manual count as a person types it: totals, totals by interval, or a row for each crossing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from counter.config import Site
from counter.config.classes import ClassRoles
from counter.core.clock import DAY_S, Clock, Span
from counter.core.errors import InputError
from counter.counting.crosswalks import CROSSING
from counter.evaluate.manual.entries import CountSheet, SheetEntry, read_sheet
from counter.evaluate.manual.subjects import CROSSWALK_WAYS
from counter.evaluate.manual.times import INTERVAL_SLACK, SHORTEST_INTERVAL_S, SLACK_S, minute_of, read_times
from counter.evaluate.manual.vocabulary import BOTH, Vocabulary, members

PARTIAL = (
    "The footage covers only part of the interval {}, and the count is taken to be of that part. "
    "If it is of the whole interval, leave that out with --period."
)


class ManualCell(NamedTuple):
    """A person's count of one line, direction and class over one interval."""

    from_s: float
    to_s: float
    name: str
    direction: str
    label: str  # a class, `vehicle` or `all`
    manual: int
    unsure: int = 0  # further crossings, held neither for nor against the counter


@dataclass(frozen=True)
class ManualCount:
    """All that a sheet says."""

    cells: list[ManualCell]
    crossings: list[ManualCell]  # where the sheet has a row for each; `from_s` is its time
    notes: list[str] = field(default_factory=list)  # what a reader must know of how the sheet was read

    def stretches(self, least_gap_s: float) -> list[Span]:
        """The times that were counted. A morning's and an evening's count leave most of a day's footage unused."""
        spans: list[Span] = []
        for from_s, to_s in sorted({cell[:2] for cell in self.cells}):
            if spans and from_s - spans[-1][1] < least_gap_s:
                from_s, to_s = spans[-1][0], max(to_s, spans.pop()[1])
            spans.append((from_s, to_s))
        return spans

    def merged(self, label: str, into: str) -> "ManualCount":
        """With one class's counts added to another's, and left out wherever that other was not counted."""
        own = {cell[:4]: cell for cell in self.cells if cell.label == label}
        cells = []
        for cell in self.cells:
            if cell.label == into and (more := own.get(cell[:4])):
                cell = cell._replace(manual=cell.manual + more.manual, unsure=cell.unsure + more.unsure)
            if cell.label != label:
                cells.append(cell)
        crossings = [one._replace(label=into) if one.label == label else one for one in self.crossings]
        return ManualCount(cells, crossings, self.notes)

    def cut(self, edges_s: Sequence[float]) -> list[list[ManualCell]]:
        """The cells of timed crossings again, for each stretch between two edges."""
        stretches = []
        for from_s, to_s in pairwise(edges_s):
            sure, unsure = Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()
            for crossing in self.crossings:
                if from_s <= crossing.from_s < to_s:
                    sure[crossing[2:5]] += crossing.manual
                    unsure[crossing[2:5]] += crossing.unsure
            stretches.append([ManualCell(from_s, to_s, *c[2:5], sure[c[2:5]], unsure[c[2:5]]) for c in self.cells])
        return stretches


def read_manual(
    path: Path, site: Site, classes: ClassRoles, clock: Clock, length_s: float, period: Sequence[str] | None = None
) -> ManualCount:
    """`period` is when the count began and ended, if not with the footage."""
    if not site.lines:
        raise InputError("a manual count is compared with the crossings of lines, and the site has none")
    try:
        span = _within(read_times(period, clock, length_s, bounds=True) if period else (0, length_s), length_s)
    except InputError as error:
        raise InputError(f"--period: {error}") from None
    try:
        sheet = read_sheet(path, Vocabulary(site, classes))
        if not sheet.entries:
            raise InputError("holds no counts")
        if "time" in sheet.header.fields and not _are_intervals(sheet, clock, length_s):
            count = _timed(sheet.entries, read_times([entry.start for entry in sheet.entries], clock, length_s), span)
        else:
            count = _totals(sheet, clock, length_s, span)
        _check_overlaps(count.cells, classes, sheet.unused)
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    if "kind" in sheet.header.fields:
        count.notes.append("Its rows of zones, of flows, of legs' lines and of unassigned vehicles are not compared.")
    count.notes.extend(f"The column {heading!r} was not understood, and is not used." for heading in sheet.unused)
    return count


def _cell(entry: SheetEntry, from_s: float, to_s: float) -> ManualCell:
    return ManualCell(from_s, to_s, entry.name, entry.direction, entry.label, entry.manual, entry.unsure)


def _are_intervals(sheet: CountSheet, clock: Clock, length_s: float) -> bool:
    """Counts beside a time are intervals' if the times go up in equal whole minutes, and otherwise parties'."""
    header, entries = sheet.header, sheet.entries
    if any(entry.end for entry in entries):
        return True
    if not header.counts and "count" not in header.fields:
        return False
    starts_s = np.unique(read_times([entry.start for entry in entries], clock, length_s, bounds=True))
    steps_s = np.diff(starts_s).round(3)
    return not len(steps_s) or not (steps_s % 60).any()


def _timed(entries: list[SheetEntry], times_s: list[float], span: tuple[float, float]) -> ManualCount:
    crossings = [
        _cell(entry, min(max(time_s, span[0]), span[1] - 1e-3), 0)
        for entry, time_s in zip(entries, times_s)
        if span[0] - SLACK_S <= time_s <= span[1] + SLACK_S
    ]
    # A line that was watched was watched both ways, for every class on the sheet: no row there means none passed.
    watched = dict.fromkeys(
        (entry.name, way)
        for entry in entries
        for way in (("in", "out") if entry.direction in ("in", "out") else (entry.direction,))
    )
    labels = dict.fromkeys(entry.label for entry in entries)
    empty = [ManualCell(*span, name, way, label, 0) for (name, way), label in product(watched, labels)]
    return ManualCount(ManualCount(empty, crossings).cut(span)[0], crossings)


def _totals(sheet: CountSheet, clock: Clock, length_s: float, span: tuple[float, float]) -> ManualCount:
    if not (sheet.entries[0].start or sheet.entries[0].end):
        return ManualCount([_cell(entry, *span) for entry in sheet.entries], [])
    count, intervals = ManualCount([], []), _intervals(sheet, clock, length_s)
    for entry in sheet.entries:
        whole = intervals[entry.start, entry.end]
        if whole[1] <= 0 <= whole[1] - whole[0] or whole[0] >= length_s:
            raise InputError(f"row {entry.row}: the interval {entry.when} is outside the footage")
        from_s, to_s = _within(whole, length_s)
        if span[0] - SLACK_S <= from_s and to_s <= span[1] + SLACK_S:
            count.cells.append(_cell(entry, from_s, to_s))
            is_partial = max(-whole[0], whole[1] - length_s) > max(SLACK_S, INTERVAL_SLACK * (whole[1] - whole[0]))
            if is_partial and (note := PARTIAL.format(entry.when)) not in count.notes:
                count.notes.append(note)
    if not count.cells:
        raise InputError("none of its intervals lies within --period")
    return count


def _intervals(sheet: CountSheet, clock: Clock, length_s: float) -> dict[tuple[str, str], tuple[float, float]]:
    """Each start and end as typed, in seconds."""
    rows = {(entry.start, entry.end): entry.row for entry in sheet.entries}
    texts = list(dict.fromkeys(text for bounds in rows for text in bounds if text))
    seconds = dict(zip(texts, read_times(texts, clock, length_s, bounds=True)))
    starts_s, ends_s = ({seconds[bounds[side]] for bounds in rows if bounds[side]} for side in (0, 1))
    steps_s = np.diff(sorted(starts_s or ends_s))
    step_s = float(steps_s.min()) if len(steps_s) else sheet.interval_s
    intervals = {}
    for (start, end), row in rows.items():
        if start and end:
            from_s, to_s = seconds[start], seconds[end]
        elif step_s:
            from_s = seconds[start] if start else seconds[end] - step_s
            to_s = from_s + step_s
        else:
            missing = "end" if start else "start"
            raise InputError(f"row {row}: the interval has no {missing}; add a column `{missing}`")
        if to_s <= max(from_s, SLACK_S) and abs(to_s + DAY_S - length_s) <= SHORTEST_INTERVAL_S:  # a whole day's last
            to_s += DAY_S
            if not start:
                from_s += DAY_S
        if start and end and to_s not in starts_s and from_s not in ends_s:  # it may include its last minute, or second
            length = round(to_s - from_s)
            if length % 60 == 59 and ":59" in end:
                to_s += 1
            elif length % 300 == 240 and minute_of(end) in range(4, 60, 5):  # 07:00-07:14
                to_s += 60
            elif length % 300 == 240 and minute_of(end) in range(0, 60, 5) and step_s == length + 60:  # 07:01-07:15
                from_s -= 60
        intervals[start, end] = from_s, to_s
    return intervals


def _within(times_s: Sequence[float], length_s: float) -> tuple[float, float]:
    from_s, to_s = (min(max(time_s, 0.0), length_s) for time_s in times_s)
    if to_s <= from_s:
        raise InputError(f"a period must end after it starts, and {times_s[0]:g} s to {times_s[1]:g} s does not")
    return from_s, to_s


def _check_overlaps(cells: list[ManualCell], classes: ClassRoles, unused: list[str]) -> None:
    spans, ways = defaultdict(list), {BOTH: ("in", "out"), CROSSING: CROSSWALK_WAYS}
    for cell in cells:
        spans[cell.name, cell.direction, cell.label].append(cell)
    overlapping = defaultdict[tuple[str, ...], list[ManualCell]](list)
    for (line, direction, label), alike in spans.items():
        for way, name in product(ways.get(direction, [direction]), members(label, classes)):
            overlapping[line, way, name] += alike
    for (line, _, name), found in overlapping.items():
        for first, second in pairwise(sorted(found)):
            if second.from_s < first.to_s:
                cause = f"; the heading {unused[0]!r} was not understood, and may tell them apart" if unused else ""
                raise InputError(
                    f"{name} on {line!r} is counted twice for the same time, as `{first.direction}, {first.label}` "
                    f"and `{second.direction}, {second.label}`{cause}"
                )
