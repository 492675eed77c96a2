"""Messages and progress bars on the terminal."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

from admixlab.runtime import progress


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(record.getMessage(), flush=True)
        except BrokenPipeError:  # the reader has left, as `head` does; the outputs are still wanted
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def reporting() -> Iterator[None]:
    """Print what the engine logs, and show its progress when there is a terminal."""
    console = Console(stderr=True)
    bars = Progress(console=console, transient=True)
    bar = bars.add_task("")

    def show(label: str, done: int, total: int) -> None:
        bars.update(bar, description=label, completed=done, total=total)
        if done < total:
            bars.start()
        else:
            bars.stop()
            bars.reset(bar)

    logger, printer = logging.getLogger("admixlab"), _Printer()
    logger.setLevel(logging.INFO)
    logger.addHandler(printer)
    try:
        with progress.listening(show if console.is_terminal else None):
            yield
    finally:
        if console.is_terminal:
            bars.stop()
        logger.removeHandler(printer)
