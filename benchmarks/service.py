"""Can one service count four 720p cameras as well as it counts the same footage as files?

    python -m benchmarks.service [CLIP...] [--cameras 4] [--seconds 60]

A clip is a folder with video.mp4 and site.yaml; with none, the sample is used. The clips take turns among the cameras.
Each is looped to length, encoded as a camera would, counted as a file, and then played once over RTSP on loopback to
`counter serve --survey`. The status is 1 unless every camera has full coverage and the file's crossings to within 2%.
Needs mediamtx and ffmpeg on PATH.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from importlib import import_module
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import psutil

from counter.analysis.intervals import Timeline
from counter.runs.job import make_job
from counter.runs.opening import open_run
from counter.store.reader import StoredRun

ROOT = Path(__file__).parent.parent
LEAD_IN_S = 10  # of the first frame held still, in which the service starts and joins each stream
TOLERANCE = 0.02


class Clip(NamedTuple):
    """Footage as a camera sends it, and what it gives as a file."""

    name: str
    video: Path
    site: Path
    crossings: int


def crossings_in(run: StoredRun) -> int:
    return sum(event.kind == "line" for event in run.events())


def prepared(video: Path, site: Path, seconds: int, folder: Path) -> Clip:
    folder.mkdir()
    sent, picture = folder / "video.mp4", f"scale=1280:720,tpad=start_mode=clone:start_duration={LEAD_IN_S}"
    codec = "-an -preset superfast -bf 0 -crf 23 -maxrate 4M -bufsize 8M -force_key_frames expr:gte(t,2*n_forced)"
    options = ["-vf", picture, "-t", str(LEAD_IN_S + seconds), *codec.split(), str(sent)]
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-stream_loop", "-1", "-i", video, *options], check=True)
    with open_run(make_job(sent, site, output=folder / "run", video=False)) as run:
        run.execute()
    with StoredRun(run.folder) as stored:
        return Clip(site.parent.name if site.stem == "site" else site.stem, sent, site.absolute(), crossings_in(stored))


def serve(cameras: dict[str, Clip], seconds: int, folder: Path) -> None:
    with closing(import_module("tests.streams").MediaServer(folder, hls_ready=False)) as server:
        sites = {name: {"source": server.url_of(name), "config": str(clip.site)} for name, clip in cameras.items()}
        (survey := folder / "cameras.yaml").write_text(json.dumps({"sites": sites}))
        for name, clip in cameras.items():
            server.start(clip.video, name, loop=False)
        command = ["serve", "--survey", str(survey), "--output", str(folder / "runs"), "--port", "0"]
        with psutil.Popen([sys.executable, "-m", "counter", *command], stdout=subprocess.DEVNULL) as service:
            try:
                time.sleep(LEAD_IN_S)
                before_s = sum(service.cpu_times()[:2])
                time.sleep(seconds - 2)
                cpu_s, memory = sum(service.cpu_times()[:2]) - before_s, service.memory_info().rss
                for feed in server.feeds.values():
                    feed.wait()
                time.sleep(1)
            finally:
                service.terminate()
    print(f"The service took {cpu_s / (seconds - 2):.2f} CPU seconds a second, and {memory / 1e6:.0f} MB.")


def judge(clip: Clip, folder: Path, seconds: int) -> bool:
    with StoredRun(folder) as run:
        spans, info, crossings = run.coverage(), run.info, crossings_in(run)
    timeline, end_s = Timeline(info.clock, info.length_s, spans), spans[-1][1]
    coverage = float(timeline.observed_s(end_s) - timeline.observed_s(max(0, end_s - seconds))) / seconds
    error = crossings / clip.crossings - 1
    print(
        f"{folder.name}, {clip.name}: coverage {coverage:.3f}; {crossings} crossings live, {clip.crossings} as a file "
        f"({error:+.1%}); {info.dropped_frames} frames dropped"
    )
    return coverage > 0.9995 and abs(error) <= TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clips", nargs="*", type=Path)
    parser.add_argument("--cameras", type=int, default=4)
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    footage = [(clip / "video.mp4", clip / "site.yaml") for clip in options.clips]
    footage = footage or [(ROOT / "videos/sample.mp4", ROOT / "configs/sample.yaml")]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        clips = [prepared(*files, options.seconds, folder / str(number)) for number, files in enumerate(footage)]
        cameras = {f"camera-{number + 1}": clip for number, clip in zip(range(options.cameras), cycle(clips))}
        serve(cameras, options.seconds, folder)
        met = [judge(clip, folder / "runs" / name, options.seconds) for name, clip in cameras.items()]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
