"""Read the times in a manual count, which may be of the video or of the clock."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta

from counter.core.clock import YEARS, Clock, elapsed_text, in_zone
from counter.core.errors import InputError

SLACK_S = 2.0  # a stopwatch and a video never agree exactly
INTERVAL_SLACK = 0.01  # of an interval, which may lie outside the footage
SECONDS = re.compile(r"(\d+(?:[.,]\d+)?) ?s?")
COLONS = re.compile(r"(\d{1,5}):([0-5]\d)(?::([0-5]\d))?(?:[.,](\d+))? ?(?:([ap])\.?m\.?)?", re.I)
DATED = re.compile(r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4}),? (.+)")


def read_times(texts: Sequence[str], clock: Clock, length_s: float, bounds: bool = False) -> list[float]:
    """Seconds from the first frame. `7:15` can be read three ways: the one that fits the footage is taken.

    The `bounds` of intervals go by the clock wherever that fits, unless they start in hour 0 as a video does.
    """
    slack_s = max(SLACK_S, INTERVAL_SLACK * min(length_s, 3600) * bounds)
    ways: dict[str, Callable[[re.Match[str]], float | None]] = {
        "minutes and seconds": lambda parts: _elapsed(parts, 1),
        "hours and minutes": lambda parts: _elapsed(parts, 60),
        "the time of day": lambda parts: _of_day(parts, clock, length_s, slack_s),
    }
    parsed = [COLONS.fullmatch(text) or _absolute(text, clock, length_s) for text in texts]
    fitting: dict[tuple[float, ...], str] = {}
    misfit = 0
    for way, read in ways.items():
        times_s = [read(parts) if isinstance(parts, re.Match) else parts for parts in parsed]
        inside = [time_s for time_s in times_s if time_s is not None and -slack_s <= time_s <= length_s + slack_s]
        if len(inside) == len(texts):
            if bounds and way == "the time of day" and not re.match("00?:", texts[0]):
                return inside
            fitting.setdefault(tuple(inside), way)
        else:
            misfit = max(misfit, next(row for row, time_s in enumerate(times_s) if [time_s] != inside[row : row + 1]))
    if len(fitting) > 1:
        example = next(text for text in reversed(texts) if COLONS.fullmatch(text))
        raise InputError(
            f"times such as {example!r} could be {' or '.join(fitting.values())}; write time in the video as "
            "0:07:15 or in seconds, and clock time as 2026-03-10 07:15:00"
        )
    if not fitting:
        start = clock.at(0)
        begins = f"starts at {start:%Y-%m-%d %H:%M:%S}" if start else "has no clock time (--start gives it one)"
        raise InputError(
            f"the time {texts[misfit]!r} is outside the footage, which lasts {elapsed_text(length_s)} and {begins}"
        )
    return list(next(iter(fitting)))


def _elapsed(parts: re.Match[str], unit_s: int) -> float | None:
    first, second, third, fraction, half_day = parts.groups()
    if half_day or (fraction and not third and unit_s > 1):
        return None
    whole = int(first) * 60 + int(second)
    return (whole * 60 + int(third) if third else whole * unit_s) + float(f"0.{fraction or 0}")


def _of_day(parts: re.Match[str], clock: Clock, length_s: float, slack_s: float) -> float | None:
    start = clock.at(0)
    if start is None or (parts[4] and not parts[3]):
        return None
    moment = datetime.combine(start.date(), time(), start.tzinfo) + _after_midnight(parts)
    days_s = [_since(start, moment + timedelta(days=day)) for day in (0, 1) if int(parts[1]) <= 24]
    inside = [time_s for time_s in days_s if -slack_s <= time_s <= length_s + slack_s]
    if len(inside) > 1:
        raise InputError(f"the footage passes {parts[0]} on two days; write the date too, as 2026-03-10 07:15:00")
    return inside[0] if inside else None


def _after_midnight(parts: re.Match[str]) -> timedelta:
    hour, minute, second, fraction, half_day = parts.groups()
    hours = int(hour) % 12 + 12 * (half_day.lower() == "p") if half_day else int(hour)
    return timedelta(hours=hours, minutes=int(minute), seconds=float(f"{second or 0}.{fraction or 0}"))


def _absolute(text: str, clock: Clock, length_s: float) -> float:
    if number := SECONDS.fullmatch(text):
        return float(number[1].replace(",", "."))
    if not (moments := _moments(text)):
        raise InputError(
            f"{text!r} is not a time; write seconds (83.5), time in the video (1:23), the time of day (07:15:20), "
            "or a date and time (2026-03-10 07:15:20)"
        )
    if (start := clock.at(0)) is None:
        raise InputError(f"{text!r} is a clock time, and the footage has none; --start gives it one")
    times_s = [_since(start, in_zone(moment, clock.timezone)) for moment in moments]
    if sum(0 <= time_s <= length_s for time_s in times_s) > 1:
        raise InputError(f"{text!r} could have the day or the month first; write it as 2026-03-10 07:15:20")
    return min(times_s, key=lambda time_s: abs(time_s - length_s / 2))


def _moments(text: str) -> set[datetime]:
    """All that a date and time can mean: a spreadsheet saves it with the day or the month first, by country."""
    moments = set()
    if (dated := DATED.fullmatch(text)) and (parts := COLONS.fullmatch(dated[4])):
        first, second, third = map(int, dated.groups()[:3])
        year = third + 2000 * (third < 100)
        for date in [(first, second, third)] if first > 31 else [(year, second, first), (year, first, second)]:
            with suppress(ValueError, OverflowError):
                moments.add(datetime(*date) + _after_midnight(parts))
    elif ":" in text:
        with suppress(ValueError):
            moments.add(datetime.fromisoformat(text))
    return {moment for moment in moments if moment.year in YEARS}


def _since(start: datetime, moment: datetime) -> float:
    if start.tzinfo is None:
        return (moment.replace(tzinfo=None) - start).total_seconds()
    return moment.replace(tzinfo=moment.tzinfo or start.tzinfo).timestamp() - start.timestamp()
