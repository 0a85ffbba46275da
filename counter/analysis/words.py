"""Times, amounts and settings as the report, the workbook and the terminal say them."""

from counter.analysis.intervals import Peak
from counter.config import Site
from counter.core.clock import Clock, elapsed_text

CLASSES_NOTE = (
    "COCO's classes cannot tell a pickup from a heavy truck: both are truck, and a van may be car or truck. "
    "Do not take the truck count for a share of heavy vehicles."
)
LEGS_NOTE = "On a leg, “in” is into the junction. The CSV files and summary.json go by the way its line was drawn."
BOUND = {"N": "Northbound", "S": "Southbound", "E": "Eastbound", "W": "Westbound"}


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    """In its two largest units."""
    if seconds < 59.95:
        return f"{round(seconds, 1):g} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 72:
        parts = [(hours // 24, "days"), (hours % 24, "h")]
    else:
        parts = [(hours, "h"), (minutes, "min")] if hours else [(minutes, "min"), (rest, "s")]
    return " ".join(f"{amount} {unit}" for amount, unit in parts if amount)


def per(seconds: float) -> str:
    return {1: "second", 60: "minute", 3600: "hour", 86400: "day"}.get(round(seconds)) or duration(seconds)


def share(fraction: float) -> str:
    """Rounded down, so that only the whole is 100%."""
    return f"{int(fraction * 1000 + 1e-6) / 10:g}%"


def when(clock: Clock, time_s: float, layout: str = "%a %d %b %Y, %H:%M:%S") -> str:
    moment = clock.at(time_s)
    return moment.strftime(layout).strip() if moment else elapsed_text(time_s)


def peak_title(peak: Peak) -> str:
    return "Peak hour" if peak.period == "overall" else f"{peak.period.capitalize()} peak hour"


def thresholds(site: Site) -> str:
    scopes = [("", None), *((f"{name}: ", name) for name in site.thresholds)]
    return "; ".join(
        f"{label}conf {site.thresholds_for(name).conf:g}, iou {site.thresholds_for(name).iou:g}"
        for label, name in scopes
    )
