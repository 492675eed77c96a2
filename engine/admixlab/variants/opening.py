"""Opening genotypes beside a run: which people and variants they share, and whose phase holds."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from admixlab.core.chromosomes import BUILDS, normalise_chromosomes, plain_name
from admixlab.core.genome import X, chromosome_slices
from admixlab.core.run import Run
from admixlab.core.settings.study import LEAST_IMPUTATION_R2
from admixlab.core.study import Study
from admixlab.io.export.hard_calls import REACH_BP
from admixlab.io.export.sites import as_variants, matched_people
from admixlab.io.genotypes.choice import LISTED_AT_ONCE, Choice, Region
from admixlab.io.genotypes.file import GenotypeFile
from admixlab.io.genotypes.listing import list_genotypes, readable_in_place
from admixlab.io.snps import GenotypeSource
from admixlab.runtime.arrays import Integers, Mask, slices, spread
from admixlab.runtime.errors import InputError
from admixlab.runtime.long_table import LongTable
from admixlab.runtime.wording import shown
from admixlab.variants.alleles import PLACE, Genotyped, Variants
from admixlab.variants.along import has_only_hard_calls
from admixlab.variants.phase import with_phase

_POSITION = r"(\d[\d,]*(?:\.\d+)?)\s*(mb|kb)?"
_REGION = re.compile(rf"([^:\s]+)(?::\s*{_POSITION}\s*-\s*{_POSITION})?", re.IGNORECASE)
_UNITS = {"": 1, "kb": 1e3, "mb": 1e6}
FEWEST_COMPARED, MOST_COMPARED = 5, 50_000
_LISTED = [*PLACE, "row", "seen"]
_NO_ANCESTRY = "no local ancestry there"


def open_variants(
    run: Run,
    genotypes: GenotypeSource | GenotypeFile,
    region: Region | str | None = None,
    min_imputation_r2: float = LEAST_IMPUTATION_R2,
    keep_filtered: bool = False,
) -> Variants:
    """The variants of `genotypes` where the run has ancestry, for the people in both. There may be none."""
    autosomes = run.settings.get("autosomes")
    region = parse_region(region, autosomes) if isinstance(region, str) else region
    choice = Choice(autosomes, min_imputation_r2, keep_filtered, region, dosages=True, split=True)
    if isinstance(genotypes, Study | GenotypeFile):
        file, blocks, in_place = genotypes, iter([genotypes.markers]), False
    else:
        (file, blocks), in_place = list_genotypes(genotypes, choice), readable_in_place(genotypes)
    named, _, order = matched_people(run, file.people)
    people, first = np.unique(named, return_index=True)
    people, columns = people[people >= 0], order[first[people >= 0]]
    left_out = Counter(getattr(file, "left_out", ()))
    listed = _sorted(run, _usable(run, blocks, choice, left_out))
    _require_same_build(run, listed)
    if not (len(listed) or +left_out or isinstance(file, Study)):
        raise InputError("The genotypes have no variant in this region. Check it, and the build.", "region")
    turned = as_variants(file.markers)[1] if "counts_alt" in file.markers else None
    source = Genotyped(file.genotypes, getattr(file, "read_dosages", None), columns, turned)
    absent = len(run.cohort) - len(people)
    notes = (f"{absent:,} of the run's {len(run.cohort):,} people are not among the genotypes.",)
    return with_phase(Variants(run, source, listed, people, dict(+left_out), notes * bool(absent), in_place))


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


def _usable(
    run: Run, blocks: Iterable[pd.DataFrame], choice: Choice, left_out: Counter[str]
) -> Iterator[pd.DataFrame]:
    """Tables of `Variants.listed`, each on one chromosome and sorted. The rest are counted in `left_out`."""
    spans, seen = _spans(run), _seen(run)
    for markers in blocks:
        table = as_variants(markers)[0].assign(row=markers.index)[choice.inside(markers)]
        for spelt, own in table.groupby("chrom", sort=False, observed=True):
            name = plain_name(spelt)
            name = name if name in spans else normalise_chromosomes([name], autosomes=choice.autosomes)[0]
            covered = own["bp"].between(*spans.get(name, (1, 0))).to_numpy()
            several = covered & np.array(["," in alt for alt in own["alt"].tolist()])
            left_out[_NO_ANCESTRY] += int((~covered).sum())
            left_out["several ALT alleles that cannot be told apart"] += int(several.sum())
            if len(own := own[covered & ~several].sort_values("bp", kind="stable")):
                known = True if seen is None else _among(own["bp"].to_numpy(), seen.get(name))
                yield own.assign(chrom=name, seen=known)


def _sorted(run: Run, tables: Iterable[pd.DataFrame]) -> LongTable:
    """Only tables that overlap, as an unsorted file's do, are in memory together."""
    waiting, places = LongTable(columns=_LISTED), []
    order = {name: rank for rank, name in enumerate(chromosome_slices(run.local.loci))}
    for number, table in enumerate(tables):
        waiting.append(table)
        places.append((order[table["chrom"].iloc[0]], table["bp"].iloc[0], table["bp"].iloc[-1], number))
    groups: list[list[int]] = []
    reached = (-1, 0)
    for rank, first, last, number in sorted(places):
        if (rank, first) >= reached:
            groups.append([])
        groups[-1].append(number)
        reached = max(reached, (rank, last))
    listed = LongTable(columns=_LISTED)
    for group in groups:
        table = waiting.rows(dict.fromkeys(sorted(group), slice(None))).sort_values("bp", kind="stable")
        for rows in slices(len(table), LISTED_AT_ONCE):
            listed.append(table.iloc[rows])
    return listed


