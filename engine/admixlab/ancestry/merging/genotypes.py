"""What runs keep of their people's genotypes, joined: markers, SNPs, their phase, and tracts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from admixlab.core.calls import Calls, haplotype_rows
from admixlab.core.evidence import MarkerEvidence
from admixlab.core.genome import chromosome_order
from admixlab.core.run import Run, TypedSnps
from admixlab.core.snps import CalledSnps, PackedCounts, PhasedHere
from admixlab.core.study import MISSING
from admixlab.io.calls.tracts import MARKER_COLUMNS
from admixlab.io.harmonise import counts_other_allele
from admixlab.runtime.arrays import Array, Floats, Integers, Mask, spread
from admixlab.runtime.memory import require_memory
from admixlab.runtime.pieces import Piece, Pieces

# What each value becomes when the other allele is counted.
GENOTYPE, ALLELE = np.array([[2, 1, 0, MISSING], [1, 0, 2, MISSING]], np.int8)


@dataclass(frozen=True, eq=False)
class Layout:
    """Several runs' markers as one table of `loci`, with the alleles of the first run to have each.

    By run: the `rows` there of its markers, whether it counts the other allele (`swapped`), and the
    `columns` of its people. `shared` marks the loci that everyone has.
    """

    loci: pd.DataFrame
    rows: list[Integers]
    swapped: list[Mask]
    columns: list[Integers]
    shared: Mask
    people: int

    @classmethod
    def of(cls, tables: Sequence[pd.DataFrame], runs: Sequence[Run], ids: pd.Index) -> "Layout":
        chromosomes = pd.Index(
            chromosome_order(chrom for table in tables for chrom in table["chrom"].unique())
        )
        keys = [chromosomes.get_indexer(table["chrom"]) << 41 | table["bp"].to_numpy() for table in tables]
        distinct, firsts = np.unique(np.concatenate(keys), return_index=True)
        loci = pd.concat(tables, join="inner", ignore_index=True).iloc[firsts].reset_index(drop=True)
        rows, typed = [np.searchsorted(distinct, own) for own in keys], np.zeros(len(loci), int)
        for own, run in zip(rows, runs, strict=True):
            typed[own] += len(run.cohort)
        swapped = [
            counts_other_allele(table, loci.iloc[own]) if "counted" in loci else np.zeros(len(own), bool)
            for table, own in zip(tables, rows, strict=True)
        ]
        return cls(
            loci,
            rows,
            swapped,
            [ids.get_indexer(run.cohort.index) for run in runs],
            typed == len(ids),
            len(ids),
        )

    @cached_property
    def _own_rows(self) -> list[Integers]:
        """By run: the row that it has for each locus, or -1."""
        own = np.full((len(self.rows), len(self.loci)), -1, np.int32)
        for each, rows in zip(own, self.rows, strict=True):
            each[rows] = np.arange(len(rows))
        return list(own)

    def filled(self, readers: Sequence[Callable[[Integers], Array]], swap: Array, kept: Integers) -> Array:
        """int8 [marker, person] at the `kept` loci, read from each run's rows. What no run has is MISSING."""
        require_memory(len(kept) * self.people, "Joining the runs' genotypes", "Use a larger machine.")
        out = np.full((len(kept), self.people), MISSING, np.int8)
        for read, own_rows, swapped, columns in zip(
            readers, self._own_rows, self.swapped, self.columns, strict=True
        ):
            own = own_rows[kept]
            held = np.flatnonzero(own >= 0)
            block, turned = read(own[held]), swapped[own[held]]
            block[turned] = swap[block[turned]]
            out[np.ix_(held, columns)] = block
        return out

    def packed(
        self, readers: Sequence[Callable[[Integers], Array]], swap: Array, kept: Integers
    ) -> PackedCounts:
        return PackedCounts.of(partial(self.filled, readers, swap), kept, self.people)


