"""Read a manual count as a person types it: totals, totals by interval, or a row for each crossing."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from counter.config import Site
from counter.core.clock import Clock
from counter.core.errors import InputError
from counter.evaluate.headings import ALL, BOTH, Header, Vocabulary, is_total, members, plain
from counter.evaluate.sheet import Rows, tables
from counter.evaluate.times import COLONS, INTERVAL_SLACK, SLACK_S, read_times

TITLE_ROWS = 30  # that may come above the headings


class Cell(NamedTuple):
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

    cells: list[Cell]
    crossings: list[Cell]  # where the sheet has a row for each; `from_s` is its time

    def cut(self, edges_s: Sequence[float]) -> list[list[Cell]]:
        """The cells of timed crossings again, for each stretch between two edges."""
        stretches = []
        for from_s, to_s in pairwise(edges_s):
            sure, unsure = Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()
            for crossing in self.crossings:
                if from_s <= crossing.from_s < to_s:
                    sure[crossing[2:5]] += crossing.manual
                    unsure[crossing[2:5]] += crossing.unsure
            stretches.append([Cell(from_s, to_s, *c[2:5], sure[c[2:5]], unsure[c[2:5]]) for c in self.cells])
        return stretches


class _Entry(NamedTuple):
    row: int
    start: str
    end: str
    cell: Cell  # with no times yet


def read_manual(
    path: Path, site: Site, classes: Sequence[str], clock: Clock, length_s: float, period: Sequence[str] | None = None
) -> ManualCount:
    """`period` is when the count began and ended, if not with the footage."""
    if not site.lines:
        raise InputError("a manual count is compared with the crossings of lines, and the site has none")
    try:
        span = _within(read_times(period, clock, length_s, bounds=True) if period else (0, length_s), length_s)
    except InputError as error:
        raise InputError(f"--period: {error}") from None
    words = Vocabulary(site, classes)
    try:
        header, rows = _find_header(path, words)
        entries = _entries(header, rows, words)
        if not entries:
            raise InputError("holds no counts")
        if "time" in header.fields and not _are_intervals(header, entries, clock, length_s):
            count = _timed(entries, read_times([entry.start for entry in entries], clock, length_s), span)
        else:
            count = ManualCount(_totals(entries, clock, length_s, span), [])
        _check_overlaps(count.cells, classes)
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    return count


def _find_header(path: Path, words: Vocabulary) -> tuple[Header, Rows]:
    for rows in tables(path):
        for _, cells in islice(rows, TITLE_ROWS):
            if header := words.header(cells):
                return header, rows
    raise InputError("has no row of headings, such as `line, direction, class, count` or `time, line, direction`")


def _entries(header: Header, rows: Rows, words: Vocabulary) -> list[_Entry]:
    entries, above = [], dict[str, str]()
    is_tally = bool(header.counts) or "count" in header.fields
    headed = {*header.fields.values(), *header.counts, *header.unknown}
    for number, cells in rows:
        column_of = dict(enumerate(cells))
        row = {key: column_of.get(column, "") for key, column in header.fields.items()}
        filled = [cell for cell in cells if cell]
        if len(filled) == 1 < len(headed) and re.match(r"\D\S* ", filled[0]) and not words.knows("name", filled[0]):
            continue  # a remark under the table
        if any(is_total(text) and not words.knows("name", text) for text in [filled[0], *row.values()]):
            continue
        if words.header(cells) == header:
            continue
        for key in row.keys() & {"name", "direction", "start", "end", "date", *["time"] * is_tally}:
            row[key] = above[key] = row[key] or above.get(key, "")  # a merged cell, or ditto
        try:
            for column, text in column_of.items():
                if text.isdecimal() and column > header.width:
                    raise InputError(f"{text!r} is under no heading; is a comma in a number or name unquoted?")
                if header.counts and text.isdecimal() and column in header.unknown:
                    raise InputError(
                        f"the column {header.unknown[column]!r} holds numbers, but is no line, direction or counted "
                        "class; add them to one that is, or delete it"
                    )
            tallies = [(row | meaning, column_of.get(column) or "0") for column, meaning in header.counts.items()]
            for fields, count in tallies or [(row, row.get("count", "1"))]:
                entries.append(_Entry(number, *_times(row), _cell(fields, count, words)))
        except InputError as error:
            raise InputError(f"row {number}: {error}") from None
    return entries


def _times(row: dict[str, str]) -> tuple[str, str]:
    start, end = row.get("time", row.get("start", "")), row.get("end", "")
    if not start and row.keys() & {"time", "start"}:
        raise InputError("the time is missing")
    if both := re.fullmatch(r"(\d+:[\d:]+) ?(?:-|\u2013|to) ?(\d+:[\d:]+)", start):
        start, end = both.groups()
    if day := row.get("date", "").removesuffix(" 00:00:00"):
        start, end = (f"{day} {text}" if COLONS.fullmatch(text) else text for text in (start, end))
    return start, end


def _cell(fields: dict[str, str], count: str, words: Vocabulary) -> Cell:
    only_line = words.names[0] if len(words.names) == 1 else ""
    name = words.read("name", fields.get("name", only_line))
    direction = BOTH if name in words.movements else words.read("direction", fields.get("direction", BOTH))
    label, number = words.read("class", fields.get("class", ALL)), _whole_number(count)
    unsure = plain(fields.get("unsure", "")) not in ("", "0", "0 0", "no", "n", "false")
    return Cell(0, 0, name, direction, label, number * (not unsure), number * unsure)


def _whole_number(text: str) -> int:
    if text in ("-", "\u2013"):
        return 0
    if re.fullmatch(r"[1-9]\d{0,2}\.000", text):
        raise InputError(f"the count {text!r} could be {text[:-4]} or {text[:-4]}000; write it without the point")
    if re.fullmatch(r"[1-9]\d{0,2}([,. '\u2019]\d{3}){1,2}", text):  # a count has no decimals, so these are thousands
        return int(re.sub(r"\D", "", text))
    if whole := re.fullmatch(r"\+?(\d{1,9})([.,]0+)?", text):
        return int(whole[1])
    raise InputError(f"the count {text!r} is not a whole number" if text else "the count is missing; write 0 for none")


def _are_intervals(header: Header, entries: list[_Entry], clock: Clock, length_s: float) -> bool:
    """Counts beside a time are intervals' if the times go up in equal whole minutes, and otherwise parties'."""
    if any(entry.end for entry in entries):
        return True
    if not header.counts and "count" not in header.fields:
        return False
    starts_s = np.unique(read_times([entry.start for entry in entries], clock, length_s, bounds=True))
    steps_s = np.diff(starts_s).round(3)
    return not len(steps_s) or not (steps_s % 60).any()


def _timed(entries: list[_Entry], times_s: list[float], span: tuple[float, float]) -> ManualCount:
    crossings = [
        entry.cell._replace(from_s=min(max(time_s, span[0]), span[1] - 1e-3))
        for entry, time_s in zip(entries, times_s)
        if span[0] - SLACK_S <= time_s <= span[1] + SLACK_S
    ]
    # A line that was watched was watched both ways, for every class on the sheet: no row there means none passed.
    watched = dict.fromkeys(
        (entry.cell.name, way)
        for entry in entries
        for way in ((BOTH,) if entry.cell.direction == BOTH else ("in", "out"))
    )
    labels = dict.fromkeys(entry.cell.label for entry in entries)
    empty = [Cell(*span, name, way, label, 0) for (name, way), label in product(watched, labels)]
    return ManualCount(ManualCount(empty, crossings).cut(span)[0], crossings)


def _totals(entries: list[_Entry], clock: Clock, length_s: float, span: tuple[float, float]) -> list[Cell]:
    if not entries[0].start:
        return [entry.cell._replace(from_s=span[0], to_s=span[1]) for entry in entries]
    texts = list(dict.fromkeys(text for entry in entries for text in (entry.start, entry.end) if text))
    seconds = dict(zip(texts, read_times(texts, clock, length_s, bounds=True)))
    steps_s = np.diff(sorted({seconds[entry.start] for entry in entries}))
    cells = []
    for entry in entries:
        if not entry.end and not len(steps_s):
            raise InputError(f"row {entry.row}: the interval has no end; add a column `end`")
        from_s = seconds[entry.start]
        to_s = seconds[entry.end] if entry.end else from_s + float(steps_s.min())
        if max(-from_s, to_s - length_s) > max(SLACK_S, INTERVAL_SLACK * (to_s - from_s)):
            raise InputError(f"row {entry.row}: the footage covers only part of the interval from {entry.start}")
        from_s, to_s = _within((from_s, to_s), length_s)
        if span[0] - SLACK_S <= from_s and to_s <= span[1] + SLACK_S:
            cells.append(entry.cell._replace(from_s=from_s, to_s=to_s))
    if not cells:
        raise InputError("none of its intervals lies within --period")
    return cells


def _within(times_s: Sequence[float], length_s: float) -> tuple[float, float]:
    from_s, to_s = (min(max(time_s, 0.0), length_s) for time_s in times_s)
    if to_s <= from_s:
        raise InputError(f"a period must end after it starts, and {times_s[0]:g} s to {times_s[1]:g} s does not")
    return from_s, to_s


def _check_overlaps(cells: list[Cell], classes: Sequence[str]) -> None:
    spans = defaultdict(list)
    for cell in cells:
        for way, name in product(
            ("in", "out") if cell.direction == BOTH else [cell.direction], members(cell.label, classes)
        ):
            spans[cell.name, way, name].append(cell)
    for (line, _, name), found in spans.items():
        for first, second in pairwise(sorted(found)):
            if second.from_s < first.to_s:
                raise InputError(
                    f"{name} on {line!r} is counted twice for the same time, as `{first.direction}, {first.label}` "
                    f"and `{second.direction}, {second.label}`"
                )
