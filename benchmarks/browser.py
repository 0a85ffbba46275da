"""What a user waits for on the Check page, with a real server on a copy of a stored run.

python -m benchmarks.browser RUN...

The CPU time and the memory are the server's, without the process that writes the run's files.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx
import psutil

from counter.core.run_files import DATABASE


def measure(folder: Path) -> None:
    command = [sys.executable, "-m", "counter", "serve", str(folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        process, began = psutil.Process(server.pid), time.perf_counter()
        client = httpx.Client(base_url=server.stdout.readline().split()[1], trust_env=False, timeout=600)

        def report(action: str, wall_s: float, cpu_s: float) -> None:
            print(f"{action:44}{wall_s:8.2f} s{cpu_s:8.2f} s CPU{process.memory_info().rss / 1e6:6.0f} MB")

        def timed(action: str, *requests: Callable[[], httpx.Response]) -> httpx.Response:
            began, cpu_s = time.perf_counter(), sum(process.cpu_times()[:2])
            answers = [request().raise_for_status() for request in requests]
            report(action, time.perf_counter() - began, sum(process.cpu_times()[:2]) - cpu_s)
            return answers[-1]

        def get(path: str, **query: str) -> Callable[[], httpx.Response]:
            return lambda: client.get(f"api/{path}", params=query)

        def post(path: str, **body: object) -> Callable[[], httpx.Response]:
            return lambda: client.post(f"api/{path}", json=body)

        try:
            shown = get("table", **get("state")().json()["run"]["opens_on"])
            report("start, until it answers", time.perf_counter() - began, sum(process.cpu_times()[:2]))
            table = timed("the first table", get("state"), shown).json()
            timed("the table of all days", get("table"))
            timed("poll ten times", *[get("state")] * 10)
            timed("the advice", get("advice"))
            flow = {key: table["sums"][0][key] for key in ("kind", "name", "direction")}
            events = timed("the events behind its first number", get("events", **flow)).json()["events"]
            for note, event in zip(("", ", beside the files' writing"), events):
                fix = post("corrections", run=str(folder), action="drop", track=event["track"])
                timed(f"correct and show{note}", fix, get("state"), shown)
                time.sleep(2.5)
            timed("the last hour", get("hour"))
            timed("the paths", get("paths"))
            timed("count a dragged line", post("preview", shapes=[{"kind": "line", "points": [[0.4, 1], [0.4, 0]]}]))
        finally:
            began = time.perf_counter()
            server.terminate()
    print(f"{'stop':44}{time.perf_counter() - began:8.2f} s")


def main(runs: list[str]) -> None:
    for run in runs:
        with tempfile.TemporaryDirectory() as scratch:
            print(run)
            shutil.copy(Path(run, DATABASE), scratch)
            measure(Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