def joined_markers(
    runs: Sequence[Run], ids: pd.Index, x_ploidy: Array
) -> tuple[MarkerEvidence | None, Floats | None, tuple[str, ...]]:
    """Every run's markers, their mean ancestral frequencies, and the ids of those that some run lacks."""
    fits = [(run.markers, own) for run in runs if run.markers and (own := run.marker_frequencies) is not None]
    if len(fits) < len(runs):
        return None, None, ()
    layout = Layout.of([markers.loci for markers, _ in fits], runs, ids)
    size, k = len(layout.loci), len(runs[0].ancestries)
    counts, sums, weights = np.zeros((size, k, 2), np.int64), np.zeros((size, k)), np.zeros((size, 1))
    for (markers, frequencies), rows, swapped in zip(fits, layout.rows, layout.swapped, strict=True):
        own, people = markers.reference_counts, len(markers.x_ploidy)
        counts[rows] = np.where(swapped[:, None, None], own[..., ::-1], own)
        sums[rows] += people * np.where(swapped[:, None], 1 - frequencies, frequencies)
        weights[rows] += people
    genotypes = layout.filled(
        [markers.genotypes.__getitem__ for markers, _ in fits], GENOTYPE, np.arange(size)
    )
    earlier = [name for run in runs if run.merged for name in run.merged.unshared]
    unshared = layout.loci["id"][~layout.shared | layout.loci["id"].isin(earlier)]
    return MarkerEvidence(layout.loci, genotypes, counts, x_ploidy), sums / weights, tuple(unshared)


def joined_typed(
    parts: Sequence[TypedSnps | None], runs: Sequence[Run], ids: pd.Index, most: int
) -> TypedSnps | None:
    """At `most` of the SNPs that everyone has."""
    held = [part for part in parts if part]
    if len(held) < len(runs):
        return None
    layout = Layout.of([part.loci for part in held], runs, ids)
    shared = np.flatnonzero(layout.shared)
    if not len(shared):
        return None
    kept = shared[spread(len(shared), most)]
    everywhere = sum(
        len(part.loci) / part.fraction * len(run.cohort) for part, run in zip(held, runs, strict=True)
    )
    genotypes = layout.packed([part.genotypes.counts for part in held], GENOTYPE, kept)
    return TypedSnps(
        layout.loci.iloc[kept].reset_index(drop=True), genotypes, min(len(kept) * len(ids) / everywhere, 1.0)
    )


def joined_snps(runs: Sequence[Run], ids: pd.Index) -> CalledSnps | None:
    """The SNPs that everyone was called at, with their haplotypes if every run was phased here."""
    parts = [run.snps for run in runs if run.snps]
    if len(parts) < len(runs):
        return None
    layout = Layout.of([part.markers for part in parts], runs, ids)
    kept = np.flatnonzero(layout.shared)
    markers = layout.loci.iloc[kept].reset_index(drop=True)
    if not len(kept):
        return None
    if len(here := [part.phased for part in parts if part.phased]) == len(parts):
        return CalledSnps(
            markers, PhasedHere.gathered(partial(_side, layout, here, kept), len(kept), len(ids))
        )
    known = [rows[part.sampled] for part, rows in zip(parts, layout.rows, strict=True) if not part.phased]
    sampled = np.intersect1d(np.concatenate(known), kept)
    phase = layout.packed([part.phase for part in parts], ALLELE, sampled)
    return CalledSnps(markers, sampled=np.searchsorted(kept, sampled), sampled_phase=phase)


def _side(layout: Layout, parts: list[PhasedHere], kept: Integers, side: int, rows: Integers) -> Array:
    return layout.filled([partial(part.alleles, side) for part in parts], ALLELE, kept[rows])


def joined_calls(runs: Sequence[Run], ids: pd.Index) -> Calls | None:
    """Tracts stay at full resolution. Counts of markers are kept only where one run has the chromosome."""
    parts = [run.calls for run in runs if run.calls]
    if len(parts) < len(runs):
        return None
    held = [chrom for part in parts for chrom in part.tracts]
    tracts = Pieces({chrom: [] for chrom in chromosome_order(held)})
    for part, run in zip(parts, runs, strict=True):
        rows = haplotype_rows(ids.get_indexer(run.cohort.index))
        names = [name for name in part.columns if len(held) == len(tracts) or name not in MARKER_COLUMNS]
        for chrom, pieces in part.tracts.items():
            tracts[chrom] += [piece.chosen(names, row=partial(_renumbered, piece, rows)) for piece in pieces]
    return Calls(tracts, all(part.phased for part in parts))


def _renumbered(piece: Piece, rows: Integers) -> Integers:
    return rows[piece["row"]]
