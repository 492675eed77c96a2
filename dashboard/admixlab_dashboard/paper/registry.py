"""Every figure by its name: the function of plots/ that describes it, with the arguments that it needs."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

import admixlab as al
from admixlab.core.genome import chromosome_slices
from admixlab.core.settings.design import PowerSettings, PrecisionSettings
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.wording import listed, loosely, shown
from admixlab_dashboard.paper import of_variants
from admixlab_dashboard.paper.subject import Subject
from admixlab_dashboard.plots import (
    cohort,
    credible_sets,
    design,
    forest,
    heritability,
    history,
    person,
    sampler,
    scan,
    variants,
)
from admixlab_dashboard.plots.figure import Figure, Plotter


class Entry(NamedTuple):
    """`call` binds a plot function to its arguments, or says with an InputError why it does not apply."""

    call: Callable[[Subject], "partial[Figure]"]
    column: str = "double"


def entry_of(name: str) -> Entry:
    if name not in FIGURES:
        raise InputError(f"There is no figure {shown(name)}. Choose from: {', '.join(FIGURES)}.", "figure")
    return FIGURES[name]


def _needed(of: Subject, kind: type, what: str) -> Any:
    if (result := of.given(kind)) is None:
        raise InputError([f"This figure is of {what}. Give that as ", Setting("results"), "."], "results")
    return result


def _truth(of: Subject) -> al.Truth:
    return _needed(of, al.Truth, "a simulation's truth")


def _tracks(of: Subject) -> "partial[Figure]":
    chrom = of.chromosome(of.run.grid.loci) or next(iter(chromosome_slices(of.run.grid.loci)))
    return partial(
        person.tracks,
        of.run,
        of.people,
        chrom,
        of.ancestry,
        of.given(al.Truth),
        None,
        of.shown.painting,
        of.shown.unit,
    )


def _dated(of: Subject) -> al.Run:
    if of.run.people["generations"].isna().all():
        raise InputError("This run has no generations since admixture.")
    return of.run


def _sex_bias(of: Subject) -> "partial[Figure]":
    if of.run.sex_bias is None:
        raise InputError("Sex bias shows on the X chromosome, and this run has none.")
    return partial(history.ancestors_by_sex, of.run)


def _chains(of: Subject, kept_only: bool) -> tuple[xr.DataArray, str, int]:
    """The chosen quantity's values, its label, and how many of the values are burn-in."""
    trace, draws = of.run.trace, of.run.posterior
    if trace is None or draws is None:
        raise InputError("These calls were imported or merged, so there are no chains to show.")
    traced = sampler.series(trace.isel(iteration=slice(trace.attrs["burn_in"] if kept_only else 0, None)))
    found = traced | {
        label: values
        for label, values in (sampler.series(draws) | sampler.series(draws, of.people[0])).items()
        if label not in traced
    }
    label = {loosely(label): label for label in found}.get(loosely(of.shown.parameter))
    if label is None:
        cause = (
            f"The sampler has no {shown(of.shown.parameter)}. Choose from: {listed(map(repr, found), 30)}."
        )
        raise InputError(cause, "parameter")
    return found[label], label, int(trace.attrs["burn_in"]) if label in traced else 0


def _along_genome(function: Plotter | None, column: str = "") -> Entry:
    """With no `function`, the scan's leading statistic."""

    def call(of: Subject) -> "partial[Figure]":
        result = of.scan
        if function and not (scan.has(result, column) and (column != "case_control_t" or not result.joint)):
            raise InputError(
                f"That statistic does not apply to this scan of {result.trait}. Draw the figure scan."
            )
        chosen = function or next(iter(scan.along_genome(result)), scan.associations)
        return partial(chosen, result, of.colour, of.trait_truth)

    return Entry(call)


def _region(of: Subject) -> "partial[Figure]":
    return (of_variants.regional if of_variants.has(of, al.FineMap) else _scan_region)(of)


def _qq(of: Subject) -> "partial[Figure]":
    return (
        partial(variants.variant_qq, of_variants.thinned(of))
        if of_variants.has(of, al.Gwas)
        else _scan_qq(of)
    )


def _of_variant(function: Plotter) -> Entry:
    return Entry(lambda of: partial(function, of.finemap, of_variants.variant(of)), "single")


def _scan_region(of: Subject) -> "partial[Figure]":
    return partial(scan.region, of.scan, *of.locus, of.colour, of.trait_truth)


