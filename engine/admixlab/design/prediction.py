"""The power of `scan` itself: the probability that its genome-wide LOD, or its regression, finds a locus.

Every argument may be an array. The last axes inside are quantiles of people's proportions, and risk models.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, ndtr

from admixlab.design.theory import NormalTest, admixture_test, peoples_proportions
from admixlab.mapping.peaks import LN10
from admixlab.mapping.thresholds import GENOME_LOD, analytic_threshold
from admixlab.runtime.arrays import Floats
from admixlab.stats.normal import z_from_p

CHROMOSOMES, MORGANS = 22, 35.4
USUAL_SPREAD = 0.3  # of the largest possible: 0.12 at a proportion of 0.2
# Two constants, fitted to simulated studies (docs/validation.md).
PEAK_MORGANS = 1.0  # over the generations: the width at its full height that a peak amounts to
DOUBT_COST = 1.5  # uncertain ancestry leans on fitted frequencies, which take up part of the excess
MOST_CASES, HALVINGS = 1e12, 50


@dataclass(frozen=True)
class ScanTest:
    """One case's log Bayes factor has this `mean` and `variance` [..., risk model]."""

    mean: Floats
    variance: Floats
    threshold: float
    regression: NormalTest

    def power(self, samples: ArrayLike) -> Floats:
        cases = np.asarray(samples, float)[..., None]
        margin = (cases * self.mean - self.threshold) / np.sqrt(cases * self.variance + 1e-300)
        # The two tests share the cases, so the weaker adds little.
        return np.maximum(ndtr(margin.max(axis=-1)), self.regression.power(samples))

    def samples(self, power: float) -> Floats:
        """The cases needed; infinite where there is no effect."""
        low, high = np.zeros(self.mean.shape[:-1]), np.full(self.mean.shape[:-1], np.log(MOST_CASES))
        for _ in range(HALVINGS):
            middle = (low + high) / 2
            enough = self.power(np.exp(middle)) >= power
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        return np.where(self.power(MOST_CASES) >= power, np.exp(high), np.inf)


def scan_test(
    risks: tuple[ArrayLike, ArrayLike],
    proportion: ArrayLike,
    spread: ArrayLike,
    information: ArrayLike,
    generations: float,
    controls_per_case: float,
    scan_risks: Sequence[float],
) -> ScanTest:
    """`risks` are the true ones, of one copy and of two."""
    shares = peoples_proportions(proportion, spread)
    one, two = (np.asarray(risk, float)[..., None] for risk in risks)
    odds = np.stack(np.broadcast_arrays((1 - shares) ** 2, 2 * shares * (1 - shares) * one, shares**2 * two))
    copies = (odds[1] + 2 * odds[2]) / odds.sum(axis=0)
    variance = ((odds[1] + 4 * odds[2]) / odds.sum(axis=0) - copies**2).mean(axis=-1).clip(0)
    models = np.unique(scan_risks).astype(float)
    # Patterson's C1 for known ancestry: a case's risk over that of people with the same proportion.
    log_factors = copies[..., None] * np.log(models) - 2 * np.log1p(shares[..., None] * (models - 1))
    known = np.asarray(information, float)[..., None]
    kept = 1 / (1 + DOUBT_COST * (1 - known) ** 2)
    threshold = GENOME_LOD * LN10 + np.log(len(models) * MORGANS * generations / PEAK_MORGANS)
    alone = admixture_test(*risks, proportion, spread, 0, information)
    compared = np.sqrt(controls_per_case / (1 + controls_per_case))
    return ScanTest(
        kept * known * log_factors.mean(axis=-2),
        kept**2 * known * variance[..., None] * np.log(models) ** 2,
        threshold,
        NormalTest(alone.shift * compared, alone.variance, alone.variance, _z_threshold(generations)),
    )


def usual_spread(proportion: ArrayLike) -> Floats:
    return USUAL_SPREAD * np.sqrt(np.multiply(proportion, np.subtract(1, proportion)))


def usual_information(proportion: ArrayLike, generations: float) -> Floats:
    """Of a panel like the paper's: a curve through what `information` gives for the simulator's default."""
    balance, age = np.log(4 * np.multiply(proportion, np.subtract(1, proportion))), np.log(generations / 6)
    return expit(1.134 + 0.222 * balance - 0.889 * age + 0.147 * balance.clip(-3) * age)


@lru_cache(maxsize=100)
def _z_threshold(generations: float) -> float:
    cm = np.arange(100 * MORGANS / CHROMOSOMES)
    loci = pd.DataFrame({"chrom": np.repeat(np.arange(CHROMOSOMES), len(cm)), "cm": np.tile(cm, CHROMOSOMES)})
    return z_from_p(analytic_threshold(loci, generations))
