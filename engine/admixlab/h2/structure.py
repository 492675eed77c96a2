"""Principal components and relatives, from common SNPs that were pruned for linkage disequilibrium."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np
import pandas as pd
from scipy.special import ndtri

from admixlab.core.ancestry_kinship import AncestryKinship, read_dosage
from admixlab.core.genome import nearest_loci
from admixlab.core.study import MISSING
from admixlab.h2.snps import Snps, frequencies, standardised
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, Integers, Mask, slices
from admixlab.runtime.errors import InputError

MOST_CANDIDATES = 60_000
MOST_CELLS = 10**9
FEWEST_MARKERS = 100
LD_WINDOW = 500
LD_PEOPLE = 2000
MAX_LD = 0.1
BLOCK_PEOPLE = 1024
POWER_STEPS = 8
FALSE_RELATIVES = 0.01  # the share of unrelated people who may be dropped by chance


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


def prune(snps: Snps, shares: Floats) -> PrunedSnps:
    """Unpruned SNPs would give components that follow local ancestry. `shares` is [person, column]."""
    sample = slice(None, None, ceil(len(shares) / LD_PEOPLE))
    sample_ancestry = _basis(shares[sample])

    def independent(rows: Integers) -> tuple[Integers, Array]:
        counts = snps.counts(rows)
        frequency = frequencies(counts)
        usable = np.flatnonzero((np.abs(frequency - 0.5) < 0.45) & (np.mean(counts == MISSING, axis=1) < 0.1))
        values = standardised(counts[usable, sample], frequency[usable])
        kept = usable[_unlinked(values - values @ sample_ancestry @ sample_ancestry.T)]
        return rows[kept], counts[kept]

    rows = snps.markers.index.to_numpy()
    rows = rows[:: ceil(len(rows) / min(MOST_CANDIDATES, MOST_CELLS // len(shares)))]
    windows = [rows[window] for window in slices(len(rows), LD_WINDOW)]
    found = parallel.imap(independent, windows, label="Pruning SNPs", local=True)
    rows, counts = map(np.concatenate, zip(*found, strict=True))
    if len(counts) < FEWEST_MARKERS:
        raise InputError(
            f"Only {len(counts)} common, unlinked SNPs are left, too few for principal components or "
            "relatives. Give genome-wide SNPs with --genotypes.",
            "genotypes",
        )
    frequency = np.concatenate([frequencies(counts[block]) for block in slices(len(counts), LD_WINDOW)])
    return PrunedSnps(counts, frequency, snps.markers.loc[rows])


def _without_local_ancestry(snps: PrunedSnps, kinship: AncestryKinship) -> Callable[[slice], Floats]:
    """Standardised genotypes, less their regression on local ancestry's excess over each person's share.

    Even pruned SNPs give minor components that follow local ancestry, and those bias h2 down.
    """
    grid = kinship.run.grid.loci.iloc[kinship.loci]
    placed = snps.markers["chrom"].isin(grid["chrom"]).to_numpy()
    nearest = np.zeros(len(placed), np.int64)
    nearest[placed] = nearest_loci(grid, snps.markers[placed], "bp")
    expected = 2 * kinship.shares.astype(np.float32)

    def excess(people: slice) -> Floats:
        dosage = read_dosage(kinship.run, kinship.ancestry, kinship.people[people], kinship.loci)
        return np.ascontiguousarray(dosage.T - expected[people])[nearest]

    def sums(people: slice) -> Floats:
        local = excess(people)
        return np.array([np.vecdot(local, snps.standardised(people)), np.vecdot(local, local)])

    products, squares = np.sum(list(parallel.imap(sums, snps.blocks, local=True)), axis=0)
    slopes = (placed * products / squares.clip(1e-6))[:, None]
    return lambda people: snps.standardised(people) - slopes * excess(people)


def principal_components(snps: PrunedSnps, number: int, kinship: AncestryKinship | None = None) -> Floats:
    """[person, component], by subspace iteration from a fixed start."""
    read = _without_local_ancestry(snps, kinship) if kinship else snps.standardised

    def step(people: slice) -> tuple[Floats, Floats]:
        values = read(people)
        scores = values.T @ loadings
        return scores, values @ scores

    loadings = np.random.default_rng(1).standard_normal((len(snps.counts), number + 10), np.float32)
    for _ in range(POWER_STEPS):
        loadings = np.linalg.qr(loadings)[0]
        results = list(parallel.imap(step, snps.blocks, local=True))
        loadings = np.sum([following for _, following in results], axis=0)
    scores = np.concatenate([scores for scores, _ in results], dtype=np.float64)
    return np.linalg.svd(scores, full_matrices=False)[0][:, :number]


def unrelated(snps: PrunedSnps, shares: Floats, max_relatedness: float) -> tuple[Mask, float]:
    """Who to keep, and the threshold used, which is raised to what the SNPs can tell from chance.

    Relatedness is the correlation of two people's genotypes, less what their ancestry shares predict.
    """
    ancestry = _basis(shares)
    parts = parallel.imap(lambda block: snps.standardised(block) @ ancestry[block], snps.blocks, local=True)

    residuals, people = _Residuals(snps, np.asarray(sum(parts)), ancestry), len(ancestry)
    first = residuals.of(snps.blocks[0])
    chance = (first.T @ first)[np.tri(first.shape[1], k=-1, dtype=bool)]
    spread = np.median(np.abs(chance - np.median(chance))) / ndtri(0.75)
    threshold = max(max_relatedness, float(-ndtri(2 * FALSE_RELATIVES / people) * spread))

    tasks = slices(people, 2 * BLOCK_PEOPLE)
    shared = [parallel.share(residuals)] * len(tasks)
    found = parallel.imap(partial(_related, threshold=threshold), shared, tasks, label="Finding relatives")
    return _without_pairs(np.concatenate(list(found)), people), threshold


@dataclass(frozen=True, eq=False)
class _Residuals:
    """Genotypes less what the people's `ancestry` predicts, scaled so that products are correlations."""

    snps: PrunedSnps
    slopes: Floats
    ancestry: Floats

    def of(self, people: slice) -> Floats:
        values = self.snps.standardised(people) - self.slopes @ self.ancestry[people].T
        values *= self.snps.counts[:, people] != MISSING
        return values / np.linalg.norm(values, axis=0).clip(1e-6)


