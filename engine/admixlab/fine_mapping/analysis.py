"""`al.finemap`: from a trait's peaks to credible sets of variants."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from admixlab.ancestry.null_models import match_to_run
from admixlab.core.genes import Genes
from admixlab.core.genome import X
from admixlab.core.kinds import require_kind
from admixlab.core.matching import Matched
from admixlab.core.run import Run
from admixlab.core.settings.finemap import FinemapSettings
from admixlab.core.traits import status_trait
from admixlab.fine_mapping.lead import lead_variant, r2_with
from admixlab.fine_mapping.result import REGION_COLUMNS, SET_COLUMNS, FineMap
from admixlab.fine_mapping.sets import CredibleSet, posterior
from admixlab.fine_mapping.signal import NO_SIGNAL_P, signal, verdict
from admixlab.io.genes import UNKNOWN_BUILD, genes_for, stated_build
from admixlab.io.kinship import Kinship, pairs_to_use
from admixlab.io.snps import GenotypeSource
from admixlab.mapping.excess import Excess
from admixlab.mapping.regression import Regression, regress
from admixlab.mapping.result import ANALYSES
from admixlab.mapping.scan import scan
from admixlab.mapping.thresholds import analytic_threshold
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Integers
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.keywords import takes
from admixlab.runtime.outputs import FilePath
from admixlab.variants.alleles import Variants
from admixlab.variants.association import association_table
from admixlab.variants.gwas import require_variants
from admixlab.variants.opening import open_variants, parse_region

Row = dict[str, Any]


@takes(FinemapSettings)
def finemap(
    run: Run,
    genotypes: GenotypeSource,
    trait: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    *,
    kinship: Kinship | None = None,
    genes: FilePath | None = None,
    threads: int | None = None,
    **settings: Any,
) -> FineMap:
    """Fine-mapping: which variants cause each peak of a trait's scan, or act in a region.

    The model is the sum of single effects (Wang et al. 2020, equations 3.1 to 3.6). An effect falls on a
    variant, on a variant within one ancestry, or on local ancestry itself, which stands for an untyped cause.

    Parameters
    ----------
    run : Run
        Inferred or imported ancestry.
    genotypes : path, paths or Study
        The run's people, at as many variants as there are: imputed or sequenced, if possible.
    trait : pandas.Series, optional
        Indexed by id (default: the status that came with the run's genotypes).
    covariates : pandas.DataFrame, optional
        Fixed effects, indexed by id. Global ancestry is always one.
    kinship : path or pandas.DataFrame, optional
        Relatives in place of the run's own: a GCTA or KING file, a square table, pairs, or "none".
    genes : path, optional
        A GTF, GFF3 or BED file (default: Ensembl's genes, for a human build).

    Returns
    -------
    FineMap
        It has no regions if the scan has no peak.

    Raises
    ------
    InputError
        If a setting is bad, there are no controls, or the region has no variant.

    Examples
    --------
    >>> import admixlab as al
    >>> cohort = al.simulate(people=300, markers=100, chromosomes=2)
    >>> trait = cohort.traits["trait"] + 2 * cohort.study.genotypes.counts([20])[0]
    >>> al.finemap(cohort.true_run(), cohort.study, trait, region="1").credible_sets["lead"].tolist()
    ['m21']
    """
    require_kind(run, "run", Run)
    chosen = FinemapSettings(**settings)
    build = stated_build(run.provenance.build, chosen.build)
    known = genes_for(build, genes, run.grid.loci["chrom"].unique())
    trait = _one_trait(run, trait)
    with parallel.workers(threads):
        variants = open_variants(
            run, genotypes, chosen.region, chosen.min_imputation_r2, chosen.keep_filtered
        )
        require_variants(variants, chosen.region)
        genotyped = np.isin(np.arange(len(run.cohort)), variants.people)
        matched = match_to_run(run, trait, covariates, genotyped=genotyped)
        variants, pairs = variants.of_people(matched.positions), pairs_to_use(run, kinship)
        if chosen.region:
            places, before = _region(variants, chosen.region), None
        else:
            found = scan(run, trait, covariates, kinship=kinship, ancestry=chosen.ancestry, simulations=0)
            places = found.peaks[["chrom", "start_bp", "end_bp", "bp", "ancestry"]].to_dict("records")
            before = ANALYSES[found].regression if found.people == len(matched.y) else None
        ancestry = run.ancestry_index(chosen.ancestry)
        loci = np.unique(np.concatenate([[0], *(_loci(run, place) for place in places)]))
        scanning = partial(
            regress, Excess(run), ancestry=ancestry, pairs=pairs, polygenic="genome", wanted=loci
        )
        work = _Regions(variants, matched, scanning, before or scanning([matched])[0], known, chosen)
        table, regions, sets = work.of(places)
    notes = [*run.caveats, *matched.notes, *variants.notes]
    notes += [f"Left out {number:,} variants: {reason}." for reason, number in variants.left_out.items()]
    if not places:
        notes.append("The scan has no significant peak, so nothing was fine-mapped. A region can be given.")
    elif known is None:
        notes.append(UNKNOWN_BUILD)
    return FineMap(
        table,
        regions,
        sets,
        str(trait.name or "trait"),
        len(matched.y),
        build,
        chosen.as_dict(),
        tuple(notes),
        int(matched.y.sum()) if matched.binary else None,
    )


def _one_trait(run: Run, trait: pd.Series | pd.DataFrame | None) -> pd.Series:
    if isinstance(trait, pd.DataFrame):
        if trait.shape[1] != 1:
            raise InputError(
                ["Fine-mapping takes one trait. Choose it with ", Setting("trait_name"), "."], "trait"
            )
        return trait.iloc[:, 0]
    return status_trait(run.people) if trait is None else trait


def _loci(run: Run, place: Row) -> Integers:
    """The rows of the grid that span an interval."""
    grid = run.grid.loci
    rows = np.flatnonzero(grid["chrom"] == place["chrom"])
    first, last = np.interp([place["start_bp"], place["end_bp"]], grid["bp"].to_numpy()[rows], rows)
    return np.arange(int(first), int(np.ceil(last)) + 1)


def _within(chrom: str, start: int, end: int, variants: pd.DataFrame) -> pd.Series:
    return (variants["chrom"] == chrom) & variants["bp"].between(start, end)


def _region(variants: Variants, text: str) -> list[Row]:
    region = parse_region(text, variants.run.settings.get("autosomes"))
    # A whole chromosome has no end of its own.
    start, end = (region.start, region.end) if ":" in text else variants.table["bp"].iloc[[0, -1]]
    return [{"chrom": region.chrom, "start_bp": int(start), "end_bp": int(end)}]


@dataclass(frozen=True, eq=False)
class _Regions:
    """`scanning` regresses traits on local ancestry, as a scan does, and `before` is that of `trait`."""

    variants: Variants
    trait: Matched
    scanning: Callable[[list[Matched]], list[Regression]]
    before: Regression
    genes: Genes | None
    settings: FinemapSettings

    def of(self, places: list[Row]) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """The tables of variants, of regions and of credible sets."""
        tables, regions, sets, numbers = [], [], [], count(1)
        for number, place in enumerate(places, 1):
            chrom, start, end = place["chrom"], place["start_bp"], place["end_bp"]
            own, loci = (
                self.variants.where(partial(_within, chrom, start, end)),
                _loci(self.variants.run, place),
            )
            found = posterior(own, loci, self.before.models[chrom == X], self.settings)
            table = self._table(own).assign(pip=found.pip, region=number)
            table["gene"] = self.genes and self.genes.nearest(chrom, table["bp"].to_numpy())
            for each, label in zip(found.sets, numbers, strict=False):
                unclaimed = each.rows[table["credible_set"].isna().to_numpy()[each.rows]]
                table.loc[unclaimed, "credible_set"] = label
                sets.append({"credible_set": label, "region": number} | _described(each, table))
            own_sets = pd.DataFrame([each for each in sets if each["region"] == number])
            if (lead := lead_variant(table, own_sets)) is not None:
                table["lead_r2"] = r2_with(own, lead)
            region: Row = {"region": number, "variants": len(table), "untyped": found.untyped}
            region |= place | self._signal(place, loci, found.sets)
            region["genes"] = self.genes and self.genes.within(chrom, start, end, region["bp"])
            regions.append(
                region | {"verdict": verdict(region, len(found.sets), self._needed_p(place, loci))}
            )
            tables.append(table)
        table = pd.concat(tables or [self._table(self.variants.subset(slice(0)))], ignore_index=True)
        return table, pd.DataFrame(regions, columns=REGION_COLUMNS), pd.DataFrame(sets, columns=SET_COLUMNS)

    def _table(self, variants: Variants) -> pd.DataFrame:
        # Without variants, one that is not wanted gives the columns.
        tested = variants if len(variants) else self.variants.subset(slice(1))
        table = association_table(tested, self.before.models).iloc[: len(variants)]
        no_set = pd.Series(index=table.index, dtype="Int64")
        return table.assign(pip=0.0, credible_set=no_set, gene=None, region=0, lead_r2=np.nan)

    def _needed_p(self, place: Row, loci: Integers) -> float:
        """A peak is known to be one, but a region's best locus is the best of many."""
        run = self.variants.run
        df = len(run.ancestries) - 1 if self.settings.ancestry is None else 1
        if "bp" in place:
            return NO_SIGNAL_P
        return analytic_threshold(run.grid.loci.iloc[loci], Excess(run).generations, df)

    def _signal(self, place: Row, loci: Integers, sets: list[CredibleSet]) -> Row:
        """At a peak's top, or else at the region's best locus."""
        run, before = self.variants.run, self.before.table
        joint = self.settings.ancestry is None and len(run.ancestries) > 2
        names = run.ancestries if joint else [run.ancestries[run.ancestry_index(self.settings.ancestry)]]
        strength = before.loc[loci, [f"z_{name}" for name in names]].abs().fillna(0).to_numpy()
        bp = run.grid.loci["bp"].to_numpy()
        best = np.abs(bp[loci] - place["bp"]).argmin() if "bp" in place else strength.max(axis=1).argmax()
        locus, ancestry, after = loci[best], place.get("ancestry", names[strength[best].argmax()]), before
        if sets:
            leads = np.column_stack([each.copies for each in sets])
            conditioned = self.trait.adding(leads - leads.mean(axis=0), ["lead"] * len(sets))
            after = self.scanning([conditioned])[0].table
        found = signal(before.loc[locus], after.loc[locus], ancestry, joint)
        return {"bp": int(bp[locus]), "ancestry": ancestry} | found


def _described(found: CredibleSet, table: pd.DataFrame) -> Row:
    rows = table.iloc[found.rows]
    places = rows["chrom"].astype(str) + ":" + rows["bp"].astype(str) + ":" + rows["ref"] + ":" + rows["alt"]
    names = rows["id"].astype(object).mask(rows["id"].isin([".", ""]), places).tolist()
    return {
        "lead": names[0],
        "bp": rows["bp"].iloc[0],
        "pip": rows["pip"].iloc[0],
        "size": len(rows),
        "probability": found.probability,
        "purity": found.purity,
        "acts_in": found.acts_in,
        "variants": names,
        "genes": rows["gene"].dropna().unique().tolist() or None,
    }
