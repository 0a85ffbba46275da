"""Time each way in, as a whole process, beside decoding the same footage with ffmpeg.

    python -m benchmarks.interfaces CLIP SCRATCH [--only WORD...]

CLIP is a labelled clip of a road, 20 s long at least. The inputs are made from it, and kept in SCRATCH.
"""

import argparse
import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from benchmarks.scoring import rows_of
from benchmarks.speed import cost_of
from counter.core.machine import usable_cores
from counter.video.file import VideoFile

AS_A_RECORDER = "-c:v libx264 -preset superfast -bf 0 -g 50 -pix_fmt yuv420p"


def ffmpeg(target: Path, *arguments: object, encoding: str = "-c copy") -> Path:
    if not target.exists():
        subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments), *encoding.split(), target], check=True)
    return target


def survey_minute(clip: Path, scratch: Path) -> Path:
    """1080p at 4 Mbit/s: 20 s of the clip, then 40 s of its empty road with a sensor's noise."""
    source = VideoFile(clip / "video.mp4")
    frames = [frame.image(source.size) for index, frame in enumerate(source.frames()) if index % 25 == 0]
    cv2.imwrite(str(scratch / "empty.png"), np.median(frames, axis=0).astype(np.uint8))
    graph = (
        "[0]trim=0:20,fps=25,format=yuv420p,setsar=1[a];[1]format=yuv420p,noise=c0s=4:c0f=t,setsar=1[b];"
        "[a][b]concat,scale=1920:1080"
    )
    inputs = "-i", clip / "video.mp4", "-loop", 1, "-t", 40, "-i", scratch / "empty.png", "-filter_complex", graph
    return ffmpeg(scratch / "minute.mp4", *inputs, encoding=f"{AS_A_RECORDER} -b:v 4M")


def many_files(source: Path, folder: Path, count: int) -> Path:
    """Of two seconds each, named by their times."""
    if not folder.exists():
        folder.mkdir()
        looped = "-stream_loop", -1, "-i", source, "-t", 2 * count, "-f", "segment", "-reset_timestamps", 1
        ffmpeg(folder / "%d.mp4", *looped, "-segment_time", 2)
        for index in range(count):
            start = time.strftime("%Y-%m-%d_%H-%M-%S", time.gmtime(1_772_000_000 + 2 * index))
            # A title of its own, or the loop would make copies of one file.
            ffmpeg(folder / f"{start}.mp4", "-i", folder / f"{index}.mp4", "-metadata", f"title={index}")
        for path in folder.glob("[0-9]*.mp4"):
            if path.stem.isdecimal():
                path.unlink()
    return folder


def decoding_s(video: Path) -> float:
    began = time.perf_counter()
    subprocess.run(["ffmpeg", "-v", "error", "-i", video, "-f", "null", "-"], check=True)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument(
        "--only", nargs="*", help="run the rows that hold one of these words; with none, make the inputs"
    )
    options = parser.parse_args()
    clip, scratch = options.clip.absolute(), options.scratch.absolute()
    scratch.mkdir(parents=True, exist_ok=True)
    video, site, output = clip / "video.mp4", clip / "site.yaml", scratch / "run"
    with ProcessPoolExecutor(1) as pool:  # or every command would inherit its peak of memory
        minute = pool.submit(survey_minute, clip, scratch).result()
    ten, twenty = (ffmpeg(scratch / f"{n}.mp4", "-stream_loop", n - 1, "-i", minute) for n in (10, 20))
    uhd = ffmpeg(scratch / "4k.mp4", "-i", minute, "-t", 20, "-s", "3840x2160", encoding=f"{AS_A_RECORDER} -b:v 16M")
    small = ffmpeg(scratch / "small.mp4", "-i", minute, "-s", "320x180", encoding=AS_A_RECORDER)
    joined = ffmpeg(scratch / "joined.mp4", "-stream_loop", -1, "-i", small, "-t", 2000)
    files, picture = (
        many_files(small, scratch / "files", 1000),
        ffmpeg(scratch / "a.jpg", "-i", minute, "-frames:v", 1, encoding=""),
    )
    sheet, survey = scratch / "count.csv", scratch / "survey.yaml"
    rows = (f"{row['time_s']},{row['name']},{row['direction']},vehicle" for row in rows_of(clip / "truth.csv"))
    sheet.write_text("\n".join(["time,line,direction,class", *rows]))
    survey.write_text(json.dumps({"sites": {name: {"source": str(video), "config": str(site)} for name in "ab"}}))

    def count(source: Path, *more: object) -> tuple[object, ...]:
        return "-m", "counter", "--source", source, "--config", site, "--output", output, *more

    call = f"import counter; counter.count({str(video)!r}, {str(site)!r}, output={str(output)!r}, video=False)"
    cores = str(usable_cores())
    jobs: dict[str, tuple[tuple[object, ...], Path | None, str]] = {
        "a survey of 10 minutes": (count(ten, "--no-video"), ten, cores),
        "20 minutes, in pieces": (count(twenty, "--no-video"), None, cores),
        "20 minutes, on one core": (count(twenty, "--no-video"), None, "1"),
        "the clip": (count(video, "--no-video"), video, cores),
        "the clip, by counter.count": (("-c", call), None, cores),
        "the clip twice, by batch": (("-m", "counter", "batch", survey, "--output", output), None, cores),
        "the clip, by tune": (("-m", "counter", "tune", *count(video, "--manual", sheet)[2:]), None, cores),
        "a picture": (count(picture), None, cores),
        "20 s of 4K": (count(uhd, "--no-video"), uhd, cores),
        "20 s of 4K, with video": (count(uhd), None, cores),
        "1,000 files of 2 s": (count(files, "--no-video"), joined, cores),
    }
    every_core = os.sched_getaffinity(0)
    for name, (command, footage, allowed) in jobs.items():
        if options.only is None or any(word in name for word in options.only):
            os.sched_setaffinity(0, sorted(every_core)[: int(allowed)])
            cost = cost_of(*command, output=output, repeats=1)
            beside = f"{decoding_s(footage):.1f} s" if footage else ""
            print(f"| {name} | {cost.seconds:.1f} s | {cost.megabytes:.0f} MB | {beside} |", flush=True)
    shutil.rmtree(output, ignore_errors=True)


if __name__ == "__main__":
    main()
