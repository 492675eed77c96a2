"""Finding people whose parents differ in ancestry, as when one is unadmixed.

One proportion for both parents explains their long stretches of mixed ancestry only by too few generations.
"""

import math
from collections.abc import Iterator

import numpy as np

from admixlab.ancestry.blocks import Block
from admixlab.ancestry.mcmc.positions import Prior
from admixlab.runtime.arrays import Array, Floats, Mask

CONCENTRATION = 0.3  # of such a parent's Dirichlet, which expects them to be near one ancestry
MANY = 0.5  # beyond this fraction, the rest cannot stand for the cohort, and everyone gets two parents
TRACE = 0.005  # of other ancestries, in an unadmixed parent
APART = (0.95, 0.7)  # of the way to a parent who has only one ancestry, or none of it


def best_split(block: Block, table: Array, prior: Prior, alike: Floats) -> tuple[Floats, Floats]:
    """Two parents [person, 2, K + 1] with about the proportions of `alike`, and their gain in log density."""
    proportions, ratio = alike[:, 0, :-1], alike[:, 0, -1] / prior.mean
    shortfall = np.where(ratio < 1, np.log(ratio) - ratio + 1, 0)  # the prior's price for too few generations
    before = block.log_likelihood(table, alike) + prior.shape * shortfall
    best, gain = alike.repeat(2, axis=1), np.full(len(alike), -np.inf)
    for first, second in _splits(proportions):
        parents = np.empty_like(best)
        parents[:, 0, :-1], parents[:, 1, :-1] = first, second
        parents[..., -1] = np.maximum(alike[..., -1], prior.mean)
        new = block.log_likelihood(table, parents) - before
        best[new > gain], gain = parents[new > gain], np.maximum(new, gain)
    return best, gain


def _splits(proportions: Floats) -> Iterator[tuple[Floats, Floats]]:
    for pure, own in zip(np.eye(proportions.shape[1]), proportions.T, strict=True):
        for apart in APART:
            offset = apart * np.minimum(own / (1 - own), 1)[:, None] * (pure - proportions)
            yield proportions + offset, proportions - offset
        # The prior may have drawn a proportion below the half that an unadmixed parent gives.
        other = np.maximum(2 * proportions - pure, TRACE)
        yield pure + TRACE * (proportions - pure), other / other.sum(axis=1, keepdims=True)


def are_unlike(gain: Floats) -> Mask:
    return gain > least_gain(float(np.mean(gain > least_gain(0, len(gain)))), len(gain))


def least_gain(found: float, people: int) -> float:
    """The first must be clear, lest a cohort with none get some. A fraction `found` raises the odds."""
    return 1 - math.log(found) if found else math.log(people) + 2
