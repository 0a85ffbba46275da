"""Count a folder of labelled clips at default settings, and score the counts.

    python -m benchmarks.accuracy CLIPS --scorer score.py [--at-least FLOOR.json]

Each clip is a folder with video.mp4, site.yaml, truth.csv and meta.json.
"""

import argparse
import json
import runpy
import sys
import tempfile
from pathlib import Path

import counter


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--scorer", type=Path, required=True, help="the script that defines F1 and the errors")
    parser.add_argument("--at-least", type=Path, help="fail if a figure is worse than in this file")
    parser.add_argument("--keep", type=Path, help="leave the runs in this folder")
    options = parser.parse_args()
    scorer = runpy.run_path(str(options.scorer))
    with tempfile.TemporaryDirectory() as scratch:
        runs = options.keep or Path(scratch)
        for clip in sorted(path.parent for path in options.clips.glob("*/truth.csv")):
            counter.count(clip / "video.mp4", clip / "site.yaml", output=runs / clip.name, video=False)
        tallies = scorer["score_all"](options.clips, runs)
    faults = []
    for group, floor in json.loads(options.at_least.read_text()).items() if options.at_least else ():
        f1, error = scorer["f1"](tallies[group]), scorer["total_error"](tallies[group])
        if f1 < floor["f1"] or error > floor["total_error"]:
            faults.append(f"{group}: F1 {f1:.3f} and total error {error:.3f} fall short of {floor}")
    print(*faults, sep="\n", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
