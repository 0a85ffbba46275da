"""Whole-process speed and memory at default settings, beside the peers, on an otherwise idle machine.

    python -m benchmarks.speed CLIP [HD_CLIP] [--peers peers.py]

CLIP and HD_CLIP are folders with video.mp4 and site.yaml. Without --peers only our own figures are taken.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import counter
from counter.core.machine import usable_cores
from counter.core.telemetry import SWITCHES, silence
from counter.detect import filter as box_filter
from counter.detect.stock_weights import stock_checkpoint
from counter.store.reader import StoredRun
from counter.video.files.video_file import VideoFile

REPEATS = 3
STARTS = 21  # one is so short that three would measure only the machine's drift
DECODE = """
import av, sys
video = av.open(sys.argv[1])
video.streams.video[0].codec_context.thread_type = "AUTO"
sum(1 for _ in video.decode(video=0))
"""
EXPORT = "import sys, ultralytics; ultralytics.YOLO(sys.argv[1]).export(format='openvino', imgsz=(384, 640))"
FIRST_FRAME = """
import os, counter.cli, counter.core.machine
counter.core.machine.tune_process()  # before the next import, as in any run
from counter.video.writing.video_writer import VideoWriter
VideoWriter.write = lambda *annotated_frame: os._exit(0)
counter.cli.main()
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost_of(*command: object, output: Path | None = None, repeats: int = REPEATS) -> Cost:
    """The median wall time and the peak memory of a Python process. `output` is removed before each go."""
    costs = []
    for _ in range(repeats):
        if output:
            shutil.rmtree(output, ignore_errors=True)
        with tempfile.TemporaryFile() as said:
            began = time.perf_counter()
            process = subprocess.Popen([sys.executable, *map(str, command)], stdout=said, stderr=said)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            costs.append(Cost(time.perf_counter() - began, usage.ru_maxrss / 1024))
            if process.returncode:
                said.seek(0)
                sys.exit(said.read().decode())
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def ours(video: Path, site: Path, scratch: Path, repeats: int = REPEATS) -> Cost:
    output = scratch / "run"
    command = ("-m", "counter", "--source", video, "--config", site, "--output", output)
    return cost_of(*command, output=output, repeats=repeats)


def compare(clip: Path, peers: Path | None, names: list[str], repeats: int, device: str, scratch: Path) -> None:
    video, site = clip / "video.mp4", clip / "site.yaml"
    ours(video, site, scratch, repeats=1)  # warms the cache
    with StoredRun(scratch / "run") as run:
        print(f"{clip.name}, {usable_cores()} cores. Looks by input size: {run.info.looks_by_size}")
    commands: dict[str, tuple[object, ...]] = {"counter": ("-m", "counter", "--config", site, "--device", device)}
    for peer in names if peers else ():
        model = Path(shutil.copy(stock_checkpoint("yolov8n"), scratch / "yolov8n.pt"))
        if peer == "supervision":
            cost_of("-c", EXPORT, model, repeats=1)
            model = scratch / "yolov8n_openvino_model"
        commands[peer] = (peers, peer, "--config", site, "--model", model)
    output = scratch / "run"

    def seconds(*command: object) -> float:
        return cost_of(*command, "--source", video, "--output", output, output=output, repeats=1).seconds

    # In turns, so that a machine whose speed drifts is as slow for one as for another.
    turns = [
        [[seconds(*command, *mode) for command in commands.values()] for mode in (["--no-video"], [])]
        for _ in range(repeats)
    ]
    print("| | `--no-video` | With video |\n|---|---|---|")
    for index, name in enumerate(commands):
        cells = []
        for times in np.swapaxes(turns, 0, 1):
            median = np.median(times, axis=0)
            ratios = f": {median[index] / median[0]:.1f}x" if index else ""
            cells.append(f"{median[index]:.1f} s ({times[:, index].min():.1f} to {times[:, index].max():.1f}){ratios}")
        print(f"| {name} | {' | '.join(cells)} |")
    print(f"| decoding alone | {cost_of('-c', DECODE, video).seconds:.1f} s | |")


def scale(clip: Path, scratch: Path) -> None:
    video, site, longer = clip / "video.mp4", clip / "site.yaml", scratch / "longer.mp4"
    subprocess.run(["ffmpeg", "-v", "error", "-stream_loop", "9", "-i", video, "-c", "copy", longer], check=True)
    for path, repeats in ((video, REPEATS), (longer, 1)):
        length_s, cost = VideoFile(path).length_s or 0, ours(path, site, scratch, repeats=repeats)
        speed = f"{cost.seconds:.1f} s, {length_s / cost.seconds:.1f}x real time"
        print(f"{length_s:.0f} s of {clip.name} with video: {speed}, {cost.megabytes:.0f} MB")
    command = ("-c", FIRST_FRAME, "--source", video, "--config", site, "--output", scratch / "run")
    starts = [cost_of(*command, output=scratch / "run", repeats=1).seconds for _ in range(STARTS)]
    print(f"First annotated frame: {statistics.median(starts):.2f} s ({min(starts):.2f} to {max(starts):.2f})")
    print(f"--help: {cost_of('-m', 'counter', '--help').seconds:.2f} s")


def suppression(clip: Path, scratch: Path) -> None:
    spent_s = []

    def timed(*arguments: np.ndarray) -> np.ndarray:
        began = time.thread_time()
        kept = counter.nms(*arguments)
        spent_s.append(time.thread_time() - began)
        return kept

    box_filter.nms = timed  # type: ignore[assignment]
    began = time.perf_counter()
    counter.count(clip / "video.mp4", clip / "site.yaml", output=scratch / f"nms-{clip.name}", video=False)
    print(f"NMS on {clip.name}: {sum(spent_s) / (time.perf_counter() - began):.1%} of the wall time")


def many_candidates() -> None:
    random = np.random.default_rng(0)
    for name, span in (("crowded", 640), ("none overlapping", 1e6)):
        corners = random.uniform(0, span, (30_000, 2))
        began = time.perf_counter()
        counter.nms(np.hstack([corners, corners + random.uniform(20, 100, corners.shape)]), random.random(len(corners)))
        print(f"NMS of 30,000 candidates, {name}: {time.perf_counter() - began:.2f} s")


def main() -> None:
    for library in SWITCHES:  # for the peers, which inherit the environment
        silence(library)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("hd_clip", type=Path, nargs="?", help="for memory, start-up and NMS")
    parser.add_argument("--peers", type=Path, help="the script that runs Ultralytics' and supervision's counters")
    parser.add_argument("--against", nargs="+", default=["supervision", "ultralytics"], help="which of them")
    parser.add_argument("--repeats", type=int, default=REPEATS)
    parser.add_argument("--device", default="cpu", help="for ours beside the peers, which take any GPU they find")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(options.clip, options.peers, options.against, options.repeats, options.device, Path(folder))
        if not options.hd_clip:
            return
        scale(options.hd_clip, Path(folder))
        for clip in (options.clip, options.hd_clip):
            suppression(clip, Path(folder))
    many_candidates()


if __name__ == "__main__":
    main()
