"""The further results that views show, each with what it depends on."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import param
import xarray as xr

import admixlab as al
from admixlab.ancestry.diagnostics import diagnose
from admixlab.core.genome import chromosome_slices
from admixlab.core.run import Run
from admixlab.core.study import Study
from admixlab.io.populations import list_populations
from admixlab.runtime.errors import InputError
from admixlab_dashboard.plots.cohort import read_heat_map
from admixlab_dashboard.plots.scan import best_locus
from admixlab_dashboard.state.analysis import AnalysisState, engine_call
from admixlab_dashboard.state.sources import Inputs

SECONDS_BETWEEN_DIAGNOSES = 3
FIRST_COHORT = "cohort 1"  # the engine's name for the result on show, which has no file
Arguments = tuple[Any, ...] | None  # None while a result does not apply


@dataclass(frozen=True, eq=False)
class Diagnosed:
    draws: xr.Dataset
    table: pd.DataFrame


class Summaries(AnalysisState):
    """An analysis with the further results of the views, and the choices that they follow."""

    locus = param.Tuple(
        None, length=2, doc="The chromosome and cM looked at in the scan (default: the best)."
    )
    all_traits = param.Boolean(False, label="Fit every trait", doc="Add every trait to the forest plot.")
    other_cohorts = param.List(doc="Their .h2.json files, to combine with this cohort.")
    other_scans = param.List(label="Other cohorts", doc="Their .scan.tsv files, each beside its .scan.json.")
    same_trait = param.Boolean(
        False, label="Same trait, other names", doc="The cohorts' traits are one, though their names differ."
    )

    def __init__(self, changed: Callable[[], None], **params: Any) -> None:
        super().__init__(changed, **params)
        self.inputs = Inputs()
        self.fit: Any = None
        self.checked: Study | Run | None = None
        self._diagnosed = 0.0
        add = self.add_result
        add("populations", "Reading labels", _populations, self._label_inputs, of_run=False)
        add("checks", "Checking the data", _check, self._check_inputs, of_run=False)
        add("convergence", "Judging convergence", _convergence, self._convergence_inputs)
        add("heat map", "Reading local ancestry", read_heat_map, self._ancestry_inputs)
        add("profile", "Averaging along the genome", genome_profile, self._ancestry_inputs)
        add("drivers", "Finding who drives the score", _drivers, self._driver_inputs)
        add("pairs", "Binning pairs of people", lambda fit: fit.pair_bins(), self._pair_inputs)
        add("every trait", "Fitting every trait", engine_call("heritability"), self._every_trait_inputs)
        add("meta", "Combining cohorts", _meta, self._meta_inputs)
        add("combined scan", "Combining cohorts", _combined_scan, self._combined_scan_inputs)
        self.param.watch(self._follow_trait, ["pheno", "scan_trait", "locus"])

    @property
    def chromosomes(self) -> list[str]:
        return list(chromosome_slices(self.run.grid.loci)) if self.run else []

    def every_trait(self) -> list[str]:
        """Those that "Fit every trait" fits; none if it would add nothing."""
        traits = self.traits() if self.all_traits else None
        names = [] if traits is None else list(traits.select_dtypes("number"))
        return (
            [] if names == [self.trait_name("h2_trait")] and not self.takes_own_status("h2_trait") else names
        )

    def _follow_trait(self, *events: Any) -> None:
        """A locus was chosen in one trait's scan."""
        if "locus" not in [event.name for event in events]:
            self.locus = None

    def _label_inputs(self) -> Arguments:
        inputs = self.inputs
        return _given(
            inputs.par or inputs.genotypes, inputs.ref, inputs.labels, inputs.study_settings.label_columns
        )

    def _check_inputs(self) -> Arguments:
        if self.checked is not self.run:
            data = self.results["loaded"].needed()
            if data is None or self.checked is not data.study:
                return None
        return _given(self.checked, self.inputs.check_settings.changed())

    def _convergence_inputs(self) -> Arguments:
        if fit := self.fit:
            due = time.monotonic() > self._diagnosed + SECONDS_BETWEEN_DIAGNOSES
            if due and not self.results["convergence"].stale:
                self._diagnosed = time.monotonic()
            return fit, self._diagnosed
        return _given(self.run and self.run.inference and self.run, 0)

    def _ancestry_inputs(self) -> Arguments:
        return _given(self.run, self.ancestry_name)

    def _driver_inputs(self) -> Arguments:
        scan = self.results["scan"].needed()
        return scan and (scan, *chosen_locus(self, scan))

    def _pair_inputs(self) -> Arguments:
        return _given(self.results["fit"].needed())

    def _every_trait_inputs(self) -> Arguments:
        inputs = self.h2_inputs() if self.all_traits else None
        if inputs is None or not (names := self.every_trait()):
            return None
        return inputs[0], self.traits(), names, *inputs[3:-1], for_every_trait(inputs[-1])

    def _meta_inputs(self) -> Arguments:
        fit = self.results["fit"].needed()
        return _given(
            self.other_cohorts, fit, self.h2_settings.fstc, self.h2_settings.fstc_se, self.same_trait
        )

    def _combined_scan_inputs(self) -> Arguments:
        scan = self.results["scan"].needed()
        return _given(scan and self.other_scans, scan, self.same_trait)


