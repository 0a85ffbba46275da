"""Where pieces are counted: processes on this machine, or a Ray cluster. Neither needs a scheduler of ours."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from multiprocessing.connection import Connection
from typing import Any

from counter.core.errors import InputError, RunError
from counter.core.machine import usable_cores

RETRIES = 3  # after a worker is killed; it carries on from its last save
Submit = Callable[..., Future[None]]  # takes a function and its arguments


def _attempt(cores: int, work: Callable[..., None], *arguments: Any) -> None:
    os.environ["COUNTER_CORES"] = str(cores)
    work(*arguments)


def _child(answer: Connection, *task: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends this process
    try:
        _attempt(*task)
        answer.send(None)
    except Exception as error:
        answer.send(error)


@contextmanager
def local_workers(task_count: int) -> Iterator[Submit]:
    """Each task gets a process, so that a file which crashes the decoder takes no other task with it."""
    workers = max(1, min(usable_cores(), task_count))
    context, running, closed = multiprocessing.get_context("spawn"), set(), False

    def in_own_process(*task: Any) -> None:
        for _ in range(1 + RETRIES):
            ours, theirs = context.Pipe(duplex=False)
            process = context.Process(target=_child, args=(theirs, usable_cores() // workers, *task))
            with ours, theirs:
                process.start()
                running.add(process)
                theirs.close()
                try:
                    if closed:
                        process.kill()
                    if error := ours.recv():
                        raise error
                    return
                except EOFError:
                    if closed:
                        break
                finally:
                    process.join()
                    running.discard(process)
        raise RunError(f"its worker kept dying, last with status {process.exitcode}")

    pool = ThreadPoolExecutor(workers)
    try:
        yield lambda *task: pool.submit(in_own_process, *task)
    finally:
        closed = True
        pool.shutdown(wait=False, cancel_futures=True)
        for process in list(running):
            process.kill()
        pool.shutdown()


@contextmanager
def cluster_workers(address: str) -> Iterator[Submit]:
    """Every node needs counter installed, and the footage and the output at the same paths."""
    if not find_spec("ray"):
        raise InputError('--cluster needs Ray: run `pip install ".[ray]"` in counter\'s folder')
    os.environ.setdefault("RAY_py_gcs_connect_timeout_s", "5")
    os.environ.setdefault("RAY_gcs_server_request_timeout_seconds", "5")
    import ray

    try:
        ray.init(address=address, log_to_driver=False, logging_level="ERROR")
    except (ConnectionError, ValueError, OSError):
        raise InputError(f"--cluster: no Ray cluster answers at {address}") from None
    remote = ray.remote(num_cpus=1, max_retries=RETRIES)(_attempt)
    try:
        yield lambda *task: remote.remote(1, *task).future()
    finally:
        ray.shutdown()
