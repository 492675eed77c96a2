"""Finding people whose parents differ in ancestry, as when one is unadmixed.

One proportion for both parents explains their long stretches of mixed ancestry only by too few generations.
"""

import math

import numpy as np

from admixlab.ancestry.blocks import Block
from admixlab.ancestry.mcmc.positions import Prior
from admixlab.runtime.arrays import Array, Floats, Mask

CONCENTRATION = 0.3  # of such a parent's Dirichlet, which expects them to be near one ancestry
MANY = 0.1  # beyond this fraction of the cohort, milder cases abound, and everyone gets two parents
APART = (0.98, 0.7)  # of the way to a parent who has only one ancestry, or none of it


def best_split(block: Block, table: Array, prior: Prior, alike: Floats) -> tuple[Floats, Floats]:
    """Two parents [person, 2, K + 1] with the mean proportions of `alike`, and their gain in log density."""
    proportions, ratio = alike[:, 0, :-1], alike[:, 0, -1] / prior.mean
    shortfall = np.where(ratio < 1, np.log(ratio) - ratio + 1, 0)  # the prior's price for too few generations
    before = block.log_likelihood(table, alike) + prior.shape * shortfall
    best, gain = alike.repeat(2, axis=1), np.full(len(alike), -np.inf)
    for pure, own in zip(np.eye(block.ancestries), proportions.T, strict=True):
        for apart in APART:
            offset = apart * np.minimum(own / (1 - own), 1)[:, None] * (pure - proportions)
            parents = np.empty_like(best)
            parents[:, 0, :-1], parents[:, 1, :-1] = proportions + offset, proportions - offset
            parents[..., -1] = np.maximum(alike[..., -1], prior.mean)
            new = block.log_likelihood(table, parents) - before
            best[new > gain], gain = parents[new > gain], np.maximum(new, gain)
    return best, gain


def are_unlike(gain: Floats) -> Mask:
    """The bar rises with the cohort, so that one with no such people seldom has any found."""
    return gain > math.log(len(gain)) + 2
