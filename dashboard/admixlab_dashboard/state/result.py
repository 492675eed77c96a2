"""A result that is recomputed, in the background, only when what it depends on has changed."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from admixlab.runtime.errors import InputError
from admixlab_dashboard.state.jobs import ANALYSES, Job, Queue, explained


class Pending(Exception):
    """Raised by `Result.needed`: the inputs of one result wait for another."""

    def __init__(self, result: "Result") -> None:
        self.result = result


class Result:
    """`compute(*inputs())`. While `inputs()` is None the result does not apply, and its value is None.

    `value` is the latest that was computed; `stale` says that a newer one is on its way.
    """

    def __init__(
        self,
        label: str,
        compute: Callable[..., Any],
        inputs: Callable[[], tuple[Any, ...] | None],
        changed: Callable[[], None],
        queue: Queue = ANALYSES,
    ) -> None:
        self._queue = queue
        self.value: Any = None
        self.error: InputError | None = None
        self.job: Job | None = None
        self._label, self._compute, self._inputs, self._changed = label, compute, inputs, changed
        self._settled: tuple[Any, ...] | None = None
        self._started: tuple[Any, ...] | None = None
        self._lock = threading.RLock()

    @property
    def stale(self) -> bool:
        return self.job is not None

    def request(self) -> Any:
        """Start computing if need be, and return the latest value at once."""
        with self._lock:
            try:
                self._follow(self._inputs())
            except Pending as pending:
                if self.job and self._started is not None:
                    self._queue.cancel(self.job)
                self.job, self.error, self._started = pending.result.job, pending.result.error, None
                if self.error:
                    self.value = self._settled = None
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

    def take_over(self, other: "Result") -> None:
        """Start from what `other` has already computed."""
        with other._lock:
            self.value, self._settled = other.value, None if other.error else other._settled

    def forget(self) -> None:
        with self._lock:
            self._follow(None)

    def _follow(self, inputs: tuple[Any, ...] | None) -> None:
        job = self.job
        if job and self._started is not None and not job.finished.is_set():
            if same(inputs, self._started):
                return
            self._queue.cancel(job)
            if inputs is not None:
                return  # one job at a time: the next starts when this one has given up
        if job and self._started is not None and job.error and not job.cancelled:
            self.value, self.error, self._settled = None, job.error, self._started
        self.job = self._started = None
        if inputs is None:
            self.value = self.error = self._settled = None
        elif not same(inputs, self._settled):
            try:
                self.job = self._queue.submit(Job(self._label, partial(self._work, inputs), self._changed))
                self._started, self._settled, self.error = inputs, None, None
            except InputError as refusal:
                self.value, self._settled, self.error = None, inputs, explained(refusal)

    def _work(self, inputs: tuple[Any, ...], job: Job) -> None:
        value = self._compute(*inputs)
        with self._lock:
            if job is self.job and not job.cancelled:
                self.value, self._settled = value, inputs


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
    return isinstance(first, str | int | float) and first == second
