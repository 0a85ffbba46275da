"""Count folders of labelled clips at default settings, and score the counts.

    python -m benchmarks.accuracy CLIPS... [--at-least FLOOR.json] [--arithmetic int8|avx2|float]

The floor gives, for a folder's name and a group, the least F1 of all its clips and of any one with ten
crossings or more, and the greatest error in the distinct totals.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import counter
from benchmarks.arithmetic import ARITHMETICS, computed_in
from benchmarks.scoring import GROUPS, Crossing, Score, clips_in, rows_of, scores_of
from counter.config import load_site


def counted(clip: Path, output: Path, device: str, arithmetic: str) -> dict[str, Score]:
    site = computed_in(arithmetic, load_site(clip / "site.yaml"))
    result = counter.count(clip / "video.mp4", site, output=output, video=False, device=device)
    crossings = [
        Crossing(GROUPS.get(row["class"], ""), row["name"], row["direction"], float(row["time_s"]))
        for row in rows_of(output / "events.csv")
        if row["kind"] == "line"
    ]
    return scores_of(clip, crossings, result.totals)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--at-least", type=Path, help="fail if a figure is worse than in this file")
    parser.add_argument("--keep", type=Path, help="leave the runs in this folder")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--arithmetic", choices=ARITHMETICS, default=ARITHMETICS[0])
    options = parser.parse_args()
    scores: dict[str, list[Score]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for clip in clips_in(options.clips):
            output = (options.keep or Path(scratch)) / clip.parent.name / clip.name
            for group, score in counted(clip, output, options.device, options.arithmetic).items():
                scores[f"{clip.parent.name} {group}"].append(score)
                print(f"{clip.name:22}{group:12}{score}", flush=True)
    totals = {name: Score(sum(parts, Score())) for name, parts in scores.items()}
    print(*(f"{name:34}{total}" for name, total in totals.items()), sep="\n")
    faults = []
    for name, floor in json.loads(options.at_least.read_text()).items() if options.at_least else ():
        total, worst = totals[name], min(one.f1 for one in scores[name] if one["right"] + one["missed"] >= 10)
        if (
            total.f1 < floor["f1"]
            or worst < floor["clip_f1"]
            or total["error"] > floor["total_error"] * total["distinct"]
        ):
            faults.append(f"{name}: {total}, with {worst:.3f} on one clip, falls short of {floor}")
    print(*faults, sep="\n", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
