"""`al.heritability`: from a run and traits to results."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain, groupby
from typing import Any, overload

import numpy as np
import pandas as pd

from admixlab.core.ancestry_kinship import (
    CERTAIN_ENOUGH,
    SMALLEST_PROPORTION,
    AncestryKinship,
    ancestry_kinship,
    autosomal_loci,
    certainty,
)
from admixlab.core.kinds import require_kind
from admixlab.core.matching import match_each
from admixlab.core.portable import portable
from admixlab.core.run import Run
from admixlab.core.settings.h2 import HeritabilitySettings
from admixlab.core.traits import named_traits, status_trait
from admixlab.h2.adjustments import Adjustments, Typed, pairs_among, typed_for, typed_local
from admixlab.h2.cohort import Cohort, matched_cohort, with_proportions, with_structure
from admixlab.h2.fstc import (
    UnknownFstc,
    ancestry_contrasts,
    check_class_shares,
    fstc_by_class,
    heterozygosity,
    weighted_fstc,
)
from admixlab.h2.liability import liability_factor
from admixlab.h2.local_fit import fit_ancestry
from admixlab.h2.many import Heritabilities
from admixlab.h2.pairs import bin_pairs
from admixlab.h2.regions import by_region, inside, loci_outside, parse_regions
from admixlab.h2.result import PAIR_BINS, Heritability
from admixlab.h2.reuse import reused
from admixlab.io.conditions import conditioning
from admixlab.io.kinship import Kinship, given_pairs, pairs_to_use
from admixlab.io.regions import read_regions
from admixlab.io.snps import GenotypeSource, open_snps, snps_of_run
from admixlab.runtime import parallel, progress
from admixlab.runtime.arrays import Integers, slices
from admixlab.runtime.errors import InputError, Setting, blaming
from admixlab.runtime.keywords import takes
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed
from admixlab.stats.lmm.grm import SnpModel
from admixlab.stats.lmm.reml import rescaled
from admixlab.stats.relatedness import without_pairs
from admixlab.stats.snps import Snps

NEED_A_RUN = ["ancestry", "fstc", "min_share", "max_share", "condition", "joint"]
TRAITS_PER_JOB = 32  # on a cluster each job may need a decomposition of its own, which these repay
Trait = tuple[Heritability, Cohort]


@overload
def heritability(
    run: Run | None, trait: pd.Series | None = None, covariates: pd.DataFrame | None = None, **options: Any
) -> Heritability: ...
@overload
def heritability(  # type: ignore[overload-cannot-match]  # mypy sees pandas untyped
    run: Run | None, trait: pd.DataFrame, covariates: pd.DataFrame | None = None, **options: Any
) -> Heritabilities: ...
@takes(HeritabilitySettings)
def heritability(
    run: Run | None,
    trait: pd.Series | pd.DataFrame | None = None,
    covariates: pd.DataFrame | None = None,
    *,
    snps: GenotypeSource | None = None,
    genotypes: GenotypeSource | None = None,
    kinship: Kinship | None = None,
    regions: FilePath | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Heritability | Heritabilities:
    """Total narrow-sense heritability from local ancestry (Zaitlen et al. 2014).

    A linear mixed model with the kinship of local ancestry (equations 3 and 4) gives `h2_local`. Then
    h2 = h2_local / (2 theta (1 - theta) F_STC) (equation 10), with F_STC from the references (equation 9).
    Three or more ancestries count together, pairs of relatives are left out, and where ancestry is uncertain
    the typed SNPs are fitted beside it.

    Parameters
    ----------
    run : Run or None
        Inferred or imported ancestry. None gives SNP heritability alone, from `snps`.
    trait : pandas.Series or pandas.DataFrame, optional
        One trait, or one in each column, indexed by id (default: the status that came with the genotypes).
    covariates : pandas.DataFrame, optional
        Fixed effects, indexed by id. Global ancestry is always one.
    snps : Study or paths, optional
        Genotypes for SNP heritability, and for the SNPs in `condition`.
    genotypes : Study or paths, optional
        Genotypes for principal components (default: `snps`, or else the run's own). For a run that keeps
        none, they also serve to find relatives and to allow for typed causal variants.
    kinship : path or pandas.DataFrame, optional
        Relatives in place of the run's own: a GCTA or KING file, a square table, pairs, or "none".
    regions : path, optional
        A BED file of regions to estimate one by one.
    threads : int, optional
        Threads to use (default: one for each core). This never changes a result.
    scheduler : str or distributed.Client, optional
        A Dask scheduler, to run on a cluster.

    Returns
    -------
    Heritability or Heritabilities
        A table of traits gives a result for each, by name.

    Raises
    ------
    InputError
        If a setting is bad, the trait is constant, too few people have it, or they are not admixed.

    Examples
    --------
    >>> import admixlab as al
    >>> cohort = al.simulate(people=300, cases=0, markers=44, chromosomes=2, h2=0.5)
    >>> result = al.heritability(cohort.true_run(), cohort.traits["trait"], fstc=0.182)
    >>> result.n, result.total.low < result.h2 < result.total.high
    (300, True)
    """
    require_kind(run, "run", Run, optional=True)
    with parallel.workers(threads, scheduler):
        analysis = _Analysis(run, snps, genotypes, kinship, regions, HeritabilitySettings(**settings))
        if trait is None:
            trait = status_trait(run.people if run else pd.DataFrame())
        columns = named_traits(trait)
        results = analysis.fit(match_each(columns, lambda column: analysis.match(column, covariates)))
    if isinstance(trait, pd.DataFrame):
        return Heritabilities({name: results[name] for name in columns if name in results})
    return next(iter(results.values()))


class _Analysis:
    """The inputs that all traits share, checked before any long work."""

    def __init__(
        self,
        run: Run | None,
        snps: GenotypeSource | None,
        genotypes: GenotypeSource | None,
        kinship: Kinship | None,
        regions: FilePath | None,
        settings: HeritabilitySettings,
    ) -> None:
        _check(run, regions, settings)
        self.run, self.settings = run, settings
        self.dropped = parse_regions(settings.drop_region)
        with blaming("snps"):
            opened = None if snps is None else open_snps(snps)
            self.snps = opened and opened.autosomal()
        if run:
            self.ids = run.people.index
        elif self.snps:
            self.ids = self.snps.ids
        else:
            raise InputError(["Give a run, or ", Setting("snps"), " for SNP heritability alone."], "run")
        self.structure: Snps | None = None
        with blaming("genotypes"):
            given = open_snps(genotypes).autosomal().of(self.ids) if genotypes else None
            given = given or (self.snps and self.snps.of(self.ids))
            if settings.pcs or settings.max_relatedness:
                self.structure = given or snps_of_run(run).autosomal()
        self.pairs = pairs_to_use(run, kinship, given) if run else given_pairs(kinship, self.ids)
        if self.snps:
            markers = self.snps.markers
            self.snps = replace(self.snps.of(self.ids), markers=markers[~inside(markers, self.dropped)])
        self.snp_model: SnpModel | None = None
        self.regions: pd.DataFrame | None = None
        self.notes: tuple[str, ...] = opened.notes if opened else ()
        self.conditions = pd.DataFrame()
        if run:
            self.ancestry = run.ancestry_index(settings.ancestry)
            self.counted = self.ancestry if settings.ancestry or len(run.ancestries) == 2 else None
            self.loci = loci_outside(run.grid.loci, autosomal_loci(run), self.dropped)
            self.typed: Typed | None = None
            # The paper's REML stays the paper's.
            if settings.typed_causes and settings.method != "reml" and _is_uncertain(run, self.counted):
                self.typed = reused(run, "typed", given and given.identity, partial(typed_for, run, given))
            self.conditions = conditioning(run, settings.condition, opened)[0]
            if regions is not None:
                self._read_regions(run, regions)

    def match(self, trait: pd.Series, covariates: pd.DataFrame | None) -> Cohort:
        cohort = matched_cohort(self.ids, trait, covariates, self.conditions, self.settings)
        return with_proportions(cohort, self.run, self.ancestry, self.settings) if self.run else cohort

    def fit(self, cohorts: dict[str, Cohort]) -> dict[str, Heritability]:
        # Traits on the same people follow one another, and so share a decomposition.
        names = sorted(cohorts, key=lambda name: cohorts[name].positions.tobytes())
        traits: Iterable[Trait] = [self._begin(cohorts[name], name) for name in names]
        if self.run:
            traits = self._with_ancestry(self.run, traits)
        results = {}
        for result, cohort in traits:
            results[result.trait] = self._with_snps(result, self.snps, cohort) if self.snps else result
            if self.run:
                bins = partial(bin_pairs, self._kinship(self.run, cohort), cohort, self._relatives(cohort))
                PAIR_BINS[results[result.trait]] = cache(bins)
            if len(names) > 1:
                progress.report("Traits", len(results), len(names))
        return results

    def _begin(self, cohort: Cohort, name: str) -> Trait:
        run, settings = self.run, self.settings
        if self.structure:
            cohort = with_structure(cohort, self.structure, run, settings)
        result = Heritability(
            trait=name,
            method=settings.method if run else "reml",
            n=len(cohort.positions),
            case_share=float(cohort.y.mean()) if cohort.binary else None,
            prevalence=settings.prevalence,
            fixed_effects=cohort.covariate_names,
            input_notes=(*self.notes, *cohort.notes),
            caveats=run.caveats if run else (),
        )
        if settings.prevalence:
            # The paper's REML takes the paper's conversion, which knows nothing of covariates.
            covariates = cohort.covariates[:, : 0 if result.method == "reml" else cohort.own]
            result = replace(
                result, liability_factor=liability_factor(cohort.y, settings.prevalence, covariates)
            )
        return result, cohort

    def _with_ancestry(self, run: Run, traits: Iterable[Trait]) -> Iterator[Trait]:
        groups = [list(group) for _, group in groupby(traits, lambda trait: trait[1].positions.tobytes())]
        jobs = []
        for group in groups:
            adjustments = self._adjustments(run, group[0][1])
            jobs += [(group[part], adjustments) for part in slices(len(group), TRAITS_PER_JOB)]
        fit = partial(_fit_traits, loci=self.loci, regions=self.regions, settings=self.settings)
        results = chain.from_iterable(parallel.farm_out(fit, run, jobs, pack=portable))
        for result, (_, cohort) in zip(results, chain(*groups), strict=True):
            yield self._with_fstc(result, run, cohort), cohort

    def _adjustments(self, run: Run, cohort: Cohort) -> Adjustments:
        kinship = self._kinship(run, cohort)
        local = typed_local(self.typed, run, kinship.shares, self.counted) if self.typed else None
        return Adjustments(self._relatives(cohort), kinship.contrasts, self.typed, local)

    def _relatives(self, cohort: Cohort) -> Integers:
        return pairs_among(self.pairs, self.ids[cohort.positions])

    def _kinship(self, run: Run, cohort: Cohort) -> AncestryKinship:
        proportions = run.shares.to_numpy(np.float64)[cohort.positions].mean(axis=0)
        if self.counted is not None or heterozygosity(proportions, None) < 2 * SMALLEST_PROPORTION:
            return replace(ancestry_kinship(run, self.settings.ancestry, cohort.positions), loci=self.loci)
        find = partial(ancestry_contrasts, run.references.allele_counts, proportions)
        contrasts = reused(run, "contrasts", proportions.tobytes(), find)
        return AncestryKinship(run, self.ancestry, cohort.positions, self.loci, contrasts)

    def _with_fstc(self, result: Heritability, run: Run, cohort: Cohort) -> Heritability:
        settings = self.settings
        if settings.fstc:
            return result.at(settings.fstc, settings.fstc_se)
        proportions = run.shares.to_numpy(np.float64)[cohort.positions].mean(axis=0)
        try:
            find = partial(fstc_by_class, run.references.allele_counts, proportions, self.counted)
            classes = reused(run, "fstc", (self.counted, proportions.tobytes()), find)
            return replace(result.at(*weighted_fstc(classes, settings.class_shares)), fstc_classes=classes)
        except UnknownFstc as reason:
            return replace(result, why_no_fstc=str(reason))

    def _with_snps(self, result: Heritability, snps: Snps, cohort: Cohort) -> Heritability:
        typed = cohort.keeping(snps.columns[cohort.positions] >= 0, "from h2_snp, for lack of genotypes")
        unrelated = without_pairs(self._relatives(typed).T, len(typed.positions))
        typed = typed.keeping(unrelated, "from h2_snp, for having a relative in it")
        snps = snps.among(typed.positions)
        if not (self.snp_model and np.array_equal(self.snp_model.snps.columns, snps.columns)):
            self.snp_model = SnpModel(snps)
        data = typed.data()
        snp = self.snp_model.fit(data, self.settings.tagging_error)
        if result.ascertained and self.settings.method != "reml":
            covariates = typed.covariates[:, : typed.own]
            factor = liability_factor(typed.y, self.settings.prevalence, covariates)
            snp = replace(snp, liability=rescaled(self.snp_model.haseman_elston(data), factor))
        typed = typed.noting(f"{snp.snps:,} of {len(snps.markers):,} autosomal SNPs vary, and were used.")
        return replace(result, snp=snp, input_notes=(*self.notes, *typed.notes))

    def _read_regions(self, run: Run, path: FilePath) -> None:
        with blaming("regions"):
            self.regions = read_regions(path)
        found = by_region(run.grid.loci, self.loci, self.regions)
        if not found:
            raise InputError(
                f"No region of {path} holds a locus of the run's autosomes, which are 1 cM apart. "
                "Check the genome build, or give wider regions.",
                "regions",
            )
        if empty := [name for name in self.regions["name"].unique() if name not in found]:
            self.notes += (f"Left out regions that hold no locus of the run's autosomes: {listed(empty)}.",)


def _fit_traits(
    run: Run,
    job: tuple[list[Trait], Adjustments],
    loci: Integers,
    regions: pd.DataFrame | None,
    settings: HeritabilitySettings,
) -> list[Heritability]:
    traits, adjustments = job
    ancestry, people = run.ancestry_index(settings.ancestry), traits[0][1].positions
    kinship = AncestryKinship(run, ancestry, people, loci, adjustments.contrasts)
    return fit_ancestry(traits, kinship, adjustments, regions, settings)


def _is_uncertain(run: Run, counted: int | None) -> bool:
    return certainty(run, range(len(run.ancestries)) if counted is None else [counted]) < CERTAIN_ENOUGH


def _check(run: Run | None, regions: object, settings: HeritabilitySettings) -> None:
    check_class_shares(settings.class_shares)
    if settings.min_share >= settings.max_share:
        raise InputError([Setting("min_share"), " must be below ", Setting("max_share"), "."], "min_share")
    if settings.fstc_se and not settings.fstc:
        raise InputError(
            [Setting("fstc_se"), " is the error of an F_STC that you give. Add ", Setting("fstc"), "."],
            "fstc_se",
        )
    if run:
        return
    given = [name for name in NEED_A_RUN if name in settings.changed()] + ["regions"] * (regions is not None)
    if given or settings.method == "he":
        unused = [*given, "method"][0]
        cause = "Without a run there is only SNP heritability, by REML. Leave out "
        raise InputError([cause, Setting(unused), "."], unused)
