"""Linear tests that stay valid for skewed and heavy-tailed traits.

A score is sum(predictor x residual). If a few people hold most of both, as with a rare ancestry or allele
and a long-tailed trait, it is far from normal. A saddlepoint gives its tails over all pairings of the two:
the side with the more extreme values is held, and the other is drawn at random from its own values.
"""

import numpy as np
from scipy import special

from admixlab.runtime.arrays import Floats
from admixlab.runtime.compiling import njit

BINS = 40
NEWTON_STEPS = 60
Histogram = tuple[Floats, Floats]  # values in standard deviations from the mean, and the fraction at each


def permutation_z(values: Floats, residual: Floats, z: Floats) -> Floats:
    """The normal deviates with the same two-sided p as the standardised scores `z` have over pairings.

    `values` is [person, test]. Both it and `residual` are whitened, with the covariates regressed out.
    """
    roots, corrected = _tails(np.ascontiguousarray(values.T, float), residual, np.abs(z))
    # Chernoff's bound holds where the formula breaks down, at the edge of the possible scores.
    log_tails = np.minimum(special.log_ndtr(-corrected), -(roots**2) / 2)
    return -np.sign(z) * special.ndtri_exp(np.logaddexp(*log_tails) - np.log(2))


@njit(cache=True, nogil=True)
def _tails(values: Floats, residual: Floats, scores: Floats) -> Floats:
    """[2, side, test]: the signed root of the deviance, and Barndorff-Nielsen's correction of it."""
    found, people = np.empty((2, 2, len(scores))), len(residual)
    of_trait = _histogram(residual)
    for test in range(len(scores)):
        held, drawn = of_trait, _histogram(values[test])
        if np.abs(drawn[0]).max() > np.abs(held[0]).max():
            held, drawn = drawn, held
        for side, sign in enumerate((1.0, -1.0)):
            scaled = held[0] * sign / np.sqrt(people)
            found[0, side, test], found[1, side, test] = _upper_tail(
                scaled, held[1] * people, drawn, scores[test]
            )
    return found


@njit(cache=True, nogil=True)
def _histogram(values: Floats) -> Histogram:
    """Bins of equal width, each at its own mean, so that outliers stay apart and exact."""
    low = values.min()
    per_unit = (BINS - 1) / (values.max() - low + 1e-300)
    sums, counts = np.zeros(BINS), np.zeros(BINS)
    for value in values:
        place = int((value - low) * per_unit + 0.5)
        sums[place] += value
        counts[place] += 1
    filled = counts > 0
    centred = sums[filled] / counts[filled] - values.mean()
    return centred / (values.std() + 1e-300), counts[filled] / len(values)


@njit(cache=True, nogil=True)
def _upper_tail(held: Floats, counts: Floats, drawn: Histogram, score: float) -> tuple[float, float]:
    # What varies within bins is taken as normal.
    smooth = max(1 - (counts * held**2).sum() * (drawn[1] * drawn[0] ** 2).sum(), 1e-3)
    point, low, high = score, 0.0, np.inf
    for _ in range(NEWTON_STEPS):
        cumulant, mean, variance = _cumulants(held, counts, drawn, smooth, point)
        if abs(mean - score) < 1e-4 * score:
            break
        low, high = (point, high) if mean < score else (low, point)
        newton = min(point - (mean - score) / variance, 2 * point)
        point = newton if low < newton < high else (low + high) / 2
    root = np.sqrt(2 * max(point * score - cumulant, 1e-12))
    return root, root + np.log(point * np.sqrt(variance) / root) / root


@njit(cache=True, nogil=True)
def _cumulants(
    held: Floats, counts: Floats, drawn: Histogram, smooth: float, point: float
) -> tuple[float, float, float]:
    """The score's cumulant generating function at `point`, and its first two derivatives."""
    values, fractions = drawn
    cumulant, mean, variance = smooth * point**2 / 2, smooth * point, smooth
    for index, weight in enumerate(held):
        largest = weight * point * (values[-1] if weight > 0 else values[0])
        total = first = second = 0.0
        for place, value in enumerate(values):
            tilted = fractions[place] * np.exp(weight * point * value - largest)
            total += tilted
            first += tilted * value
            second += tilted * value**2
        cumulant += counts[index] * (largest + np.log(total))
        mean += counts[index] * weight * first / total
        variance += counts[index] * weight**2 * (second / total - (first / total) ** 2)
    return cumulant, mean, variance
