"""A result that is recomputed, in the background, only when what it depends on has changed."""

import threading
from collections.abc import Callable
from functools import partial
from os import PathLike
from typing import Any

from admixlab.runtime.errors import InputError
from admixlab_dashboard.state.jobs import ANALYSES, Job, Queue, explained
from admixlab_dashboard.state.stamps import Stamps, stamps

Asked = tuple[tuple[Any, ...], Stamps]  # inputs, and the identity of the files among them


class Pending(Exception):
    """Raised by `Result.needed`: the inputs of one result wait for another."""

    def __init__(self, result: "Result") -> None:
        self.result = result


class Result:
    """`compute(*inputs())`. While `inputs()` is None the result does not apply, and its value is None.

    `value` is the latest that was computed; `stale` says that a newer one is on its way. A file among the
    inputs counts as changed once it is replaced. A `precious` value outlives a failure to renew it.
    """

    def __init__(
        self,
        label: str,
        compute: Callable[..., Any],
        inputs: Callable[[], tuple[Any, ...] | None],
        changed: Callable[[], None],
        queue: Queue = ANALYSES,
        precious: bool = False,
    ) -> None:
        self._queue, self._precious = queue, precious
        self.value: Any = None
        self.error: InputError | None = None
        self.job: Job | None = None
        self._label, self._compute, self._inputs, self._changed = label, compute, inputs, changed
        self._settled: Asked | None = None  # what `value` answers
        self._started: Asked | None = None  # what `job` will answer
        self._failed: Asked | None = None  # what gave `error`
        self._pinned_files: Stamps | None = None
        self._lock = threading.RLock()

    @property
    def basis(self) -> tuple[Any, ...] | None:
        """The inputs that gave `value`."""
        return self._settled and self._settled[0]

    @property
    def stale(self) -> bool:
        return self.job is not None

    def request(self) -> Any:
        """Start computing if need be, and return the latest value at once."""
        with self._lock:
            try:
                inputs = self._inputs()
                files = stamps(inputs) if self._pinned_files is None else ()
                self._follow(None if inputs is None else (inputs, files))
            except Pending as pending:
                if self.job and self._started is not None:
                    self._queue.cancel(self.job)
                self.job, self.error, self._started = pending.result.job, pending.result.error, None
                if self.error:
                    self._fail(self.error, None)
            return self.value

    def needed(self) -> Any:
        """The current value, for use in another result's inputs."""
        value = self.request()
        if self.job or self.error:
            raise Pending(self)
        return value

    def get(self) -> Any:
        """Wait for the current value."""
        self.request()
        while job := self.job:
            job.finished.wait()
            self.request()
        if self.error:
            raise explained(self.error)
        return self.value

    def take_over(self, other: "Result", files: Stamps) -> None:
        """Keep what `other` has computed. Anything else is computed from these `files`, or not at all."""
        other.request()
        with other._lock:
            self._pinned_files = files
            if other.basis is not None and not other.stale:
                self.value, self._settled = other.value, (other.basis, ())

    def forget(self) -> None:
        with self._lock:
            self._follow(None)

    def retry(self) -> None:
        """The cause of an error may have been mended."""
        self._failed = None

    def _follow(self, asked: Asked | None) -> None:
        job = self.job
        if job and self._started is not None and not job.finished.is_set():
            if same(asked, self._started):
                return
            self._queue.cancel(job)
            if asked is not None:
                return  # one job at a time: the next starts when this one has given up
        if job and self._started is not None and job.error and not job.cancelled:
            self._fail(job.error, self._started)
        self.job = self._started = None
        if asked is not None and same(asked, self._failed):
            return
        self.error = self._failed = None
        if asked is None:
            self.value = self._settled = None
        elif not same(asked, self._settled):
            try:
                self.job = self._queue.submit(Job(self._label, partial(self._work, asked), self._changed))
                self._started = asked
            except InputError as refusal:
                self._fail(explained(refusal), asked)

    def _fail(self, error: InputError, asked: Asked | None) -> None:
        self.error, self._failed = error, asked
        if not self._precious:
            self.value = self._settled = None

    def _work(self, asked: Asked, job: Job) -> None:
        value = self._compute(*asked[0])
        if self._pinned_files is not None and not set(stamps(asked[0])) <= set(self._pinned_files):
            raise InputError("One of its files was replaced after the pin, before it had been read.")
        with self._lock:
            if job is self.job and not job.cancelled:
                self.value, self._settled = value, asked


def same(first: Any, second: Any) -> bool:
    """Plain values are compared by content; tables, runs and results, which never change, by identity."""
    if first is second:
        return True
    if type(first) is not type(second):
        return False
    if isinstance(first, dict):
        return same(list(first.items()), list(second.items()))
    if isinstance(first, tuple | list):
        return len(first) == len(second) and all(map(same, first, second))
    return isinstance(first, str | int | float | PathLike) and first == second
