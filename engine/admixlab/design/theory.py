"""The power of admixture, haplotype and linkage mapping in theory (Patterson's figures 8 to 10, table 3).

Risks are relative to no copy, for one copy and for two. Every argument may be an array.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtr, ndtri

from admixlab.runtime.arrays import Floats

QUANTILES = (np.arange(200) + 0.5) / 200


@dataclass(frozen=True)
class NormalTest:
    """A one-sided test of a mean: each sample's `shift` under the alternative, and its variances."""

    shift: Floats
    null_variance: Floats
    variance: Floats
    threshold: float

    def samples(self, power: float) -> Floats:
        """The samples needed; infinite where there is no effect."""
        margin = self.threshold * np.sqrt(self.null_variance) + ndtri(power) * np.sqrt(self.variance)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(np.abs(self.shift) > 1e-12, (margin / self.shift) ** 2, np.inf)

    def power(self, samples: ArrayLike) -> Floats:
        excess = np.sqrt(samples) * np.abs(self.shift) - self.threshold * np.sqrt(self.null_variance)
        return ndtr(excess / np.sqrt(self.variance).clip(1e-300)) * (self.null_variance > 0)


def ancestry_risks(
    frequency: ArrayLike, other_frequency: ArrayLike, risk1: ArrayLike, risk2: ArrayLike
) -> tuple[Floats, Floats]:
    """An ancestry's risks (psi 1 and 2), from an allele's risks and its frequency there and elsewhere."""
    none = _mean_risk(other_frequency, other_frequency, risk1, risk2)
    one = _mean_risk(frequency, other_frequency, risk1, risk2)
    return one / none, _mean_risk(frequency, frequency, risk1, risk2) / none


def peoples_proportions(mean: ArrayLike, sd: ArrayLike) -> Floats:
    """[..., quantile] of a beta distribution."""
    means, spreads = (np.asarray(values, float)[..., None] for values in (mean, sd))
    if not spreads.any():
        return means
    concentration = means * (1 - means) / spreads**2 - 1
    return betaincinv(concentration * means, concentration * (1 - means), QUANTILES)


def admixture_test(
    risk1: ArrayLike,
    risk2: ArrayLike,
    proportion: ArrayLike,
    share_sd: ArrayLike,
    lod: float,
    information: ArrayLike = 1.0,
) -> NormalTest:
    """Cases' copies of an ancestry against their own genomes."""
    one, two = (np.asarray(values, float)[..., None] for values in (risk1, risk2))
    proportions = peoples_proportions(proportion, share_sd)
    total = _mean_risk(proportions, proportions, one, two)
    has_one, has_two = 2 * proportions * (1 - proportions) * one / total, proportions**2 * two / total
    copies = has_one + 2 * has_two
    shift = (copies - 2 * proportions).mean(axis=-1)
    variance = (has_one + 4 * has_two - copies**2).mean(axis=-1).clip(0)
    null_variance = (2 * proportions * (1 - proportions)).mean(axis=-1)
    return NormalTest(shift * np.sqrt(information), null_variance, variance, _z_of_lod(lod))


def haplotype_test(frequency: ArrayLike, risk1: ArrayLike, risk2: ArrayLike, tests: int) -> NormalTest:
    """The allele's frequency in a case against a control, at 5% over all `tests`, both ways."""
    in_controls = np.asarray(frequency, float)
    in_cases = (
        in_controls * _mean_risk(1, frequency, risk1, risk2) / _mean_risk(frequency, frequency, risk1, risk2)
    )
    pooled = (in_cases + in_controls) / 2
    variance = (in_cases * (1 - in_cases) + in_controls * (1 - in_controls)) / 2
    return NormalTest(in_cases - in_controls, pooled * (1 - pooled), variance, -ndtri(0.025 / tests))


def linkage_test(frequency: ArrayLike, risk1: ArrayLike, risk2: ArrayLike, lod: float) -> NormalTest:
    """The fraction of alleles that a pair of affected siblings have from the same parental copy."""
    p = np.asarray(frequency, float)
    # The probability that both are affected, when they share no, one and two alleles.
    none = _mean_risk(p, p, risk1, risk2) ** 2
    one = p * _mean_risk(1, p, risk1, risk2) ** 2 + (1 - p) * _mean_risk(0, p, risk1, risk2) ** 2
    two = _mean_risk(p, p, np.square(risk1), np.square(risk2))
    shared = (one + two) / (none + 2 * one + two)
    return NormalTest(shared - 0.5, np.array(1 / 8), shared * (1 - shared) / 2, _z_of_lod(lod))


def _mean_risk(first: ArrayLike, second: ArrayLike, risk1: ArrayLike, risk2: ArrayLike) -> Floats:
    """Of people whose two chromosomes carry the risk with these probabilities."""
    p, q = np.asarray(first, float), np.asarray(second, float)
    return (1 - p) * (1 - q) + (p + q - 2 * p * q) * np.asarray(risk1) + p * q * np.asarray(risk2)


def _z_of_lod(lod: float) -> float:
    return float(np.sqrt(2 * np.log(10) * lod))
