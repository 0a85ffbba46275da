"""A study as plain values: summary.json."""

from datetime import datetime
from typing import Any

import numpy as np

from counter.analysis.intervals import Peak
from counter.analysis.proposal import Proposal
from counter.analysis.study import Flow, Study
from counter.analysis.volumes import headline, legs
from counter.counting.directions import reversed_lines


def summarise(study: Study) -> dict[str, Any]:
    info, site = study.info, study.site
    observed_s = float(study.timeline.observed_s(info.length_s))
    return {
        "source": info.source,
        "status": info.status,
        "start": _stamp(info.clock.at(0)),
        "start_from": info.start_from or None,
        "length_s": round(info.length_s, 3),
        "coverage": round(observed_s / info.length_s, 4) if info.length_s else None,
        "gaps": [[round(edge_s, 3) for edge_s in gap] for gap in study.gaps],
        "dropped_frames": info.dropped_frames,
        "unexplained_movement": [
            {"from_s": round(from_s, 3), "share": round(share, 2), "counts_low": bool(cause)}
            for from_s, share, cause in zip(
                study.intervals.edges_s.tolist(), study.blindness.unexplained.tolist(), study.blindness.causes
            )
            if not np.isnan(share)
        ],
        "volumes": {one.key: {"name": one.name, "count": one.count, "counts": one.counts} for one in headline(study)},
        "legs": legs(study),
        "totals": study.totals,
        "lines": {name: {way: study.by_class(Flow("line", name, way)) for way in ("in", "out")} for name in site.lines},
        "reversed_lines": reversed_lines(site),
        "zones": {name: _zone(study, name) for name in site.zones},
        "movements": {flow.name: study.by_class(flow) for flow in study.turns.values()},
        "pedestrian_crossings": {flow.name: study.total([flow]) for flow in study.crosswalks},
        "unassigned": {flow.direction: study.by_class(flow) for flow in study.unassigned},
        "movements_found_by": dict(study.movements.found_by),
        "peak_hours": [_peak(study, peak) for peak in study.peaks],
        "no_peak_hour": study.no_peak or None,
        "model": info.model,
        "settings": site.model_dump(mode="json") | site.thresholds_for().model_dump(),
        "threshold_changes": [change.model_dump() for change in info.changes],
    }


def summarise_proposal(proposal: Proposal | None, edited: bool) -> dict[str, Any]:
    """`edited` is whether the user has made the proposal's file their own."""
    if proposal is None:
        return {"proposed_lines": {}, "proposal": None}
    site = proposal.site.model_dump(mode="json", include={"lines", "legs"})
    about = {**site, "directions": proposal.directions, "note": proposal.note, "file_edited": edited}
    return {"proposed_lines": proposal.counts, "proposal": about}


def _zone(study: Study, name: str) -> dict[str, Any]:
    visits = study.visits[name]
    peak, peak_s = visits.peak
    mean = round(visits.mean(study.timeline), 2)
    return {
        "entries": study.by_class(Flow("zone", name, "in")),
        "exits": study.by_class(Flow("zone", name, "out")),
        "occupancy": {"at_end": len(visits.inside), "mean": mean, "peak": peak, "peak_s": peak_s},
        "dwell_s": _dwell(np.concatenate([[], *visits.dwells_s.values()])),
        "dwell_s_by_class": {name: _dwell(dwells_s) for name, dwells_s in sorted(visits.dwells_s.items())},
    }


def _dwell(dwells_s: Any) -> dict[str, float | None]:
    measures: dict[str, Any] = {"mean": np.mean, "median": np.median, "longest": np.max}
    found = {key: round(float(measure(dwells_s)), 2) if len(dwells_s) else None for key, measure in measures.items()}
    return {"visits": len(dwells_s), **found}


def _peak(study: Study, peak: Peak) -> dict[str, Any]:
    start, end = (_stamp(study.info.clock.at(edge_s)) for edge_s in (peak.from_s, peak.to_s))
    measured = {"volume": peak.volume, "factor": round(peak.factor, 2), "of": study.peak_name}
    return {"period": peak.period, "start": start, "end": end, "from_s": round(peak.from_s, 3), **measured}


def _stamp(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="seconds") if moment else None
