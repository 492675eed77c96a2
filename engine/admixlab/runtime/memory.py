"""Refusing work that cannot fit in memory, and steering the allocator."""

import ctypes
import platform
import sys
from functools import cache
from pathlib import Path

import psutil

from admixlab.runtime.errors import InputError

KERNEL_BYTES = 120e6  # what numba takes, to load or compile the kernels
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def require_memory(size: float, work: str, remedy: str) -> None:
    """Raise unless `size` more bytes can be had."""
    free = available_memory()
    if size > free:
        raise InputError(
            f"{work} needs about {size / 1e9:.2f} GB of memory, and {free / 1e9:.2f} GB is free. {remedy}"
        )


def available_memory() -> int:
    """Bytes left under the tightest of the machine's, the job's and the process's limits."""
    limits = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in [(psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)]:
            limit = process.rlimit(kind)[0]
            if limit != psutil.RLIM_INFINITY:
                limits.append(limit - taken)
        limits += [limit - used.rss for limit in _job_limits()]
    return max(min(limits), 0)


@cache
def reuse_freed_memory() -> None:
    """Dask has glibc hand back every freed array, and faulting the next in costs a fifth of a task's time.

    These are the limits that glibc reaches when it is left alone.
    """
    if platform.libc_ver()[0] == "glibc":
        for option, size in [(M_MMAP_THRESHOLD, 2**25), (M_TRIM_THRESHOLD, 2**26)]:
            ctypes.CDLL(None).mallopt(option, size)


def _job_limits() -> list[int]:
    """Containers and batch schedulers cap memory through this process's control group or one above it."""
    files = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controller, group = line.split(":", 2)
        if name := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller):  # versions 2 and 1
            folder = Path(group.lstrip("/"))
            files += [Path("/sys/fs/cgroup", controller, each, name) for each in (folder, *folder.parents)]
    values = [file.read_text().strip() for file in files if file.exists()]
    return [int(value) for value in values if value.isdigit()]