def _related(residuals: _Residuals, people: slice, threshold: float) -> Integers:
    """[pair, 2]: one of these `people`, and an earlier relative."""
    own, found = residuals.of(people), []
    for others in slices(people.stop, BLOCK_PEOPLE):
        close = np.argwhere(own.T @ residuals.of(others) > threshold)
        found.append(close + np.array([people.start, others.start]))
    pairs = np.concatenate(found)
    return pairs[pairs[:, 0] > pairs[:, 1]]


def _basis(shares: Floats) -> Floats:
    return np.linalg.qr(np.column_stack([np.ones(len(shares)), shares]))[0].astype(np.float32)


def _unlinked(values: Floats) -> Mask:
    """Keep each marker unless it is in disequilibrium with an earlier one that was kept."""
    values = values / np.linalg.norm(values, axis=1, keepdims=True).clip(1e-6)
    # Among few people, chance alone gives an r2 of several times 1 / people.
    linked = np.triu((values @ values.T) ** 2 > MAX_LD + 10 / values.shape[1], k=1)
    kept = np.ones(len(values), bool)
    for marker in np.flatnonzero(linked.any(axis=1)):
        if kept[marker]:
            kept &= ~linked[marker]
    return kept


def _without_pairs(pairs: Integers, people: int) -> Mask:
    """Drop whoever has most relatives, until no pair is left."""
    kept = np.ones(people, bool)
    while len(pairs):
        # Ranks are distinct, so in one round each family loses its best-connected member.
        rank = np.bincount(pairs.ravel(), minlength=people) * people + np.arange(people)
        best = np.zeros(people, np.int64)
        np.maximum.at(best, pairs.ravel(), np.repeat(rank[pairs].max(axis=1), 2))
        kept[(best == rank) & (best > 0)] = False
        pairs = pairs[kept[pairs].all(axis=1)]
    return kept
