"""The further results that views show, each with what it depends on."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

import admixlab as al
from admixlab.ancestry.diagnostics import diagnose
from admixlab.core.run import Run
from admixlab.io.populations import list_populations
from admixlab.runtime.errors import InputError
from admixlab_dashboard.plots.cohort import read_heat_map
from admixlab_dashboard.plots.scan import best_locus
from admixlab_dashboard.state.analysis import engine_call

if TYPE_CHECKING:
    from admixlab_dashboard.state.workbench import Workbench

SECONDS_BETWEEN_DIAGNOSES = 3


@dataclass(frozen=True, eq=False)
class Convergence:
    draws: xr.Dataset
    table: pd.DataFrame


def add_to(bench: "Workbench") -> None:
    diagnosed = 0.0

    def given(first: Any, *rest: Any) -> tuple[Any, ...] | None:
        return (first, *rest) if first else None

    def checks() -> Any:
        if bench.checked is not bench.run:
            data = bench.results["loaded"].needed()
            if data is None or bench.checked is not data.study:
                return None
        return given(bench.checked, inputs.check_settings.changed())

    def convergence() -> Any:
        nonlocal diagnosed
        if fit := bench.fit:
            if (
                not bench.results["convergence"].stale
                and time.monotonic() > diagnosed + SECONDS_BETWEEN_DIAGNOSES
            ):
                diagnosed = time.monotonic()
            return fit, diagnosed
        return given(bench.run and bench.run.posterior is not None and bench.run, 0)

    def drivers() -> Any:
        scan = bench.results["scan"].needed()
        return scan and (scan, *chosen_locus(bench, scan))

    def every_trait() -> Any:
        inputs = bench.h2_inputs() if bench.all_traits else None
        return inputs and (*inputs[:2], list(inputs[1].select_dtypes("number")), *inputs[3:])

    def meta() -> Any:
        fit = bench.results["fit"].needed()
        settings = bench.h2_settings
        return given(bench.other_cohorts, fit, settings.fstc, settings.fstc_se)

    def combined_scan() -> Any:
        scan = bench.results["scan"].needed()
        return given(scan and bench.other_scans, scan)

    inputs = bench.inputs
    add = bench.add_result
    add(
        "populations",
        "Reading labels",
        _populations,
        lambda: given(inputs.par or inputs.genotypes, inputs.ref, inputs.labels),
    )
    add("checks", "Checking the data", lambda subject, settings: al.check(subject, **settings), checks)
    add("convergence", "Judging convergence", _convergence, convergence)
    add("heat map", "Reading local ancestry", read_heat_map, lambda: given(bench.run, bench.ancestry_name))
    add(
        "profile", "Averaging along the genome", genome_profile, lambda: given(bench.run, bench.ancestry_name)
    )
    add("drivers", "Finding who drives the score", lambda scan, *locus: scan.drivers(*locus), drivers)
    add(
        "pairs",
        "Binning pairs of people",
        lambda fit: fit.pair_bins(),
        lambda: given(bench.results["fit"].needed()),
    )
    add("every trait", "Fitting every trait", engine_call("heritability"), every_trait)
    add("meta", "Combining cohorts", _meta, meta)
    add("combined scan", "Combining cohorts", lambda files, scan: al.meta([scan, *files]), combined_scan)


def chosen_locus(bench: "Workbench", scan: Any) -> tuple[str, float]:
    return bench.locus if bench.locus and bench.locus[0] in bench.chromosomes else best_locus(scan)


def genome_profile(run: Run, ancestry: str | None) -> pd.DataFrame:
    """The information about `ancestry`, and each ancestry's mean proportion, at every cM."""
    tables = {name: al.information(run, of=name) for name in run.ancestries}
    means = {f"mean_{name}": table["mean_share"] for name, table in tables.items()}
    return tables[run.ancestries[run.ancestry_index(ancestry)]].drop(columns="mean_share").assign(**means)


def _populations(genotypes: list[str] | str, references: list[str], labels: str | None) -> dict[str, int]:
    """`genotypes` may be a parameter file. Reading the study reports any real fault."""
    found: dict[str, int] = {}
    for paths in filter(None, [genotypes, references]):
        with suppress(InputError):  # labels may cover only some of the files
            files = al.read_parameter_file(paths) if isinstance(paths, str) else paths
            found |= list_populations(files, labels)
    return found


def _convergence(subject: Any, _moment: float) -> Convergence | None:
    draws = subject.posterior if isinstance(subject, Run) else subject.draws()
    return None if draws is None else Convergence(draws, diagnose(draws))


def _meta(files: list[str], fit: Any, fstc: float | None, fstc_se: float) -> Any:
    return al.meta([*([fit.at(fstc, fstc_se) if fstc else fit] if fit else []), *files])
