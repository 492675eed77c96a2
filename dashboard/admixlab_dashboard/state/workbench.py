"""The one state object. On a server it belongs to a visitor, not to a browser tab."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd
import param

import admixlab as al
from admixlab.core.run import Run
from admixlab.core.settings.infer import InferSettings
from admixlab.io.writing import table_text
from admixlab.runtime.errors import InputError
from admixlab_dashboard.formatting import duration
from admixlab_dashboard.state.analysis import AnalysisState, is_status, read_table
from admixlab_dashboard.state.files import Files
from admixlab_dashboard.state.jobs import RUNS, WORKERS, Job, explained
from admixlab_dashboard.state.planning import Planning
from admixlab_dashboard.state.result import same
from admixlab_dashboard.state.sources import FINISHED, Data, DataSource, load, reads_any
from admixlab_dashboard.state.summaries import Summaries

TABS = ["Data", "Sampler", "Ancestry", "Scan", "Heritability", "Design", "Export"]
TICK = 1.0  # seconds between looks at a running fit; each redrawing takes a little from it
MOST_TRACKS = 6
EARLIER_RUNS = 3
FLAGGED = "flagged.tsv"  # the name under which the table of flags downloads


class Workbench(Summaries):
    """`source` is a Study, a Run, a Simulation or the path of a run file; by default, the built-in example.

    Views follow its parameters, and those of `inputs`, `settings`, `scan_settings` and `h2_settings`.
    """

    tab = param.Selector(objects=TABS)
    section = param.Selector(objects=["People", "Cohort"], doc="The part of the Ancestry view on show.")
    design_section = param.Selector(objects=["Theory", "A simulated cohort", "Simulated power", "Markers"])
    people = param.List(doc="The ids whose tracks are shown.")
    chromosome = param.String(None, doc="The chromosome of the tracks.")
    parameter = param.String(None, doc="Any quantity that the sampler draws.")
    show_truth = param.Boolean(True, doc="Overlay what was simulated.")
    pinned = param.ClassSelector(class_=AnalysisState, doc="An earlier analysis, overlaid for comparison.")

    def __init__(self, source: Any = None, trusted: bool = True, **params: Any) -> None:
        self._listeners: list[Callable[[], None]] = []
        super().__init__(self._notify, **params)
        self.files, self.settings = Files(trusted), InferSettings()
        self.earlier: deque[Data] = deque(maxlen=EARLIER_RUNS if trusted else 0)
        self.job: Job | None = None
        self.refusal: InputError | None = None
        self.admit: Callable[..., None] = lambda **size: None  # may refuse `iterations` or `genotypes`
        self.others: Callable[[], list[Data]] = list
        self.add_result("loaded", "Reading the data", self._load, self._chosen_source)
        inputs = self.inputs
        plan = self.planning = Planning(self, inputs, self.files, lambda **size: self.admit(**size))
        inputs.param.watch(self._follow_parameter_file, "par")
        owners: list[Any] = [self, self.settings, self.scan_settings, self.h2_settings, inputs]
        owners += [inputs.study_settings, inputs.import_settings, inputs.check_settings, inputs.simulation]
        owners += [self.column_settings, plan.power, plan.precision, plan.trials, plan.panel]
        for owner in owners:
            owner.param.watch(lambda *_: self._notify(), list(owner.param))
        if source is not None:
            self.open(source)

    def open(self, source: Any) -> None:
        """Take up a Study, a Run, a Simulation, the path of a run file, or `Data`."""
        if isinstance(source, str) or hasattr(source, "__fspath__"):
            source = load(DataSource("run", {"run_file": str(source)}))
        if not isinstance(source, Data):
            self.inputs.param.update(kind="given", given=source)
            source = load(DataSource("given", {"given": source}))
        if source.source.kind == "run":
            self.inputs.param.update(kind="run", **source.source.arguments)
        if source.run:
            self._adopt(source)
            self.tab = "Ancestry"

    def start(self) -> None:
        """Run on the chosen data, in the background. Calls and saved runs are just opened."""
        source, settings = self.inputs.source(), self.settings.as_dict()
        if source is None:
            self._refuse(InputError("Choose the data first, in the Data view."))
        else:
            self._submit(lambda job: self._start(job, source, settings))

    def stop(self) -> None:
        """End the fit, and keep its draws."""
        if self.job:
            RUNS.cancel(self.job)
        if fit := self.fit:
            fit.stop()
        self._notify()

    def resume(self) -> None:
        """Add `settings.draws` more draws to the run on show, or else draw until it converges."""
        data, length = self.data, {name: getattr(self.settings, name) for name in ("draws", "max_draws")}
        if self.can_resume:
            self._submit(lambda job: self._fit(job, data, data.run, length))

    def wait(self) -> None:
        """Block until the fit is done."""
        if job := self.job:
            job.finished.wait()
        if self.error:
            raise self.error

    def pin(self) -> None:
        self.pinned = self.frozen()

    def take_uploads(self) -> None:
        """New uploads may replace or complete files that were read, so those are read again."""
        readers = ["populations", "traits", "covariates", "combined scan", "meta"]
        readers += ["loaded"] if self.inputs.kind in ("genotypes", *FINISHED) else []
        readers += ["first scan"] if self.scan_files() else []
        readers += ["fit", "every trait"] if self.h2_files() else []
        for name in readers:
            self.results[name].forget()
        self.inputs.suggest({name: str(path) for name, path in self.files.uploaded.items()})
        self._notify()

    def remove_uploads(self) -> None:
        for owner in (self, self.inputs):
            for name, value in owner.param.values().items():
                if any(map(self.files.is_upload, value if isinstance(value, list) else [value])):
                    setattr(owner, name, [] if isinstance(value, list) else None)
        self.files.remove_uploads()
        self._notify()

    def exclude_flagged(self) -> None:
        """Leave out the people and markers that the checks flagged."""
        flags = self.results["checks"].value.flags
        self.files.receive(FLAGGED, table_text(flags).encode(), first=True, last=True)
        self.inputs.exclude = str(self.files.uploaded[FLAGGED])

    def choose_person(self, person: str, add: bool = False) -> None:
        shown = self.shown_people if add else []
        others = [each for each in shown if each != person]
        self.people = others if others and person in shown else [*others, person][-MOST_TRACKS:]

    def show_track(self, person: str, chromosome: str | None = None) -> None:
        chromosome = chromosome or self.chromosome
        self.param.update(people=[person], chromosome=chromosome, section="People", tab="Ancestry")

    @property
    def running(self) -> bool:
        return self.job is not None and not self.job.finished.is_set()

    @property
    def can_resume(self) -> bool:
        return not self.running and self.run is not None and self.run.inference is not None

    @property
    def error(self) -> InputError | None:
        return self.refusal or (self.job.error if self.job else None)

    @property
    def out_of_date(self) -> list[str]:
        """What has changed since the run on show was inferred."""
        if self.data is None or self.data.settings is None:
            return []
        changed = [
            name for name, value in self.settings.as_dict().items() if value != self.data.settings[name]
        ]
        source, replaced = self.data.source, self.files.replaced[self.data.replacements :]
        current = same(self.inputs.source(), source) and not reads_any(source.arguments, replaced)
        return ([] if current else ["data"]) + changed

    @property
    def truth(self) -> Any:
        return self.data.truth if self.data and self.show_truth else None

    @property
    def trait_truth(self) -> Any:
        """The truth, if the traits are the simulation's own."""
        return self.truth if self.pheno is None else None

    @property
    def shown_chromosome(self) -> str:
        chromosomes = self.chromosomes
        return self.chromosome if self.chromosome in chromosomes else chromosomes[0]

    @property
    def shown_people(self) -> list[str]:
        """The chosen people who are in this run; by default its first three."""
        everyone = self.run.people.index if self.run else pd.Index([])
        return [person for person in self.people if person in everyone] or list(everyone[:3])

    @property
    def held_bytes(self) -> int:
        """Roughly what this workbench's studies and runs take."""
        held = {self.data, self.pinned and self.pinned.data, self.results["loaded"].value}
        return sum(data.bytes for data in held if data)

    @property
    def watched(self) -> bool:
        return bool(self._listeners)

    def subscribe(self, listener: Callable[[], None]) -> Callable[[], None]:
        """`listener` is called after any change, from any thread. Returns the way to end that."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def _notify(self) -> None:
        for listener in list(self._listeners):
            listener()

    def _chosen_source(self) -> tuple[DataSource] | None:
        source = self.inputs.source()
        return None if source is None else (source,)

    def _load(self, source: DataSource) -> Data:
        self.admit()
        return replace(load(source, self.admit), replacements=len(self.files.replaced))

    def _follow_parameter_file(self, event: Any) -> None:
        """Its settings fill the forms. Reading the data reports any fault in it."""
        with suppress(ValueError, OSError):
            if given := event.new and al.read_parameter_file(event.new):
                self.settings.param.update(given.settings)
                self.scan_settings.risk = given.risks or self.scan_settings.risk

    def _refuse(self, error: InputError) -> None:
        self.refusal = explained(error)
        self._notify()

    def _submit(self, work: Callable[[Job], None]) -> None:
        if self.running:
            return
        try:
            self.admit(iterations=self.settings.chains * (self.settings.burn_in + self.settings.most_draws))
            self.job, self.refusal = RUNS.submit(Job("Starting", work, self._notify)), None
        except InputError as error:
            self._refuse(error)
        self._notify()

    def _start(self, job: Job, source: DataSource, settings: dict[str, Any]) -> None:
        job.report("Reading the data", 0)
        if self.results["loaded"].error:
            self.results["loaded"].forget()  # its cause may have been mended since
        data = self.results["loaded"].get()
        if data is None or not same(data.source, source):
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
                self._notify()
                with suppress(TimeoutError):
                    fit.result(TICK)
            self._adopt(replace(data, run=fit.result()), continued=subject is data.run)
        finally:
            self.fit = None

    def _status_to_watch(self, data: Data, people: pd.Index) -> pd.Series | None:
        """For the trace of the genome-wide LOD. A fault in the traits must not stop a fit."""
        traits: Any = data.traits
        if self.pheno is not None:
            try:
                traits = read_table("trait", self.pheno, people, self.column_settings.changed())
            except InputError:
                return None
        names = [] if traits is None else [name for name in traits if is_status(traits[name])]
        return traits[self.scan_trait if self.scan_trait in names else names[0]] if names else None

    def _adopt(self, data: Data, continued: bool = False) -> None:
        if data in self.earlier:
            self.earlier.remove(data)
        if self.data and not continued and self.data is not data:
            self.earlier.appendleft(self.data)
        for name, result in self.results.items():
            if name not in ("loaded", "populations", "checks", *self.planning.asked):
                result.forget()
        if isinstance(self.checked, Run):
            self.checked = None
        if data.run and data.run.provenance.risks and not continued:
            self.scan_settings.risk = list(data.run.provenance.risks)
        self.param.update(data=data, locus=None)
