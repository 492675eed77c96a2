"""The one state object. On a server it belongs to a visitor, not to a browser tab."""

from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import param

import admixlab as al
from admixlab.ancestry.fit import LENGTH
from admixlab.core.run import Run
from admixlab.core.settings.figures import TrackSettings
from admixlab.core.settings.infer import InferSettings
from admixlab.io.writing import table_text
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.wording import listed, shown
from admixlab_dashboard.formatting import duration
from admixlab_dashboard.plots.painting import paintings_of
from admixlab_dashboard.state.analysis import OWN_STATUS, AnalysisState, is_path, is_status, read_table
from admixlab_dashboard.state.belongings import Belongings
from admixlab_dashboard.state.files import Files
from admixlab_dashboard.state.jobs import RUNS, WORKERS, Job, explained
from admixlab_dashboard.state.planning import Planning
from admixlab_dashboard.state.relevance import in_effect, only_when
from admixlab_dashboard.state.result import same
from admixlab_dashboard.state.sources import Data, DataSource, fill, load
from admixlab_dashboard.state.stamps import stamps
from admixlab_dashboard.state.summaries import Summaries
from admixlab_dashboard.state.table_checks import add_table_checks
from admixlab_dashboard.state.training import Training
from admixlab_dashboard.state.variants import Variants

TABS = ["Data", "Sampler", "Ancestry", "Scan", "Variants", "Heritability", "Design", "Export"]
TICK = 1.0  # seconds between looks at a running fit; each redrawing takes a little from it
MOST_TRACKS = 6
EARLIER_RUNS = 3
NAMING = ("people", "chromosome", "locus", "ancestry", "scan_trait", "h2_trait", "covariates")
OF_A_COHORT = (
    *("people", "chromosome", "parameter", "locus", "ancestry", "scan_trait", "h2_trait"),
    *("regions", "other_cohorts", "other_scans", "same_trait"),
)
# These are chosen along with the data, but never describe simulated people, even where ids coincide.
OF_REAL_PEOPLE = ("pheno", "covar", "covariates", "kinship", "snps", "genotypes")


