"""Genotypes from any source, aligned to some people and standardised."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from admixlab.core.people import match_ids
from admixlab.core.snps import PackedCounts
from admixlab.core.study import MISSING, Genotypes, as_dosages
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, Integers, Selection, slices
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import listed

NOT_AUTOSOMES = ["X", "Y", "XY", "MT", "0"]
BLOCK_CELLS = 2**24


@dataclass(frozen=True, eq=False)
class Snps:
    """
    markers: chrom, bp and id, indexed by row of `genotypes`.
    columns: the column of each of `ids`, or -1 for someone without genotypes.
    identity: equal when the genotypes are the same.
    """

    genotypes: Genotypes
    markers: pd.DataFrame
    ids: pd.Index
    columns: Integers
    identity: Hashable
    read_dosages: Callable[[Integers], Array] | None = None
    notes: tuple[str, ...] = ()

    def of(self, ids: pd.Index) -> "Snps":
        """For these people, in their order."""
        positions = match_ids(ids, self.ids)
        if (positions < 0).all():
            raise InputError(
                f"The genotypes have none of the people: their ids are like {listed(self.ids[:3])}, and not "
                f"{listed(ids[:3])}. Give the genotypes that the run was made from.",
                "snps",
            )
        columns = np.full(len(ids), -1)
        columns[positions[positions >= 0]] = self.columns[positions >= 0]
        return replace(self, ids=ids, columns=columns)

    def autosomal(self) -> "Snps":
        """In the order of the genome."""
        markers = self.markers[~self.markers["chrom"].isin(NOT_AUTOSOMES)]
        if markers.empty:
            raise InputError("The genotypes have no marker on an autosome. Give genome-wide SNPs.", "snps")
        return replace(self, markers=markers.sort_values(["chrom", "bp"], kind="stable"))

    def among(self, people: Selection) -> "Snps":
        return replace(self, ids=self.ids[people], columns=self.columns[people])

    def counts(self, rows: Integers) -> Array:
        """int8 [marker, person]."""
        counts = self.genotypes.counts(rows).take(self.columns, axis=1)
        counts[:, self.columns < 0] = MISSING
        return counts

    def dosages(self, rows: Integers) -> Array:
        """float32 [marker, person]: as imputed, or else the counts, with NaN for missing."""
        if self.read_dosages is None:
            return as_dosages(self.counts(rows))
        return self.read_dosages(rows).take(self.columns, axis=1)

    def blocks(self) -> list[Integers]:
        rows = self.markers.index.to_numpy()
        return [
            rows[block] for block in slices(len(rows), np.clip(BLOCK_CELLS // len(self.columns), 64, 4096))
        ]


def common_counts(snps: Snps) -> tuple[pd.DataFrame, Array]:
    """The markers with a minor allele frequency above 5%, and their counts."""
    if snps.markers.empty:
        return snps.markers, np.empty((0, len(snps.columns)), np.int8)
    rows, counts = map(np.concatenate, zip(*_common_blocks(snps), strict=True))
    return snps.markers.loc[rows], counts


def packed_common_counts(snps: Snps) -> tuple[pd.DataFrame, PackedCounts]:
    """The same, of which only a block is ever unpacked."""
    kept: list[Integers] = [np.arange(0)]

    def blocks() -> Iterator[Array]:
        for rows, counts in _common_blocks(snps):
            kept.append(rows)
            yield counts

    packed = PackedCounts.of_blocks(blocks(), len(snps.markers), len(snps.columns))
    return snps.markers.loc[np.concatenate(kept)], packed


def _common_blocks(snps: Snps) -> Iterator[tuple[Integers, Array]]:
    def common(rows: Integers) -> tuple[Integers, Array]:
        counts = snps.counts(rows)
        kept = np.abs(frequencies(counts) - 0.5) < 0.45
        return rows[kept], counts[kept]

    return parallel.imap(common, snps.blocks(), local=True)


def frequencies(counts: Array) -> Floats:
    """[marker]: of the counted allele, among those typed; 0 where nobody is."""
    missing = np.count_nonzero(counts == MISSING, axis=1)
    return (counts.sum(axis=1, dtype=np.int64 if counts.dtype.kind == "i" else float) - MISSING * missing) / (
        2 * (counts.shape[1] - missing)
    ).clip(1)


def standardised(counts: Array, frequency: Floats) -> Floats:
    """float32 [marker, person]: (g - 2p) / sqrt(2p(1 - p)), and 0 where missing. Every marker must vary."""
    values = counts - (2 * frequency).astype(np.float32)[:, None]
    values *= ((2 * frequency * (1 - frequency)) ** -0.5).astype(np.float32)[:, None]
    values *= counts != MISSING
    return values
