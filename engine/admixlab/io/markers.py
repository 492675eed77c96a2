"""Which of a file's markers are usable, and where they lie on the genetic map."""

from bisect import bisect_right
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.chromosomes import BUILDS, MT, PAR, UNPLACED, Build, Y
from admixlab.core.genome import X, chromosome_order, chromosome_slices
from admixlab.io.map_files import centimorgans_per_unit
from admixlab.io.maps import CM_DECIMALS, GeneticMap, map_needed, no_map
from admixlab.io.summary import Summary
from admixlab.runtime.arrays import Floats, Mask
from admixlab.runtime.wording import listed

MOST_OUT_OF_ORDER = 0.02


def usable_markers(markers: pd.DataFrame, summary: Summary, kind: str = "markers") -> pd.DataFrame:
    """Two-allele SNPs at distinct positions, in genome order. The index keeps their rows in the file."""
    summary.count(f"{kind} read", len(markers))
    markers = summary.drop(markers, markers["chrom"].isin([Y, MT]), f"{kind} dropped: on Y or MT")
    markers = summary.drop(markers, markers["chrom"] == PAR, f"{kind} dropped: pseudo-autosomal")
    unplaced = (markers["chrom"] == UNPLACED) | (markers["bp"] <= 0)
    markers = two_allele_snps(summary.drop(markers, unplaced, f"{kind} dropped: no position"), summary, kind)
    chromosomes = pd.Index(chromosome_order(markers["chrom"].unique())).get_indexer(markers["chrom"])
    keys = pd.Series(chromosomes << 41 | markers["bp"].to_numpy(), markers.index)
    keys = keys.loc[
        summary.drop(markers, keys.duplicated(keep=False), f"{kind} dropped: repeated position").index
    ]
    return markers.loc[keys.sort_values().index]


def two_allele_snps(markers: pd.DataFrame, summary: Summary, kind: str) -> pd.DataFrame:
    alleles = {*markers["counted"].unique(), *markers["other"].unique()}
    several = {allele for allele in alleles if "," in allele}
    long = {allele for allele in alleles if len(allele) > 1 or allele in "ID-*+"}
    for unusable, reason in [(several, "more than two alleles"), (long, "indel or other non-SNP")]:
        dropped = markers["counted"].isin(unusable) | markers["other"].isin(unusable)
        markers = summary.drop(markers, dropped, f"{kind} dropped: {reason}")
    return markers


def with_positions(markers: pd.DataFrame, path: Path, unit: str, summary: Summary) -> pd.DataFrame:
    """Markers that have only genetic positions get a stand-in for bp."""
    if markers["bp"].any() or not markers["genetic"].any():
        return markers
    summary.notes.append(f"{path} gives no positions in bp, so 1 cM is shown as 1 Mb.")
    cm = markers["genetic"] * centimorgans_per_unit(markers, path, unit)
    return markers.assign(bp=1 + np.rint(1e6 * cm.clip(0, 1e6)).astype(np.int64))


def without_pseudoautosomal(markers: pd.DataFrame, build: Build | None, summary: Summary) -> pd.DataFrame:
    """Where the build is unknown GRCh37's limits serve, since they cover nearly all of GRCh38's regions."""
    on_x, bp = markers["chrom"] == X, markers["bp"]
    human_length = max(known.lengths[X] for known in BUILDS.values())
    if build is None and not 0.9 * human_length < bp[on_x].max() <= human_length:
        return markers
    first, last = (build or BUILDS["GRCh37"]).x_specific
    return summary.drop(markers, on_x & ~bp.between(first, last), "markers dropped: pseudo-autosomal")


def placed(
    markers: pd.DataFrame, genetic_map: GeneticMap | None, path: Path, unit: str, summary: Summary
) -> pd.DataFrame:
    """With `cm`, from the map or else from the genetic positions in the file `path`."""
    if genetic_map is None:
        markers = markers.assign(cm=_own_positions(markers, path, unit, summary))
    else:
        markers = markers.assign(cm=genetic_map.place(markers))
        summary.notes += genetic_map.notes
    unmapped = markers["cm"].isna()
    if lost := [
        chrom for chrom, whole in unmapped.groupby(markers["chrom"], sort=False).all().items() if whole
    ]:
        summary.notes.append(f"These chromosomes have no genetic map, and were left out: {listed(lost)}.")
    return summary.drop(markers, unmapped, "markers dropped: no sound genetic position")


def _own_positions(markers: pd.DataFrame, path: Path, unit: str, summary: Summary) -> Floats:
    genetic, bp = markers["genetic"].to_numpy(copy=True), markers["bp"].to_numpy()
    if not genetic.any():
        raise no_map(path)
    out_of_order = np.zeros(len(markers), bool)
    for rows in chromosome_slices(markers).values():
        if np.ptp(genetic[rows]) == 0 and np.ptp(bp[rows]) > 5e6:
            genetic[rows] = np.nan
        elif (np.diff(genetic[rows]) < 0).any():
            out_of_order[rows] = ~_longest_rise(genetic[rows])
    if out_of_order.mean() > MOST_OUT_OF_ORDER or np.isnan(genetic).all():
        raise map_needed(
            f"The genetic positions of {path} do not rise along the chromosome (see marker"
            f" {listed([markers['id'].iloc[out_of_order.argmax()]])}), so they are not a map."
        )
    genetic[out_of_order] = np.nan
    scale = centimorgans_per_unit(markers.assign(genetic=genetic).dropna(subset="genetic"), path, unit)
    summary.notes.append(
        f"Genetic positions come with the markers of {path.name}, read as"
        f" {'cM' if scale == 1 else 'Morgans'}."
    )
    return (scale * genetic).clip(0).round(CM_DECIMALS)


def placed_as(markers: pd.DataFrame, cm: Floats, summary: Summary) -> pd.DataFrame:
    """With a model's `cm`. Markers that were paired by id may lie in another order there."""
    out_of_order = np.zeros(len(markers), bool)
    for rows in chromosome_slices(markers).values():
        if (np.diff(cm[rows]) < 0).any():
            out_of_order[rows] = ~_longest_rise(cm[rows])
    return summary.drop(markers.assign(cm=cm), out_of_order, "markers dropped: no sound genetic position")


def _longest_rise(values: Floats) -> Mask:
    """The most values that can be kept without a fall, by patience sorting."""
    ends: list[float] = []
    lengths = []
    for value in values.tolist():
        length = bisect_right(ends, value)
        ends[length : length + 1] = [value]
        lengths.append(length)
    kept, wanted = np.zeros(len(values), bool), len(ends) - 1
    for row in reversed(range(len(values))):
        if lengths[row] == wanted:
            kept[row], wanted = True, wanted - 1
    return kept


def unique_ids(markers: pd.DataFrame) -> pd.Series:
    """The ids, with chrom:bp for those that are absent or repeated."""
    ids = markers["id"].copy()
    while (unusable := ids.duplicated(keep=False) | ids.isin([".", ""])).any():
        ids[unusable] = markers["chrom"][unusable] + ":" + markers["bp"][unusable].astype(str)
    return ids
