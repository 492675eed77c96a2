"""Buttons that start long work: a request that can be cancelled, and files that are made on demand."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from admixlab.runtime.errors import InputError
from admixlab_dashboard.state.jobs import ANALYSES, Job
from admixlab_dashboard.state.requests import Requests
from admixlab_dashboard.state.workbench import Workbench
from admixlab_dashboard.widgets.form import button
from admixlab_dashboard.widgets.parts import Heading, Note


class Asking:
    """The buttons and the progress of the work `name` of some `requests`."""

    def __init__(self, state: Workbench, requests: Requests, name: str, label: str) -> None:
        self.result, self._requests, self._name = state.results[name], requests, name
        self._ask = button(label, partial(requests.ask, name), variant="contained")
        self._cancel = button("Cancel", partial(requests.withdraw, name))
        self.buttons, self.status = [self._ask, self._cancel], Note()

    @property
    def stale(self) -> bool:
        return self.result.stale or self._requests.out_of_date(self._name)

    def refresh(self, warn: bool = True) -> Any:
        """Returns the latest result."""
        value, busy = self.result.request(), self.result.stale
        self._ask.disabled = busy or self._requests.question(self._name) is None
        self._cancel.disabled = not busy
        dated = f"What is shown is out of date: its settings or data have changed. Press {self._ask.label}."
        self.status.follow(self.result, dated if warn and self.stale else "", "warning")
        return value


class Saving:
    """Makes files off the event loop, and hands each to the browser through `heading`."""

    def __init__(self, state: Workbench, heading: Heading) -> None:
        self._state, self._heading, self.status = state, heading, Note()
        self._job: Job | None = None
        self._outcome = ""
        self._ready: deque[tuple[str, bytes]] = deque()

    def download(self, make: Callable[[], tuple[str, bytes]]) -> None:
        self.begin("Preparing the file", lambda: self._ready.append(make()))

    def on_server(self, name: str, save: Callable[..., Any], what: str) -> None:
        def work() -> None:
            path = self._state.files.on_server(name)
            if path.exists():
                raise InputError(f"{path} already exists. Give another name.")
            save(path)
            self._state.files.offer(path)
            self._outcome = f"Saved {path}."

        self.begin(f"Saving {what}", work)

    def refresh(self) -> None:
        job = self._job
        if job and not job.finished.is_set():
            self.status.say(job.status, "plain", job.fraction)
        elif job and job.error:
            self.status.say(job.error, "error")
        else:
            self.status.say(self._outcome, "good")
        while self._ready:
            self._heading.send_file(*self._ready.popleft())

    def begin(self, label: str, work: Callable[[], None]) -> None:
        """Every click is queued, so none is lost to one that is still being served."""
        self._outcome, self._job = "", Job(label, lambda _: work(), self._state.changed)
        try:
            ANALYSES.submit(self._job)
        except InputError as error:
            self._job.error = error
            self._job.finish()
        self._state.changed()
