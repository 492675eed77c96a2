"""Haseman-Elston regression: products of residuals on kinship, over all pairs (Zaitlen's figure 1)."""

import numpy as np
from scipy.special import gammaincinv

from admixlab.runtime.arrays import Floats, Integers
from admixlab.stats.lmm.low_rank import NO_PAIRS
from admixlab.stats.lmm.reml import Estimate, Rotated

FAR = 1e6
SMALLEST_SKEW = 1e-3
TRIED = np.concatenate([[-FAR, 0], np.geomspace(1e-5, 1, 60), [FAR]])


def projected_squares(squares: float, fixed: Floats, kinship_fixed: Floats) -> float:
    """The kinship's sum of `squares`, once the fixed effects are taken out of it."""
    return float(squares - 2 * np.sum(kinship_fixed**2) + np.sum((fixed.T @ kinship_fixed) ** 2))


def pair_slope(
    data: Floats, kinship_data: Floats, entries: Floats, squares: float, relatives: Integers = NO_PAIRS
) -> float:
    """With the fixed effects taken out of both the trait and the kinship, and without pairs of `relatives`.

    `data` is from `linear.orthonormal`, `kinship_data` is K @ data, `entries` are K's on the diagonal and
    then at `relatives`, and `squares` is as `projected_squares`.
    """
    fixed, residual, kinship_fixed = data[:, :-1], data[:, -1], kinship_data[:, :-1]
    change = fixed @ (fixed.T @ kinship_fixed) / 2 - kinship_fixed
    diagonal = entries[: len(data)] + 2 * np.sum(fixed * change, axis=1)
    own = diagonal / (1 - np.sum(fixed**2, axis=1)).clip(1e-6)
    related = entries[len(data) :] + np.sum(fixed[relatives] * change[relatives[::-1]], axis=(0, 2))
    products = residual @ kinship_data[:, -1] - own @ residual**2 - 2 * related @ residual[relatives].prod(0)
    return float((len(data) - fixed.shape[1]) * products / (squares - own @ diagonal - 2 * related @ related))


def with_errors(slope: float, rotated: Rotated) -> Estimate:
    """The interval holds each h under which this slope would be in neither tail.

    The slope is a weighted sum of squares. On a few chromosomes it is far from normal, so its tails are
    those of the gamma distribution with the same mean, variance and skew.
    """
    kinship = rotated.signal - rotated.noise
    terms = rotated.variances(np.append(TRIED, slope).clip(0, 1)) * kinship / (rotated.count @ kinship**2)
    se = np.sqrt(2 * terms**2 @ rotated.count)
    shape = 4 / (8 * terms**3 @ rotated.count / se**3).clip(SMALLEST_SKEW) ** 2
    tails = (gammaincinv(shape, [[0.975], [0.025]]) - shape) * se / np.sqrt(shape)
    low, high = (np.interp(slope, np.maximum.accumulate(TRIED + tail[:-1]), TRIED) for tail in tails)
    return Estimate(slope, float(se[-1]), float(low), float(high))
