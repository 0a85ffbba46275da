"""Results as rows of text, the headings first: the same for the terminal and the page."""

from collections.abc import Sequence

from counter.core.clock import Clock, elapsed_text
from counter.evaluate.comparison import TOLERANCE, Compared, count_error
from counter.evaluate.scores import ClassScore, overall

Rows = list[list[str]]


def box_rows(scores: Sequence[ClassScore]) -> Rows:
    rows = [["class", "labels", "boxes", "precision", "recall", "F1", "mAP50", "mAP50-95"]]
    for score in [*scores, overall(scores)]:
        hits = score.hits
        shares = hits.precision, hits.recall, hits.f1, score.map50, score.map50_95
        rows.append([score.name, str(hits.labels), str(hits.boxes), *(f"{share:.3f}" for share in shares)])
    return rows


def count_rows(compared: Sequence[Compared], clock: Clock) -> Rows:
    rows = [["from", "line", "direction", "class", "manual", "counted", "error", "GEH", f"{TOLERANCE:.0%}"]]
    for row in compared:
        cell, moment = row.cell, clock.at(row.cell.from_s)
        start = f"{moment:%H:%M:%S}" if moment else elapsed_text(cell.from_s)
        manual = f"{cell.manual}-{cell.manual + cell.unsure}" if cell.unsure else str(cell.manual)
        share = f" ({row.difference / row.manual:+.1%})" if row.manual else ""
        error = f"{row.difference:+}{share}" if row.difference else "0"
        result = "pass" if row.passes else "FAIL"
        rows.append(
            [start, cell.name, cell.direction, cell.label, manual, str(row.counted), error, f"{row.geh:.1f}", result]
        )
    return rows if len({row.cell.from_s for row in compared}) > 1 else [row[1:] for row in rows]


def count_verdict(compared: Sequence[Compared]) -> str:
    error, wrong = count_error(compared), sum(abs(row.difference) for row in compared)
    return (
        f"{'PASS' if error <= TOLERANCE else 'FAIL'}: count error {error:.1%} against a limit of {TOLERANCE:.0%} "
        f"({wrong} miscounted of {sum(row.cell.manual for row in compared)}). "
        f"Cells within {TOLERANCE:.0%}: {sum(row.passes for row in compared)} of {len(compared)}. "
        f"With a GEH under 5: {sum(row.geh < 5 for row in compared)}."
    )
