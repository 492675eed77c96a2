"""Reading the chosen data and running a fit on them, in the background."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

import admixlab as al
from admixlab.ancestry.fit import LENGTH
from admixlab.core.settings.infer import InferSettings
from admixlab.runtime.errors import InputError
from admixlab_dashboard.formatting import duration
from admixlab_dashboard.state.analysis import OWN_STATUS, is_path, is_status, read_table
from admixlab_dashboard.state.jobs import RUNS, WORKERS, Job, explained
from admixlab_dashboard.state.relevance import in_effect, only_when
from admixlab_dashboard.state.result import same
from admixlab_dashboard.state.showing import Showing
from admixlab_dashboard.state.sources import Data, DataSource, fill, load
from admixlab_dashboard.state.stamps import stamps

TICK = 1.0  # seconds between looks at a running fit; each redrawing takes a little from it


class Fitting(Showing):
    """What the buttons Run, Stop and Continue do. Its result "loaded" holds the data of the Data form."""

    def __init__(self, changed: Callable[[], None], earlier_runs: int) -> None:
        super().__init__(changed, earlier_runs)
        self.settings = InferSettings()
        self.job: Job | None = None
        self.waiting = False
        self.while_waiting: list[Callable[[], None]] = []
        self._asked: Any = None  # the forms, when `job` was asked for
        self.admit: Callable[..., None] = lambda **size: None  # may refuse work, by its size
        self.add_result("loaded", "Reading the data", self._load, self._chosen_source, of_run=False)
        self.inputs.param.watch(self._follow_parameter_file, "par")
        only_when(self.settings, InferSettings.names(), lambda: self.may_sample)
        only_when(self.settings, ["max_draws"], lambda: self.may_sample and not self.settings.draws)

    def open(self, source: Any) -> None:
        """Take up a Study, a Run, a Simulation, the path of a run file, or `Data`, with its own settings."""
        if is_path(source):
            source = load(DataSource("run", {"run_file": str(source)}))
        elif not isinstance(source, Data):
            source = load(DataSource("given", {"given": source}))
        self.inputs.show(source.source)
        if source.settings:
            fill(self.settings, source.settings)
        if source.run:
            self._adopt(source)
            self.tab = "Ancestry"

    def start(self) -> None:
        """Run on the chosen data, in the background. Calls and saved runs are just opened."""
        source, settings = self.inputs.source(), self._sampling().as_dict()
        self._submit(lambda job: self._start(job, source, settings))

    def stop(self) -> None:
        """End the fit, and keep its draws."""
        if self.job:
            RUNS.cancel(self.job)
        if fit := self.fit:
            fit.stop()
        self.changed()

    def resume(self) -> None:
        """Add `settings.draws` more draws to the run on show, or else draw until it converges."""
        data, length = self.data, {name: getattr(self._sampling(), name) for name in LENGTH}
        if self.can_resume:
            if data.source.kind == "run" and data.saved_draws is None:
                data = replace(data, saved_draws=data.kept_draws)
            self._submit(lambda job: self._fit(job, data, data.run, length))

    def wait(self) -> None:
        """Block until the fit is done. Views go on drawing, though a busy kernel takes no clicks."""
        self.waiting = True
        try:
            while self.job and not self.job.finished.wait(TICK / 4):
                for draw in self.while_waiting:
                    draw()
        finally:
            self.waiting = False
            self.changed()
        if error := self.error:
            raise error

    @property
    def running(self) -> bool:
        return self.job is not None and not self.job.finished.is_set()

    @property
    def may_sample(self) -> bool:
        """Whether Run or Continue could start the sampler."""
        return self.inputs.kind not in ("calls", "merge") or bool(self.run and self.run.inference)

    @property
    def can_resume(self) -> bool:
        inference = self.run.inference if self.run else None
        return not self.running and inference is not None and inference.of_everyone

    @property
    def error(self) -> InputError | None:
        """Why the last Run or Continue failed, until the forms or their files are changed."""
        error = self.job.error if self.job else None
        return error if error and same(self._asked, self._forms()) else None

    @property
    def out_of_date(self) -> list[str]:
        """What has changed since the run on show was made. The number of draws is for Continue to mend."""
        if self.data is None:
            return []
        asked = {name: value for name, value in self.data.settings.items() if name not in LENGTH}
        changed = [name for name, value in asked.items() if value != getattr(self.settings, name)]
        return changed if self.data.is_from(self.inputs.source()) else ["data", *changed]

    def _chosen_source(self) -> tuple[DataSource] | None:
        source = self.inputs.source()
        return None if source is None else (source,)

    def _load(self, source: DataSource) -> Data:
        self.admit()
        return load(source, self.admit)

    def _sampling(self) -> InferSettings:
        return InferSettings(**in_effect(self.settings))

    def _forms(self) -> tuple[Any, ...]:
        source = self.inputs.source()
        return source, stamps(source), self.settings.as_dict()

    def _follow_parameter_file(self, event: Any) -> None:
        """Its settings fill the forms. Reading the data reports any fault in it."""
        with suppress(ValueError, OSError):
            if given := event.new and al.read_parameter_file(event.new):
                self.settings.param.update(given.settings)
                self.scan_settings.risk = given.risks or self.scan_settings.risk

    def _submit(self, work: Callable[[Job], None]) -> None:
        if self.running:
            return
        job = Job("Starting", work, self.changed)
        self.job, self._asked, self.notice = job, self._forms(), ""
        try:
            asked = self._sampling()
            self.admit(iterations=asked.chains * (asked.burn_in + asked.most_draws))
            RUNS.submit(job)
        except InputError as error:
            job.error = explained(error)
            job.finish()
        self.changed()

    def _start(self, job: Job, source: DataSource | None, settings: dict[str, Any]) -> None:
        if source is None:
            raise InputError("Choose the data first, in the Data view.")
        job.report("Reading the data", 0)
        self.results["loaded"].retry()
        data = self.results["loaded"].get()
        if data is None or not data.is_from(source):
            data = self._load(source)
        if data.study is None:
            self.open(data)
        elif not job.cancelled:
            self._fit(job, replace(data, settings=settings), data.study, settings)

    def _fit(self, job: Job, data: Data, subject: Any, settings: dict[str, Any]) -> None:
        fit = self.fit = al.start(
            subject, self._status_to_watch(data, subject.people.index), **WORKERS, **settings
        )
        if self.tab in ("Data", "Design"):
            self.tab = "Sampler"
        try:
            while fit.running:
                if job.cancelled:
                    fit.stop()
                left = "" if fit.seconds_left is None else f", about {duration(fit.seconds_left)} left"
                job.status, job.fraction = fit.status + left, fit.progress
                self.changed()
                with suppress(TimeoutError):
                    fit.result(TICK)
            made, continued = replace(data, run=fit.result()), subject is data.run
            if made.kept_draws or self.data is None or (continued and not data.kept_draws):
                self._adopt(made, replacing=subject)
            else:
                self.notice = "The fit was stopped during burn-in, so the run before it is still on show."
        finally:
            self.fit = None

    def _status_to_watch(self, data: Data, people: pd.Index) -> pd.Series | None:
        """For the trace of the genome-wide LOD. A fault in the traits must not stop a fit."""
        traits: Any = data.traits
        if self.pheno is not None and self.scan_trait != OWN_STATUS and not data.made_up:
            try:
                traits = read_table("trait", self.pheno, people, self.column_settings.changed())
            except InputError:
                return None
        names = [] if traits is None else [name for name in traits if is_status(traits[name])]
        return traits[self.scan_trait if self.scan_trait in names else names[0]] if names else None
