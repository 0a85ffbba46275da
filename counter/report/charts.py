"""Charts against time, as inline SVG. The axis suits any length from seconds to years."""

import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from counter.analysis.intervals import Intervals, Peak, Timeline
from counter.analysis.study import Study
from counter.core.boxes import Array
from counter.core.clock import elapsed_text

COLOURS = {  # the hues of the video's boxes, dark enough for paper
    "car": "#2b8fd6",
    "truck": "#ee8a2f",
    "bus": "#a066cf",
    "motorcycle": "#e2566d",
    "bicycle": "#17b3ab",
    "pedestrian": "#58ad45",
}
DAY_S = 86400
STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200]
STEPS_S += [DAY_S * days for days in (1, 2, 7, 14, 28, 56, 91, 182, 364)]
LEFT, RIGHT, TOP = 52, 776, 20


def colour(name: str) -> str:
    return COLOURS.get(name) or f"hsl({zlib.crc32(name.encode()) % 360} 55% 48%)"


def light_colour(name: str) -> str:
    """For thin strokes on a photograph."""
    return f"color-mix(in srgb, {colour(name)} 70%, white)"


def element(tag: str, content: Any = "", /, **attributes: Any) -> Markup:
    """An SVG element. Text is escaped unless it is Markup, and `_` in an attribute's name stands for `-`."""
    listed = Markup().join(
        Markup(' {}="{}"').format(
            name.strip("_").replace("_", "-"), round(value, 2) if isinstance(value, float) else value
        )
        for name, value in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(tag, listed, content)


def svg(parts: Sequence[Markup], box: str, label: str) -> Markup:
    return element("svg", Markup().join(parts), viewBox=box, role="img", aria_label=label)


def step_for(length_s: float, most: int) -> int:
    """The shortest round step that cuts this length into no more than `most`."""
    return next((step_s for step_s in STEPS_S if length_s <= most * step_s), STEPS_S[-1])


def bars_of(study: Study) -> Intervals:
    """The site's own intervals, unless they are too few or too many to draw."""
    length_s = study.info.length_s
    if 6 <= len(study.intervals) <= 200:
        return study.intervals
    return study.timeline.intervals(step_for(length_s, 30 if length_s < DAY_S else 200))


def time_chart(
    timeline: Timeline,
    bars: Intervals,
    stacks: Mapping[str, Array],
    label: str,
    peaks: Sequence[Peak] = (),
    height: int = 250,
) -> Markup:
    """`stacks` gives each colour's height in each bar, from the bottom up."""
    bottom, edges_s = height - 36, bars.edges_s
    tops = np.nan_to_num(list(stacks.values())).reshape(-1, len(bars)).cumsum(axis=0)
    grid = _round_numbers(tops.max(initial=0))

    def x(time_s: float) -> float:
        return float(LEFT + (time_s - edges_s[0]) / (edges_s[-1] - edges_s[0]) * (RIGHT - LEFT))

    def band(from_s: float, to_s: float, kind: str) -> Markup:
        return element("rect", x=x(from_s), y=TOP, width=x(to_s) - x(from_s), height=bottom - TOP, class_=kind)

    parts = [band(edges_s[row], edges_s[row + 1], "partial") for row in np.flatnonzero(~bars.complete)]
    for peak in peaks:
        parts.append(band(peak.from_s, peak.to_s, "peak"))
        parts.append(element("text", "peak", x=x(peak.from_s + 1800), y=TOP - 6, text_anchor="middle"))
    scale = (bottom - TOP) / grid[-1]
    for value in grid:
        y = bottom - value * scale
        parts.append(element("path", d=f"M{LEFT} {y:.1f}H{RIGHT}", class_="grid" if value else "axis"))
        parts.append(element("text", f"{value:,}", x=LEFT - 7, y=y + 4, text_anchor="end"))
    width = (RIGHT - LEFT) / len(bars)
    for fill, top, base in zip(stacks, tops, [np.zeros(len(bars)), *tops]):
        outline = "".join(
            f"M{LEFT + (row + 0.1) * width:.1f} {bottom - base[row] * scale:.1f}V{bottom - top[row] * scale:.1f}"
            f"h{0.8 * width:.1f}V{bottom - base[row] * scale:.1f}z"
            for row in np.flatnonzero(top > base)
        )
        parts.append(element("path", d=outline, fill=fill))
    for time_s, lines in _ticks(timeline, edges_s[0], edges_s[-1]):
        parts.append(element("path", d=f"M{x(time_s):.1f} {bottom}v5", class_="axis"))
        for row, text in enumerate(lines):
            parts.append(element("text", text, x=x(time_s), y=bottom + 18 + 14 * row, text_anchor="middle"))
    return svg(parts, f"0 0 812 {height}", label)


def _round_numbers(highest: float) -> range:
    steps = (digit * 10**power for power in range(12) for digit in (1, 2, 5))
    step = next(step for step in steps if highest <= 5 * step)
    return range(0, step * max(1, math.ceil(highest / step)) + 1, step)


def _ticks(timeline: Timeline, from_s: float, to_s: float) -> Iterator[tuple[float, list[str]]]:
    step_s, day = step_for(to_s - from_s, 10), ""
    ticks = timeline.intervals(step_s)
    for time_s, moment in zip(ticks.edges_s.tolist(), ticks.moments):
        if not from_s - 1e-6 <= time_s <= to_s + 1e-6:
            continue
        if moment is None:
            yield time_s, [elapsed_text(time_s)]
            continue
        layouts = ("%H:%M:%S" if step_s < 60 else "%H:%M", "%a %d %b") if step_s < DAY_S else ("%d %b", "%Y")
        upper, lower = map(moment.strftime, layouts)
        yield time_s, [upper] if lower == day else [upper, lower]
        day = lower
