"""Wall time, CPU time and peak memory of calls and commands."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ADMIXLAB = Path(sys.executable).with_name("admixlab")


@dataclass
class Timing:
    wall: float
    cpu: float
    peak_gb: float = float("nan")
    result: Any = None


def time_call(function, repeats=1):
    """The fastest of `repeats` calls."""
    timings = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        result = function()
        timings.append(Timing(time.perf_counter() - wall, time.process_time() - cpu, result=result))
    return min(timings, key=lambda timing: timing.wall)


def time_command(*words, cwd=None, env=None):
    """A whole process. Its output is the result."""
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            [str(word) for word in words], cwd=cwd, env=os.environ | (env or {}), stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        printed = output.read()
    if process.returncode:
        raise RuntimeError(f"{words} failed:\n{printed}")
    return Timing(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6, printed)
