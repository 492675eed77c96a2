"""Opening genotypes beside a run: which people and variants they share, and whose phase holds."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from admixlab.core.chromosomes import BUILDS, normalise_chromosomes
from admixlab.core.genome import X, chromosome_slices
from admixlab.core.provenance import AsGiven
from admixlab.core.run import Run
from admixlab.core.settings.study import LEAST_IMPUTATION_R2
from admixlab.core.study import Study, as_dosages
from admixlab.io.export.hard_calls import REACH_BP
from admixlab.io.export.sites import as_variants, given_sites
from admixlab.io.genotypes import open_genotypes
from admixlab.io.genotypes.choice import Choice, Region
from admixlab.io.genotypes.file import GenotypeFile
from admixlab.io.snps import GenotypeSource
from admixlab.runtime.arrays import Array, Integers, Mask
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import shown
from admixlab.variants.alleles import Genotyped, Variants
from admixlab.variants.along import has_only_hard_calls
from admixlab.variants.phase import with_phase

_POSITION = r"(\d[\d,]*(?:\.\d+)?)\s*(mb|kb)?"
_REGION = re.compile(rf"([^:\s]+)(?::\s*{_POSITION}\s*-\s*{_POSITION})?", re.IGNORECASE)
_UNITS = {"": 1, "kb": 1e3, "mb": 1e6}
_TEXT = ["chrom", "id", "ref", "alt"]  # as objects, which are written faster


def open_variants(
    run: Run,
    genotypes: GenotypeSource,
    region: Region | str | None = None,
    min_imputation_r2: float = LEAST_IMPUTATION_R2,
    keep_filtered: bool = False,
) -> Variants:
    """The variants of `genotypes` where the run has ancestry, for the people in both. There may be none."""
    autosomes = run.settings.get("autosomes")
    region = parse_region(region, autosomes) if isinstance(region, str) else region
    choice = Choice(autosomes, min_imputation_r2, keep_filtered, region, dosages=True, split=True)
    file = genotypes if isinstance(genotypes, Study) else open_genotypes(genotypes, choice)
    if file.markers.empty:
        raise InputError("The genotypes have no variant in this region. Check it, and the build.", "region")
    sites, left_out = given_sites(run, file), Counter(getattr(file, "left_out", ()))
    table, kept = sites.markers.astype(dict.fromkeys(_TEXT, object)), choice.inside(sites.markers)
    for reason, faulty in _faults(run, table).items():
        left_out[reason] += int((kept & faulty).sum())
        kept = kept & ~faulty
    rows = np.flatnonzero(kept)
    order = pd.Index(chromosome_slices(run.local.loci)).get_indexer(table["chrom"].to_numpy()[rows])
    rows = rows[np.lexsort([table["bp"].to_numpy()[rows], order])]
    people, first = np.unique(sites.naming.people, return_index=True)
    columns = AsGiven.of(file.people).order[first[people >= 0]]
    table, people = table.iloc[rows].reset_index(drop=True), people[people >= 0]
    source = Genotyped(_Dosages(file, as_variants(file.markers)[1]).of, None)
    variants = Variants(run, source, table, rows, _seen(run, table), people, columns, +left_out)
    if absent := len(run.cohort) - len(people):
        note = f"{absent:,} of the run's {len(run.cohort):,} people are not among the genotypes."
        variants = replace(variants, notes=(note,))
    return with_phase(variants, file, sites)


def parse_region(text: str, autosomes: int | None = None) -> Region:
    """8, 8:120000000-130000000 or chr8:120Mb-130Mb."""
    found = _REGION.fullmatch(text.strip())
    if found:
        name, start, start_unit, end, end_unit = found.groups("")
        region = Region(normalise_chromosomes([name], autosomes=autosomes)[0])
        if not start:
            return region
        first = float(start.replace(",", "")) * _UNITS[(start_unit or end_unit).lower()]
        last = float(end.replace(",", "")) * _UNITS[end_unit.lower()]
        if first <= last:
            return replace(region, start=round(min(first, region.end)), end=round(min(last, region.end)))
    raise InputError(f"{shown(text)} is no region. Write CHR:START-END, as in 8:120Mb-130Mb.", "region")


class _Dosages:
    """Of ALT, which a file that counts REF has `turned`."""

    def __init__(self, file: Study | GenotypeFile, turned: Mask) -> None:
        self._file, self._turned = file, turned

    def of(self, rows: Integers) -> Array:
        file, turned = self._file, self._turned[rows]
        dosages = as_dosages(file.genotypes.counts(rows)) if isinstance(file, Study) else file.dosages(rows)
        dosages[turned] = 2 - dosages[turned]
        return dosages


def _faults(run: Run, table: pd.DataFrame) -> dict[str, Mask]:
    spans = run.local.loci.groupby("chrom", observed=True)["bp"].agg(["min", "max"]).reindex(table["chrom"])
    bp, on_x = table["bp"].to_numpy(), (table["chrom"] == X).to_numpy()
    covered = (bp >= spans["min"].to_numpy() - REACH_BP) & (bp <= spans["max"].to_numpy() + REACH_BP)
    first, last = BUILDS[run.provenance.build].x_specific if run.provenance.build in BUILDS else (0, np.inf)
    return {
        "no local ancestry there": ~covered | (on_x & ((bp < first) | (bp > last))),
        "several ALT alleles that cannot be told apart": table["alt"].str.contains(",").to_numpy(bool),
    }


def _seen(run: Run, table: pd.DataFrame) -> Mask:
    """No allele changes a hard call, so with those every variant counts as seen."""
    markers = run.snps.markers if run.snps else run.markers.loci if run.markers else table[:0]
    if has_only_hard_calls(run):
        return np.ones(len(table), bool)
    places = [pd.MultiIndex.from_arrays([each["chrom"].astype(str), each["bp"]]) for each in (table, markers)]
    return places[0].isin(places[1])