class Workbench(Summaries):
    """`source` is a Study, a Run, a Simulation or the path of a run file; by default, the built-in example.

    Views follow its parameters, and those of `inputs`, `settings`, `scan_settings` and `h2_settings`.
    """

    tab = param.Selector(objects=TABS)
    section = param.Selector(objects=["People", "Cohort"], doc="The part of the Ancestry view on show.")
    design_section = param.Selector(objects=["Theory", "A simulated cohort", "Simulated power", "Markers"])
    people = param.List(doc="The ids whose tracks are shown.")
    chromosome = param.String(None, doc="The chromosome of the tracks.")
    painting = copy(TrackSettings.param.painting)
    unit = copy(TrackSettings.param.unit)
    parameter = param.String(None, doc="Any quantity that the sampler draws.")
    show_truth = param.Boolean(True, doc="Overlay what was simulated.")
    dark = param.Boolean(None, doc="The theme, once it is chosen.")
    pinned = param.ClassSelector(class_=AnalysisState, doc="An earlier analysis, overlaid for comparison.")

    _ready = False

    def __init__(self, source: Any = None, trusted: bool = True, **params: Any) -> None:
        self._listeners: list[Callable[[], None]] = []
        super().__init__(self._notify)
        self.files, self.settings = Files(trusted), InferSettings()
        self.earlier: deque[Data] = deque(maxlen=EARLIER_RUNS if trusted else 0)
        self.job: Job | None = None
        self.notice = ""  # what became of the last Run or Open, if not the obvious
        self.waiting = False
        self.while_waiting: list[Callable[[], None]] = []
        self._asked: Any = None  # the forms, when `job` was asked for
        self.admit: Callable[..., None] = lambda **size: None  # may refuse work, by its size
        self.others: Callable[[], list[Data]] = list
        self.add_result("loaded", "Reading the data", self._load, self._chosen_source, of_run=False)
        self.table_checks = add_table_checks(self)
        inputs = self.inputs
        plan = self.planning = Planning(self, inputs, lambda **size: self.admit(**size))
        self.variants = Variants(self, self.files, lambda **size: self.admit(**size))
        self.training = Training(self, self.files, lambda **size: self.admit(**size))
        inputs.param.watch(self._follow_parameter_file, "par")
        self.follow(self, self.settings, self.scan_settings, self.h2_settings, self.column_settings, inputs)
        self.follow(inputs.study_settings, inputs.import_settings, inputs.check_settings, inputs.simulation)
        self.follow(plan.power, plan.precision, plan.trials, plan.panel, *self.variants.forms)
        only_when(self.settings, InferSettings.names(), lambda: self.may_sample)
        only_when(self.settings, ["max_draws"], lambda: self.may_sample and not self.settings.draws)
        self.belongings = Belongings()
        self.belongings.add(self, OF_A_COHORT)
        self.belongings.add(self, OF_REAL_PEOPLE, only_if_simulated=True)
        self.belongings.add(self.scan_settings)
        self.belongings.add(self.h2_settings)
        self.belongings.add(self.variants.choices, ["genotypes", "genes", "test", "variant"])
        self.belongings.add(self.variants.finemap_settings)
        self.belongings.add(self.variants.gwas_settings)
        self._ready = True
        if source is not None:
            self.open(source)
        self.choose(**params)

    def __setattr__(self, name: str, value: Any) -> None:
        """A choice that the data do not offer is refused, since a view would show something else."""
        offered = (
            self._offered(name) if name in NAMING and value is not None and self._ready and self.run else None
        )
        if offered is not None:
            names = [value] if np.ndim(value) == 0 else list(value)[: 1 if name == "locus" else None]
            if unknown := [each for each in names if each not in offered]:
                cause = f" cannot be {shown(unknown[0])}. Choose from: {listed(offered)}."
                raise InputError([Setting(name), cause], name)
        super().__setattr__(name, value)

    def choose(self, **choices: Any) -> None:
        """Set parameters together. A table is set before the names of its columns, which are checked."""
        self.param.update(dict(sorted(choices.items(), key=lambda choice: choice[0] in NAMING)))

    def follow(self, *forms: param.Parameterized) -> None:
        """Redraw the views whenever one of these changes."""
        for form in forms:
            form.param.watch(lambda *_: self._notify(), list(form.param))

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
        self._notify()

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
            self._notify()
        if error := self.error:
            raise error

    def pin(self) -> None:
        self.pinned = self.frozen()

    def take_uploads(self) -> None:
        """They may be what a result lacked."""
        for result in self.results.values():
            result.retry()
        self.inputs.suggest({name: str(path) for name, path in self.files.uploaded.items()})
        self._notify()

    def remove_uploads(self) -> None:
        for owner in (self, self.inputs, self.variants.choices):
            for name, value in owner.param.values().items():
                if isinstance(value, list) and any(map(self.files.is_upload, value)):
                    setattr(owner, name, [each for each in value if not self.files.is_upload(each)])
                elif self.files.is_upload(value):
                    setattr(owner, name, None)
        self.files.remove_uploads()
        self._notify()

    def exclude_flagged(self) -> None:
        """Leave out the people and markers that the checks flagged."""
        self.leave_out(self.results["checks"].value.flags)

    def leave_out(self, flags: pd.DataFrame) -> None:
        """From the next run: people and markers, by `kind` and `id`."""
        self.inputs.exclude = self.files.make("flagged", table_text(flags[["kind", "id"]]))

    def choose_person(self, person: str, add: bool = False) -> None:
        shown = self.shown_people if add else []
        others = [each for each in shown if each != person]
        self.people = others if others and person in shown else [*others, person][-MOST_TRACKS:]

    def show_track(self, person: str, chromosome: str | None = None) -> None:
        chromosome = chromosome or self.chromosome
        self.param.update(people=[person], chromosome=chromosome, section="People", tab="Ancestry")

    def show_variants(self) -> None:
        """Fine-map the chosen locus."""
        self.variants.follow_locus()
        self.tab = "Variants"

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
    def shown_painting(self) -> str:
        """The chosen one if this run allows it, else the one that tells most."""
        allowed = paintings_of(self.run) if self.run else ["auto"]
        return self.painting if self.painting in allowed else allowed[0]

    @property
    def shown_people(self) -> list[str]:
        """The chosen people who are in this run; by default its first three."""
        everyone = self.run.people.index if self.run else pd.Index([])
        return [person for person in self.people if person in everyone] or list(everyone[:3])

    @property
    def held_bytes(self) -> int:
        """Roughly what this workbench's studies and runs take."""
        held = {self.data, self.pinned and self.pinned.data, self.results["loaded"].value}
        return sum(data.bytes for data in held if data) + self.variants.held_bytes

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
        return load(source, self.admit)

    def _sampling(self) -> InferSettings:
        return InferSettings(**in_effect(self.settings))

    def _forms(self) -> tuple[Any, ...]:
        source = self.inputs.source()
        return source, stamps(source), self.settings.as_dict()

    def _offered(self, name: str) -> Collection[str] | None:
        """What one of `NAMING` may name; None if its table cannot be read."""
        assert self.run is not None
        if name in ("people", "ancestry"):
            return self.run.people.index if name == "people" else self.run.ancestries
        if name in ("chromosome", "locus"):
            return self.chromosomes
        try:
            self.results["covariates" if name == "covariates" else "traits"].get()
        except InputError:
            return None
        return self.column_names("covariates") if name == "covariates" else self.trait_choices()

    def _follow_parameter_file(self, event: Any) -> None:
        """Its settings fill the forms. Reading the data reports any fault in it."""
        with suppress(ValueError, OSError):
            if given := event.new and al.read_parameter_file(event.new):
                self.settings.param.update(given.settings)
                self.scan_settings.risk = given.risks or self.scan_settings.risk

    def _submit(self, work: Callable[[Job], None]) -> None:
        if self.running:
            return
        job = Job("Starting", work, self._notify)
        self.job, self._asked, self.notice = job, self._forms(), ""
        try:
            asked = self._sampling()
            self.admit(iterations=asked.chains * (asked.burn_in + asked.most_draws))
            RUNS.submit(job)
        except InputError as error:
            job.error = explained(error)
            job.finish()
        self._notify()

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
                self._notify()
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

    def _adopt(self, data: Data, replacing: Any = None) -> None:
        """Show a run. The one before joins `earlier`, unless it is the run that this one is `replacing`."""
        before = self.data
        if data is before:
            return
        if data in self.earlier:
            self.earlier.remove(data)
        if before and before.run is not replacing:
            self.earlier.appendleft(before)
        for result in self._of_run:
            result.forget()
        if isinstance(self.checked, Run):
            self.checked = None
        self._ready = False  # the choices that come back were made for the run that comes
        try:
            if self.belongings.hand_over(before, data):
                self.notice = "These are other data, so the choices made for the last ones are set aside."
            if data.run and data.run.provenance.risks and not (before and data.has_people_of(before)):
                self.scan_settings.risk = list(data.run.provenance.risks)
            self.param.update(data=data, locus=None)
        finally:
            self._ready = True
