"""What the program takes from the machine it runs on: a cache folder, cores, and library switches."""

import atexit
import ctypes
import gc
import math
import os
import platform
import sys
from pathlib import Path

from platformdirs import user_cache_path

CGROUP = Path("/sys/fs/cgroup")
GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
# The options of glibc's `mallopt`, as malloc.h numbers them.
M_MXFAST = 1
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3


def cache_folder() -> Path:
    return Path(os.environ.get("COUNTER_CACHE") or user_cache_path("counter"))


def open_webcams_quickly() -> None:
    """With these transforms, some webcams take a minute to open on Windows. Set it before OpenCV is imported."""
    os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")


def tune_process() -> None:
    """For a process that is all ours, before NumPy and OpenCV are imported."""
    open_webcams_quickly()
    # The network and the codecs fill every core; thread pools for small sums would only spin beside them.
    for threads in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(threads, "1")
    if GLIBC:  # each thread keeps a heap of its own: one for all saves 20 MB, but the network then queues for its lock
        GLIBC.mallopt(M_MXFAST, 0)  # small freed blocks that are kept apart stop the holes of frames from merging
        GLIBC.mallopt(M_MMAP_THRESHOLD, 3_000_000)  # more would leave holes; less makes each 720p picture fault in
        GLIBC.mallopt(M_TRIM_THRESHOLD, 64_000_000)  # or every frame would shrink the heap and grow it again
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # it would read every installed package's metadata
    gc.set_threshold(20_000)  # collections during the imports cost a tenth of start-up
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    """Collecting the libraries' objects on the way out is slow, and needless."""
    if "triton" not in sys.modules:  # it comes with PyTorch, and lists every object of its own that is left
        gc.freeze()


def return_freed_memory() -> None:
    """Frames of many sizes leave holes in the heap, which glibc would keep for ever."""
    if GLIBC:
        GLIBC.malloc_trim(0)


def usable_cores() -> int:
    """`COUNTER_CORES` if set. With one, nothing is done in the background, or it would take another."""
    asked = os.environ.get("COUNTER_CORES", "")
    return max(1, int(asked)) if asked.isdecimal() else present_cores()


def present_cores() -> int:
    """Those that this process may run on, within a container's CPU limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, then v1
        if (CGROUP / files[0]).exists():
            quota, period = " ".join((CGROUP / name).read_text() for name in files).split()
            if quota.isdecimal():
                return min(cores, math.ceil(int(quota) / int(period)))
    return cores
