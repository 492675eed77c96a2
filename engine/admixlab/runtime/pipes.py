"""Pipes as inputs. A pipe can be read once, and readers look at a file several times."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import IO

from admixlab.runtime.outputs import FilePath

_copies: dict[tuple[int, int], IO[bytes]] = {}


def on_disk(path: FilePath) -> Path:
    """The file itself, or a private copy of what came through the pipe, which lasts until the exit."""
    path = Path(path)
    if not path.is_fifo():
        return path
    key = (path.stat().st_dev, path.stat().st_ino)
    # A pipe that was drained has no writer to wait for, unless it is being used for something new.
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK * (key in _copies)), "rb") as pipe:
        os.set_blocking(pipe.fileno(), True)
        if pipe.peek(1) or key not in _copies:
            copy = tempfile.NamedTemporaryFile(prefix="admixlab-")  # noqa: SIM115
            shutil.copyfileobj(pipe, copy)
            copy.flush()
            _copies[key] = copy
    return Path(_copies[key].name)
