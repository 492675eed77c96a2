"""Refusing work that cannot fit in memory."""

import sys
from pathlib import Path

import psutil

from admixlab.runtime.errors import InputError

KERNEL_BYTES = 120e6  # what numba takes, to load or compile the kernels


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
