"""What is on show: the run, the view, and the people and places chosen in it."""

from collections import deque
from collections.abc import Callable, Collection
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
import param

from admixlab.core.run import Run
from admixlab.core.settings.figures import TrackSettings
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.wording import listed, shown
from admixlab_dashboard.plots.painting import paintings_of
from admixlab_dashboard.state.analysis import AnalysisState
from admixlab_dashboard.state.belongings import Belongings
from admixlab_dashboard.state.sources import Data
from admixlab_dashboard.state.summaries import Summaries

TABS = ["Data", "Sampler", "Ancestry", "Scan", "Variants", "Heritability", "Design", "Export"]
MOST_TRACKS = 6
NAMING = ("people", "chromosome", "locus", "ancestry", "scan_trait", "h2_trait", "covariates")
OF_A_COHORT = (
    *("people", "chromosome", "parameter", "locus", "ancestry", "scan_trait", "h2_trait"),
    *("regions", "other_cohorts", "other_scans", "same_trait"),
)
# These are chosen along with the data, but never describe simulated people, even where ids coincide.
OF_REAL_PEOPLE = ("pheno", "covar", "covariates", "kinship", "snps", "genotypes")


class Showing(Summaries):
    """It keeps the last `earlier_runs` runs that were on show."""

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

    _ready = False  # whether choices can be checked against the run

    def __init__(self, changed: Callable[[], None], earlier_runs: int) -> None:
        super().__init__(changed)
        self.earlier: deque[Data] = deque(maxlen=earlier_runs)
        self.notice = ""  # what became of the last Run or Open, if not the obvious
        self.belongings = Belongings()
        self.belongings.add(self, OF_A_COHORT)
        self.belongings.add(self, OF_REAL_PEOPLE, only_if_simulated=True)
        self.belongings.add(self.scan_settings)
        self.belongings.add(self.h2_settings)
        self._ready = True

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

    def pin(self) -> None:
        self.pinned = self.frozen()

    def choose_person(self, person: str, add: bool = False) -> None:
        shown = self.shown_people if add else []
        others = [each for each in shown if each != person]
        self.people = others if others and person in shown else [*others, person][-MOST_TRACKS:]

    def show_track(self, person: str, chromosome: str | None = None) -> None:
        chromosome = chromosome or self.chromosome
        self.param.update(people=[person], chromosome=chromosome, section="People", tab="Ancestry")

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
            self.data = data
        finally:
            self._ready = True
