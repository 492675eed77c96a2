"""Opening genotypes beside a run: for conditioning, SNP heritability, relatives and principal components."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from math import ceil

import numpy as np
import pandas as pd

from admixlab.core.genome import X, chromosome_slices
from admixlab.core.run import Run, TypedSnps
from admixlab.core.snps import PackedCounts
from admixlab.core.study import GenotypeArray, Genotypes, Study
from admixlab.io.relatives import most_snps
from admixlab.io.summary import Summary
from admixlab.io.text import as_paths
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.outputs import FilePath
from admixlab.stats.snps import Snps, packed_common_counts

GenotypeSource = Study | FilePath | Sequence[FilePath]
ENOUGH_TO_TAG = 1_000_000
MOST_TYPED, MOST_TYPED_CELLS = 50_000, 10**9
STRETCHES = 400
RAREST_SAMPLED, GENOME_CM = 0.1, 3500


def open_snps(source: GenotypeSource, every_record: bool = False) -> Snps:
    """`every_record` is for SNPs that the user names, whatever their FILTER or imputation."""
    if isinstance(source, Study):
        return _snps(source.genotypes, source.markers, source.people.index, source)
    from admixlab.io.genotypes import open_genotypes
    from admixlab.io.genotypes.choice import Choice

    choice = Choice(min_imputation_r2=0, keep_filtered=True) if every_record else Choice()
    file = open_genotypes(source, replace(choice, dosages=True))
    file.account(summary := Summary())
    left_out = (f"Of the genotypes given, {summary.losses()}.",) if summary.counts else ()
    identity = tuple((path.resolve(), path.stat().st_mtime_ns) for path in as_paths(source))
    snps = _snps(file.genotypes, file.markers, file.people.index, identity)
    return replace(snps, read_dosages=file.read_dosages, notes=left_out)


def typed_snps(snps: Snps) -> TypedSnps | None:
    """All the common SNPs or, if they are too many to keep, those in evenly spaced stretches of genome.

    A stretch holds what tags its causal variants, so their variance is a known fraction of the whole.
    """
    markers = snps.autosomal().markers
    markers = markers.iloc[:: ceil(len(markers) / ENOUGH_TO_TAG)]
    size, most = len(markers), most_typed(len(snps.ids))
    if size > most:
        starts = np.linspace(0, size - most // STRETCHES, STRETCHES).astype(int)
        markers = markers.iloc[np.add.outer(starts, np.arange(most // STRETCHES)).ravel()]
    loci, counts = packed_common_counts(replace(snps, markers=markers))
    loci = loci.reset_index(drop=True)
    return TypedSnps(loci, counts, len(markers) / size) if len(loci) else None


def most_typed(people: int) -> int:
    return min(MOST_TYPED, MOST_TYPED_CELLS // people)


def sampled_snps(study: Study) -> TypedSnps | None:
    """Common SNPs, as many as a search for relatives takes over a whole genome.

    They are chosen by a hash of their position, so that other batches, even on other arrays, keep the same.
    """
    counts, markers = study.reference_counts.sum(axis=1), study.markers
    common = counts.min(axis=1) > RAREST_SAMPLED * counts.sum(axis=1)
    order = pd.util.hash_array(markers["bp"].to_numpy(np.int64))
    per_cm, chosen = most_snps(len(study.people)) / GENOME_CM, [np.arange(0)]
    for chrom, span in chromosome_slices(markers).items():
        rows = span.start + np.flatnonzero(common[span] & (chrom != X))
        most = ceil(per_cm * np.ptp(markers["cm"].to_numpy()[span]))
        chosen.append(np.sort(rows[np.argsort(order[rows])[:most]]))
    if not len(rows := np.concatenate(chosen)):
        return None
    loci = markers[["chrom", "bp", "id", "counted", "other"]].iloc[rows].reset_index(drop=True)
    return TypedSnps(loci, PackedCounts.of(study.genotypes.counts, rows, len(study.people)))


def snps_for_relatives(run: Run) -> Snps | None:
    kept = run.sampled_snps
    return _snps(kept.genotypes, kept.loci, run.cohort.index, "run") if kept else kept_snps(run)


def kept_snps(run: Run) -> Snps | None:
    """The markers that ancestry was inferred from, or those of them that the run keeps."""
    if run.markers:
        return _snps(GenotypeArray(run.markers.genotypes), run.markers.loci, run.cohort.index, "run")
    return _snps(run.typed.genotypes, run.typed.loci, run.cohort.index, "run") if run.typed else None


def snps_of_run(run: Run | None) -> Snps:
    snps = kept_snps(run) if run else None
    if not snps:
        raise InputError(
            [
                "Principal components and relatives need genotypes, and this run keeps none. Give ",
                Setting("genotypes"),
                ".",
            ],
            "genotypes",
        )
    return snps


def _snps(genotypes: Genotypes, markers: pd.DataFrame, ids: pd.Index, identity: Hashable) -> Snps:
    markers = markers[["chrom", "bp", "id"]].reset_index(drop=True)
    return Snps(genotypes, markers, ids, np.arange(len(ids)), identity)
