"""The headline volumes. Every output takes them from here, with their names and what they count.

They are no count of tracks: a parked car has a track, and a vehicle that is hidden for a while may have two.
"""

from dataclasses import dataclass

from counter.analysis.study import Flow, Study

ALWAYS_SHOWN = ("car", "pedestrian")


@dataclass(frozen=True)
class Figure:
    """One headline volume: `count` is the total of `classes` in `flows`."""

    key: str
    name: str
    count: int
    counts: str  # what it counts, to follow the name
    flows: tuple[Flow, ...]
    classes: tuple[str, ...]


def headline(study: Study) -> list[Figure]:
    """Motor vehicles, bicycles and pedestrians, as far as the run looked for them. No road user is in two."""
    bicycles = tuple(name for name in study.vehicles if name not in study.motor_vehicles)
    wheeled = walking = tuple(study.volume), _what_is_counted(study)
    if study.turns:
        wheeled = tuple(study.turns.values()), "through the junction"
        walking = tuple(study.crosswalks), "crossing a leg, once for each leg"
    groups = (
        ("motor_vehicles", "Motor vehicles", study.motor_vehicles, *wheeled),
        ("bicycles", "Bicycles", bicycles, *wheeled),
        ("pedestrians", "Pedestrians", study.people, *walking),
    )
    return [
        Figure(key, name, study.total(flows, classes), counts, flows, classes)
        for key, name, classes, flows, counts in groups
        if classes
    ]


def by_class(study: Study) -> dict[str, int]:
    """The headline, class by class."""
    return {name: study.total(figure.flows, [name]) for figure in headline(study) for name in figure.classes}


def shown_classes(study: Study) -> list[str]:
    """Those that get a column: a table of buses and motorcycles that never came is harder to read."""
    return [name for name in study.classes if study.totals.get(name) or name in ALWAYS_SHOWN]


def leg_flows(study: Study) -> dict[str, dict[str, list[Flow]]]:
    """The movements that enter by each leg (`in`), and that leave by it (`out`).

    Unlike the crossings of its line, these miss no vehicle whose track broke, so the legs add up to the headline.
    """
    return {
        leg: {
            "in": [flow for way, flow in study.turns.items() if way.entry == point],
            "out": [flow for way, flow in study.turns.items() if way.exit == point],
        }
        for leg, point in study.site.legs.items()
        if study.turns
    }


def legs(study: Study) -> dict[str, dict[str, dict[str, int]]]:
    """Vehicles by leg, direction and class."""
    return {leg: {way: study.by_class(*flows) for way, flows in ways.items()} for leg, ways in leg_flows(study).items()}


def _what_is_counted(study: Study) -> str:
    lines, zones = len(study.site.lines), len(study.site.zones)
    if study.is_picture:
        return "in the picture"
    if lines:
        return "crossing the line" if lines == 1 else "crossing a line, once for each line"
    if zones:
        return "entering the zone" if zones == 1 else "entering a zone, once for each zone"
    return "seen moving"