def chosen_locus(bench: Summaries, scan: Any) -> tuple[str, float]:
    return bench.locus if bench.locus and bench.locus[0] in bench.chromosomes else best_locus(scan)


def for_every_trait(options: dict[str, Any]) -> dict[str, Any]:
    """A prevalence is one trait's."""
    return {name: value for name, value in options.items() if name != "prevalence"}


def genome_profile(run: Run, ancestry: str | None) -> pd.DataFrame:
    """The information about `ancestry`, and each ancestry's mean proportion, at every cM."""
    tables = {name: al.information(run, of=name) for name in run.ancestries}
    means = {f"mean_{name}": table["mean_share"] for name, table in tables.items()}
    return tables[run.ancestries[run.ancestry_index(ancestry)]].drop(columns="mean_share").assign(**means)


def _given(first: Any, *rest: Any) -> Arguments:
    return (first, *rest) if first else None


def _check(subject: Study | Run, settings: dict[str, Any]) -> Any:
    return al.check(subject, **settings)


def _drivers(scan: Any, chrom: str, cm: float) -> pd.DataFrame:
    return scan.drivers(chrom, cm)


def _combined_scan(files: list[str], scan: Any, same_trait: bool) -> Any:
    combined: Any = al.meta([scan, *files], same_trait=same_trait)
    return replace(combined, notes=_of_this_cohort(combined.notes))


def _of_this_cohort(notes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(re.sub(f"^{FIRST_COHORT}:", "This cohort:", note) for note in notes)


def _populations(
    genotypes: list[str] | str, references: list[str], labels: str | None, columns: list[str]
) -> dict[str, int]:
    """`genotypes` may be a parameter file. Reading the study reports any real fault."""
    found: dict[str, int] = {}
    for paths in filter(None, [genotypes, references]):
        with suppress(InputError):  # labels may cover only some of the files
            files = al.read_parameter_file(paths) if isinstance(paths, str) else paths
            found |= list_populations(files, labels, columns)
    return found


def _convergence(subject: Any, _moment: float) -> Diagnosed | None:
    draws = subject.posterior if isinstance(subject, Run) else subject.draws()
    return None if draws is None else Diagnosed(draws, diagnose(draws))


def _meta(files: list[str], fit: Any, fstc: float | None, fstc_se: float, same_trait: bool) -> Any:
    own = [fit.at(fstc, fstc_se) if fstc else fit] if fit else []
    meta: Any = al.meta([*own, *files], same_trait=same_trait)
    cohorts = meta.cohorts.replace({"cohort": {FIRST_COHORT: "this cohort"}})
    return replace(meta, cohorts=cohorts, notes=_of_this_cohort(meta.notes))
