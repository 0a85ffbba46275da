"""The report's two plans, as inline SVG: the camera's view, and the junction's turning movements."""

from base64 import b64encode
from collections.abc import Iterable

import numpy as np
from markupsafe import Markup

from counter.analysis.intervals import Peak
from counter.analysis.proposal import Proposal
from counter.analysis.sketches import Sketch
from counter.analysis.study import Flow, Study
from counter.counting.directions import reversed_lines
from counter.counting.junction import POINTS, Movement
from counter.report.charts import colour, element, light_colour, svg

# The junction is drawn for its south leg, with places as x + yj, and turned for the others.
TURNED = {"S": 1, "W": 1j, "N": -1, "E": -1j}
KERB, ROAD_END = 112, 205
LANES = {"U-turn": 14, "left": 42, "through": 70, "right": 98}
ARROWS = {  # each from its lane's stop line
    "U-turn": (5 + 32j, 5 + 14j, 2 + 10j, -3 + 10j, -6 + 14j, -6 + 24j),
    "left": (5 + 32j, 5 + 18j, 1 + 14j, -8 + 14j),
    "through": (32j, 9j),
    "right": (-5 + 32j, -5 + 18j, -1 + 14j, 8 + 14j),
}


def view(study: Study, tracks: list[Sketch], still: bytes | None, proposal: Proposal | None) -> Markup:
    """The still, with the site and the paths on it."""
    site, (width, height) = proposal.site if proposal else study.site, study.info.size
    scale = 800 / max(width, height * 4 / 3)
    frame = np.array([width, height * 1j]) * scale
    size = {"width": frame[0].real, "height": frame[1].imag}
    parts = [element("rect", fill="#2b343c", **size)]
    if still:
        address = f"data:image/jpeg;base64,{b64encode(still).decode()}"
        parts.append(element("image", href=address, preserveAspectRatio="none", opacity=0.75, **size))
    parts += [element("polygon", points=_points(np.array(area) @ frame), class_="ignored") for area in site.ignore]
    for track in tracks:
        if track.moves:
            opacity = 0.9 if len(tracks) < 60 else 0.55
            parts.append(
                element(
                    "polyline",
                    points=_points(track.path * scale),
                    stroke=light_colour(track.name),
                    opacity=opacity,
                    class_="path",
                )
            )
        else:
            end = track.path[-1] * scale
            parts.append(element("circle", cx=end.real, cy=end.imag, r=4, fill=colour(track.name), stroke="#fff"))
    labels = []
    for name, area in site.zones.items():
        corners = np.array(area) @ frame
        parts.append(element("polygon", points=_points(corners), class_="zone"))
        labels.append((name, corners.mean()))
    for name, ends in site.lines.items():
        start, end = np.array(ends[::-1] if name in reversed_lines(site) else ends) @ frame
        middle, inward = (start + end) / 2, (end - start) / abs(end - start) * 1j
        for kind in ("halo", "line"):
            parts.append(element("polyline", points=_points([start, end]), class_=kind + " proposed" * bool(proposal)))
            parts.append(_arrow([middle, middle + 24 * inward], kind))
        labels += [(name, middle - 16 * inward - inward.real * 4 * len(_short(name))), ("in", middle + 36 * inward)]
    for text, place in labels:
        margin = 5 * len(_short(text)) + 4
        inside = np.clip(place.real, margin, size["width"] - margin) + np.clip(place.imag, 12, size["height"] - 12) * 1j
        parts.append(_text(_short(text), inside, "tag"))
    return svg(parts, "0 0 {width:.1f} {height:.1f}".format(**size), "The camera's view, with lines, zones and paths")


def junction(study: Study, during: Peak | None = None) -> Markup:
    """Motor vehicles by movement, with north at the top."""
    counts = {way: study.total([flow], study.motor_vehicles, during) for way, flow in study.turns.items()}
    highest = max(1, *counts.values())
    parts = [element("rect", x=-KERB, y=-KERB, width=2 * KERB, height=2 * KERB, class_="road")]
    for name, point in study.site.legs.items():
        turned = TURNED[point]
        road = np.array([-KERB + KERB * 1j, -KERB + ROAD_END * 1j, KERB + ROAD_END * 1j, KERB + KERB * 1j])
        parts.append(element("polygon", points=_points(road * turned), class_="road"))
        parts.append(
            element("polyline", points=_points(np.array([ROAD_END * 1j, KERB * 1j, road[3]]) * turned), class_="paint")
        )
        parts.append(_arrow((-56 + np.array([9j, 32j]) + KERB * 1j) * turned, "turn"))
        leaving = sum(count for way, count in counts.items() if way.exit == point)
        parts.append(_text(f"{leaving:,} out", (-56 + 178j) * turned, "minor"))
        entering = sum(count for way, count in counts.items() if way.entry == point)
        lines = [(_short(name, 30 if point in "NS" else 14), "leg"), (f"{POINTS[point]} leg, {entering:,} in", "minor")]
        if study.people:
            lines.append((f"{study.total([Flow('movement', name, 'crossing')], during=during):,} on foot", "minor"))
        middle = (238j if point in "NS" else 278j) * turned
        parts += [_text(text, middle + 17j * (row - 1), kind) for row, (text, kind) in enumerate(lines)]
    for way, count in counts.items():
        turned, lane = TURNED[way.entry], LANES[way.turn] + KERB * 1j
        if count:
            parts.append(element("path", d=_sweep(way), stroke_width=1 + 17 * count / highest, class_="flow"))
        parts.append(_arrow((lane + np.array(ARROWS[way.turn])) * turned, "turn"))
        upright = way.entry in "EW" or highest < 10_000
        staggered = way.entry in "NS" and upright and highest >= 100  # or neighbours would run together
        place = (lane + (62j if not staggered else 48j if way.turn in ("left", "right") else 70j)) * turned
        number = _text(f"{count:,}", place, "count" if count else "minor")
        parts.append(number if upright else element("g", number, transform=f"rotate(-90 {_points([place])})"))
    return svg(parts, "-350 -272 700 544", "Turning movements, with north at the top")


def _sweep(way: Movement) -> str:
    start = (LANES[way.turn] + KERB * 1j) * TURNED[way.entry]
    end = (-LANES[way.turn] + KERB * 1j) * TURNED[way.exit]
    pull = max(0.39 * abs(end - start), 0 if way.entry != way.exit else 24)
    controls = start - pull * 1j * TURNED[way.entry], end - pull * 1j * TURNED[way.exit]
    return f"M{_points([start])}C{_points([*controls, end])}"


def _arrow(places: Iterable[complex], kind: str) -> Markup:
    *_, before, tip = shaft = list(places)
    back = (before - tip) / abs(before - tip) * 5
    return element(
        "path", d=f"M{_points(shaft)}M{_points([tip + back * (1 + 0.8j), tip, tip + back * (1 - 0.8j)])}", class_=kind
    )


def _text(text: str, place: complex, kind: str) -> Markup:
    return element("text", text, x=place.real, y=place.imag, dy=".35em", text_anchor="middle", class_=kind)


def _points(places: Iterable[complex]) -> str:
    return " ".join(f"{place.real:.1f},{place.imag:.1f}" for place in places)


def _short(name: str, most: int = 30) -> str:
    return name if len(name) <= most else f"{name[: most - 1]}…"
