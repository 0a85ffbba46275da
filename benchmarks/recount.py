"""Time `counter recount` on a made-up hour at a busy crossroads. The target is 5 s.

python -m benchmarks.recount
"""

import random
import resource
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import yaml

VEHICLES, PEDESTRIANS, BROKEN_SHARE = 5000, 600, 0.1
TARGET_S = 5.0


def main() -> int:
    runs, chance, trips = import_module("tests.runs"), random.Random(1), []
    for _ in range(VEHICLES):
        offset = complex(chance.gauss(0, 10), chance.gauss(0, 10))
        trip = runs.turning(*chance.sample("NESW", 2), chance.uniform(0, 3580), offset=offset, seconds=15)
        trips += [trip.part(0, 0.45), trip.part(0.55, 1)] if chance.random() < BROKEN_SHARE else [trip]
    for _ in range(PEDESTRIANS):
        trips.append(runs.trip([280 + 270j, 720 + 270j], chance.uniform(0, 3560), 30, "pedestrian"))
    site = runs.CROSSROADS | {"zones": {"box": [[0.35, 0.35], [0.65, 0.35], [0.65, 0.65], [0.35, 0.65]]}}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        runs.store_run(folder / "run", trips, None, 3600, "2026-03-10 07:00:00", save_every_s=5)
        (folder / "site.yaml").write_text(yaml.safe_dump(site))
        command = ["recount", f"{folder}/run", "--config", f"{folder}/site.yaml", "--output", f"{folder}/again"]
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "counter", *command], check=True)
        wall_s, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{len(trips):,} tracks, {sum(len(trip.times_s) for trip in trips):,} points")
    print(f"{wall_s:.1f} s, {used.ru_utime + used.ru_stime:.1f} s of CPU; the target is {TARGET_S:g} s")
    return int(wall_s >= TARGET_S)


if __name__ == "__main__":
    sys.exit(main())