def _require_same_build(run: Run, listed: LongTable) -> None:
    """On another build, alleles would get the ancestry of a place up to megabases away."""
    kept = (
        run.snps.markers
        if run.snps
        else next((each.loci for each in (run.markers, run.sampled_snps, run.typed) if each), None)
    )
    if kept is None or "id" not in kept:
        return
    kept = kept.iloc[spread(len(kept), MOST_COMPARED)]
    kept = kept[kept["id"].str.fullmatch(r"rs\d+")].drop_duplicates("id")
    ids, bp, shifts = pd.Index(kept["id"], dtype=object), kept["bp"].to_numpy(), [np.zeros(0)]
    for number in listed.numbers if len(ids) else ():
        rows = ids.get_indexer(pd.Index(listed.column(number, "id"), dtype=object))
        shifts.append(np.abs(listed.column(number, "bp") - bp[rows])[rows >= 0])
    moved = np.concatenate(shifts) > 1
    if len(moved) >= FEWEST_COMPARED and moved.mean() > 0.5:
        raise InputError(
            f"The genotypes are on another genome build than the run: {moved.sum():,} of {len(moved):,} SNPs"
            " with the same rs number lie elsewhere. Lift them over, or make the run on their build.",
            "genotypes",
        )


def _spans(run: Run) -> dict[str, tuple[int, int]]:
    """Where the run has ancestry."""
    bp, rows_of = run.local.loci["bp"].to_numpy(), chromosome_slices(run.local.loci)
    spans = {name: (bp[rows].min() - REACH_BP, bp[rows].max() + REACH_BP) for name, rows in rows_of.items()}
    if X in spans and run.provenance.build in BUILDS:
        first, last = BUILDS[run.provenance.build].x_specific
        spans[X] = max(spans[X][0], first), min(spans[X][1], last)
    return spans


def _seen(run: Run) -> dict[str, Integers] | None:
    """The places of the run's SNPs. No allele changes a hard call, so with those every variant is seen."""
    if has_only_hard_calls(run):
        return None
    markers = run.snps.markers if run.snps else run.markers.loci if run.markers else run.local.loci[:0]
    return {name: np.sort(own) for name, own in markers.groupby("chrom", observed=True)["bp"]}


def _among(bp: Integers, places: Integers | None) -> Mask | bool:
    return places is not None and places.take(places.searchsorted(bp), mode="clip") == bp
