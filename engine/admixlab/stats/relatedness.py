"""Finding relatives from genotypes, adjusted for population structure."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri

from admixlab.core.study import MISSING
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats, Integers, Mask, slices
from admixlab.stats.ld import BLOCK_PEOPLE, PrunedSnps
from admixlab.stats.linear import covariate_basis

FALSE_RELATIVES = 0.01  # the proportion of unrelated people who may be dropped by mistake


def unrelated(snps: PrunedSnps, structure: Floats, max_relatedness: float) -> tuple[Mask, float]:
    """Who to keep, and the threshold used, which is raised to what the SNPs can tell from noise.

    Relatedness is the correlation of two people's genotypes, less what their `structure` predicts.
    """
    basis = covariate_basis(structure)
    parts = parallel.imap(lambda block: snps.standardised(block) @ basis[block], snps.blocks, local=True)

    residuals, people = _Residuals(snps, np.asarray(sum(parts)), basis), len(basis)
    first = residuals.of(snps.blocks[0])
    unrelated_pairs = (first.T @ first)[np.tri(first.shape[1], k=-1, dtype=bool)]
    spread = np.median(np.abs(unrelated_pairs - np.median(unrelated_pairs))) / ndtri(0.75)
    threshold = max(max_relatedness, float(-ndtri(2 * FALSE_RELATIVES / people) * spread))

    tasks = slices(people, 2 * BLOCK_PEOPLE)
    shared = [parallel.share(residuals)] * len(tasks)
    found = parallel.imap(partial(_related, threshold=threshold), shared, tasks, label="Finding relatives")
    return without_pairs(np.concatenate(list(found)), people), threshold


@dataclass(frozen=True, eq=False)
class _Residuals:
    """Genotypes less what the people's `basis` predicts, scaled so that products are correlations."""

    snps: PrunedSnps
    slopes: Floats
    basis: Floats

    def of(self, people: slice) -> Floats:
        values = self.snps.standardised(people) - self.slopes @ self.basis[people].T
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


def without_pairs(pairs: Integers, people: int) -> Mask:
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
