"""Principal component analysis (PCA) of genotypes."""

from collections.abc import Callable

import numpy as np

from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats
from admixlab.stats.ld import PrunedSnps

POWER_STEPS = 8


def principal_components(
    snps: PrunedSnps, number: int, adjusted: Callable[[slice], Floats] | None = None
) -> Floats:
    """[person, component], by subspace iteration from a fixed start.

    `adjusted` gives a block of people's values [marker, person], in place of their standardised genotypes.
    """
    read = adjusted or snps.standardised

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
