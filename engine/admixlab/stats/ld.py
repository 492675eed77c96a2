"""Pruning markers for linkage disequilibrium (LD)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import pandas as pd

from admixlab.core.study import MISSING
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, Integers, Mask, slices
from admixlab.runtime.errors import InputError, Setting
from admixlab.stats.linear import covariate_basis
from admixlab.stats.snps import Snps, frequencies, standardised

MOST_CANDIDATES = 60_000
MOST_CELLS = 10**9
FEWEST_MARKERS = 100
LD_WINDOW = 500
LD_PEOPLE = 2000
MAX_LD = 0.1
BLOCK_PEOPLE = 1024


def unlinked(linked: Sequence[Integers] | Mask, order: Iterable[int]) -> Mask:
    """Take markers in `order`, and keep each unless it is among the `linked[marker]` of one already kept."""
    kept, barred = np.zeros((2, len(linked)), bool)
    for marker in order:
        if not barred[marker]:
            kept[marker], barred[linked[marker]] = True, True
    return kept


@dataclass(frozen=True, eq=False)
class PrunedSnps:
    """`counts` is int8 [marker, person]."""

    counts: Array
    frequency: Floats
    markers: pd.DataFrame

    def keeping(self, people: Mask) -> "PrunedSnps":
        return self if people.all() else replace(self, counts=self.counts[:, people])

    def standardised(self, people: slice) -> Floats:
        return standardised(self.counts[:, people], self.frequency)

    @property
    def blocks(self) -> list[slice]:
        return slices(self.counts.shape[1], BLOCK_PEOPLE)


def prune(snps: Snps, structure: Floats) -> PrunedSnps:
    """Common SNPs that are not in LD, given the people's `structure` [person, column]."""
    sample = slice(None, None, ceil(len(structure) / LD_PEOPLE))
    basis = covariate_basis(structure[sample])

    def independent(rows: Integers) -> tuple[Integers, Array]:
        counts = snps.counts(rows)
        frequency = frequencies(counts)
        usable = np.flatnonzero((np.abs(frequency - 0.5) < 0.45) & (np.mean(counts == MISSING, axis=1) < 0.1))
        values = standardised(counts[usable, sample], frequency[usable])
        kept = usable[unlinked(_linked(values - values @ basis @ basis.T), range(len(usable)))]
        return rows[kept], counts[kept]

    rows = snps.markers.index.to_numpy()
    rows = rows[:: ceil(len(rows) / min(MOST_CANDIDATES, MOST_CELLS // len(structure)))]
    windows = [rows[window] for window in slices(len(rows), LD_WINDOW)]
    found = parallel.imap(independent, windows, label="Pruning SNPs", local=True)
    rows, counts = map(np.concatenate, zip(*found, strict=True))
    if len(counts) < FEWEST_MARKERS:
        raise InputError(
            [
                f"Only {len(counts)} common, unlinked SNPs are left, too few for principal components or "
                "relatives. Give genome-wide SNPs with ",
                Setting("genotypes"),
                ".",
            ],
            "genotypes",
        )
    frequency = np.concatenate([frequencies(counts[block]) for block in slices(len(counts), LD_WINDOW)])
    return PrunedSnps(counts, frequency, snps.markers.loc[rows])


def _linked(values: Floats) -> Mask:
    values = values / np.linalg.norm(values, axis=1, keepdims=True).clip(1e-6)
    # Among few people, sampling alone gives an r2 of several times 1 / people.
    return (values @ values.T) ** 2 > MAX_LD + 10 / values.shape[1]
