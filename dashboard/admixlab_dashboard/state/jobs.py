"""Work done off the event loop, in queues of bounded length."""

import atexit
import logging
import threading
from collections.abc import Callable
from typing import Any

from admixlab.runtime import parallel, progress
from admixlab.runtime.errors import InputError
from admixlab_dashboard.formatting import bare_names

WORKERS: dict[str, Any] = {}  # `threads` and `scheduler`, as given to `admixlab serve`
TELL_AFTER = 0.5  # seconds
LAST_WAIT = 5.0  # seconds for cancelled jobs to end as Python exits


class Cancelled(Exception):
    """Raised inside a job that is no longer wanted."""


class Job:
    """`work(job)` on a thread of its own. `changed` is called, from that thread, as it goes."""

    def __init__(self, label: str, work: Callable[["Job"], None], changed: Callable[[], None]) -> None:
        self.status = label
        self.fraction = 0.0
        self.error: InputError | None = None
        self.cancelled = False
        self.finished = threading.Event()
        self._label, self._work, self._changed = label, work, changed
        self._untold = False

    def report(self, status: str, fraction: float) -> None:
        """Progress is told a little later, all at once: each redrawing holds the work up."""
        if status != self.status or abs(fraction - self.fraction) >= 0.02:
            self.status, self.fraction = status, fraction
            if not self._untold:
                self._untold = True
                later(TELL_AFTER, self._tell)

    def execute(self) -> None:
        try:
            self._listen(self._label, 0, 1)
            with parallel.workers(**WORKERS), progress.listening(self._listen):
                self._work(self)
        except Cancelled:
            pass
        except Exception as error:
            if threading.main_thread().is_alive():  # as Python exits, its thread pools refuse all work
                self.error = explained(error)

    def finish(self) -> None:
        self.finished.set()
        self._changed()

    def _tell(self) -> None:
        self._untold = False
        if not self.finished.is_set():
            self._changed()

    def _listen(self, label: str, done: int, total: int) -> None:
        if self.cancelled:
            raise Cancelled
        self.report(label, done / max(total, 1))


class Queue:
    """Runs jobs in order of arrival, `at_once` at a time, and refuses more than `waiting` others."""

    def __init__(self, at_once: int, waiting: int) -> None:
        self._at_once, self._capacity = at_once, at_once + waiting
        self._jobs: list[Job] = []
        self._turn = threading.Condition()
        atexit.register(self.drain)

    def submit(self, job: Job) -> Job:
        with self._turn:
            if len(self._jobs) >= self._capacity:
                raise InputError(
                    f"The server already has {self._capacity} jobs going or waiting. Try again shortly."
                )
            self._jobs.append(job)
        # A daemon, so that Ctrl-C never waits for a long job.
        threading.Thread(target=self._serve, args=[job], daemon=True).start()
        return job

    def cancel(self, job: Job) -> None:
        with self._turn:
            job.cancelled = True
            self._turn.notify_all()

    def drain(self) -> None:
        """Cancel every job, and wait. One frozen by Python's exit could keep HDF5's lock for ever."""
        with self._turn:
            for job in self._jobs:
                self.cancel(job)
            self._turn.wait_for(lambda: not self._jobs, LAST_WAIT)

    def _serve(self, job: Job) -> None:
        with self._turn:
            while (place := self._jobs.index(job) - self._at_once + 1) > 0 and not job.cancelled:
                job.report(f"Waiting for the server: number {place} in the queue", 0)
                self._turn.wait()
        job.execute()
        with self._turn:
            self._jobs.remove(job)
            self._turn.notify_all()
        job.finish()


def later(seconds: float, action: Callable[[], Any]) -> None:
    """For any thread to call. Python's exit does not wait for it."""
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()


def explained(error: Exception) -> InputError:
    """Any failure as a message for the page, without the traceback that would keep its data alive."""
    if isinstance(error, InputError):
        parts = [bare_names(part) if isinstance(part, str) else part for part in error.parts]
        return InputError(parts, error.field)
    if isinstance(error, MemoryError):
        return InputError("The server ran out of memory. Use fewer people or markers.")
    if isinstance(error, OSError) and error.filename:
        return InputError(bare_names(f"{error.filename}: {error.strerror}."))
    logging.getLogger(__name__).error("A job failed", exc_info=error)
    return InputError(f"This failed unexpectedly ({type(error).__name__}). The server's log has the details.")


RUNS = Queue(at_once=2, waiting=8)
ANALYSES = Queue(at_once=4, waiting=400)