def _scan_qq(of: Subject) -> "partial[Figure]":
    if not scan.has(of.scan, "p"):
        raise InputError("A scan of cases alone has no p-values, and so no QQ plot.")
    return partial(scan.qq, of.scan, of.colour)


def _local_h2(of: Subject) -> Any:
    if of.heritability.local is None:
        raise InputError("This heritability is of SNPs alone. Draw the figure forest.")
    return of.heritability


def _forest(of: Subject) -> "partial[Figure]":
    meta, every = of.given(al.Meta), of.given(al.Heritabilities)
    own = of.given(al.Heritability) if meta or every else of.heritability
    return partial(forest.forest, forest.forest_rows(own, every, meta=meta))


def _power(function: Plotter) -> Entry:
    def call(of: Subject) -> "partial[Figure]":
        given = of.settings(PowerSettings)
        for name in ("risk", "risk_two"):  # a scan takes several of these, so they come as lists
            if pd.api.types.is_list_like(given.get(name)) and len(given[name]) == 1:
                given[name] = given[name][0]
        return partial(function, PowerSettings(**given).as_dict())

    return Entry(call, "single")


def _precision(of: Subject) -> "partial[Figure]":
    return partial(design.precision_curve, PrecisionSettings(**of.settings(PrecisionSettings)).as_dict())


FIGURES = {
    "karyogram": Entry(
        lambda of: partial(person.karyogram, of.run, of.person, of.shown.painting, of.shown.unit), "single"
    ),
    "tracks": Entry(_tracks),
    "proportions": Entry(lambda of: partial(cohort.proportion_bars, of.run, of.ancestry), "single"),
    "generations": Entry(
        lambda of: partial(cohort.proportions_and_generations, _dated(of), of.ancestry), "single"
    ),
    "dates": Entry(lambda of: partial(history.dates, _dated(of)), "single"),
    "sex-bias": Entry(_sex_bias, "single"),
    "heat-map": Entry(lambda of: partial(cohort.heat_map, cohort.read_heat_map(of.run, of.ancestry))),
    "mean-ancestry": Entry(lambda of: partial(cohort.mean_ancestry, of.run, of.profile)),
    "information": Entry(lambda of: partial(cohort.information, of.profile, of.ancestry)),
    "true-proportions": Entry(
        lambda of: partial(cohort.proportions_against_truth, of.run, _truth(of), of.ancestry), "single"
    ),
    "true-generations": Entry(
        lambda of: partial(cohort.generations_against_truth, of.run, _truth(of)), "single"
    ),
    "trace": Entry(lambda of: partial(sampler.trace, *_chains(of, kept_only=False)), "single"),
    "autocorrelation": Entry(
        lambda of: partial(sampler.autocorrelations, *_chains(of, kept_only=True)[:2]), "single"
    ),
    "scan": _along_genome(None),
    "lod": _along_genome(scan.lod_scores, "lod"),
    "case-control": _along_genome(scan.case_control, "case_control_t"),
    "regression": _along_genome(scan.associations, "p"),
    "joint": _along_genome(scan.joint_test, "p_joint"),
    "region": Entry(_region),
    "scan-region": Entry(_scan_region, "single"),
    "qq": Entry(_qq, "single"),
    "scan-qq": Entry(_scan_qq, "single"),
    "variant-frequencies": _of_variant(credible_sets.variant_frequencies),
    "variant-effects": _of_variant(credible_sets.variant_effects),
    "manhattan": Entry(lambda of: partial(variants.manhattan, of_variants.thinned(of))),
    "polygenic-scores": Entry(
        lambda of: partial(variants.polygenic_scores, _needed(of, al.PolygenicScore, "a polygenic score")),
        "single",
    ),
    "h2": Entry(lambda of: partial(heritability.chromosomes_by_length, _local_h2(of), of.trait_truth)),
    "sensitivity": Entry(
        lambda of: partial(heritability.sensitivity, _local_h2(of), of.trait_truth), "single"
    ),
    "haseman-elston": Entry(
        lambda of: partial(heritability.haseman_elston, _local_h2(of).pair_bins(), _local_h2(of).h2_local),
        "single",
    ),
    "forest": Entry(_forest),
    "power": _power(design.power_curve),
    "cases-by-risk": _power(design.cases_by_risk),
    "cases-by-proportion": _power(design.cases_by_proportion),
    "precision": Entry(_precision, "single"),
    "simulated-power": Entry(
        lambda of: partial(design.simulated_scores, _needed(of, al.Trials, "power by simulation")), "single"
    ),
}
