"""Write every table and page of a run from its run.sqlite."""

import csv
import json
from pathlib import Path
from typing import Any

from counter.store.reader import StoredRun


def write_outputs(folder: Path) -> dict[str, Any]:
    """Returns the summary."""
    with StoredRun(folder) as run:
        info = run.info
        lines = {name: {way: dict.fromkeys(info.classes, 0) for way in ("in", "out")} for name in info.site.lines}
        zones = {name: {"entries": dict.fromkeys(info.classes, 0)} for name in info.site.zones}
        with (folder / "events.csv").open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file)
            table.writerow(["time_s", "timestamp", "track", "class", "kind", "name", "direction"])
            for event in run.events():
                moment = info.clock.at(event.time_s)
                table.writerow([event.time_s, moment.isoformat(timespec="milliseconds") if moment else "", *event[1:6]])
                if event.kind == "line":
                    lines[event.name][event.direction][event.class_name] += 1
                elif event.direction == "in":
                    zones[event.name]["entries"][event.class_name] += 1
        settings = info.site.model_dump(mode="json") | info.site.thresholds_for().model_dump()
        summary = {"totals": run.totals(), "lines": lines, "zones": zones, "settings": settings, "gaps": run.gaps()}
    (folder / "summary.json").write_text(json.dumps(summary, indent=2, ensure_ascii=False), encoding="utf-8")
    return summary
