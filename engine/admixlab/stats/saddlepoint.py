"""Logistic tests that stay valid when cases are few."""

import numpy as np
from scipy import special

from admixlab.runtime.arrays import Floats

NEWTON_STEPS = 30


def saddlepoint(
    values: Floats, probability: Floats, z: Floats, people: Floats | float = 1.0, given_cases: bool = False
) -> tuple[Floats, Floats]:
    """Correct score statistics `z` for the skew of sum(values x (status - probability)).

    `values` is [person, test], with covariates regressed out. A row may stand for several `people`, who then
    have a `probability` in each test. Returns the corrected z, and the factor from the one-step effect to
    the likelihood's maximum, which is the saddlepoint itself.

    With `given_cases` the tails are those for the number of cases that there is, which are lighter.
    """
    probability = probability.reshape(len(values), -1)
    values = values / np.sqrt((people * probability * (1 - probability) * values**2).sum(axis=0))
    effect, log_tail = _upper_tail(values * np.sign(z), probability, people, np.abs(z), given_cases)
    _, log_other_tail = _upper_tail(-values * np.sign(z), probability, people, np.abs(z), given_cases)
    log_p = np.logaddexp(log_tail, log_other_tail)
    return -np.sign(z) * special.ndtri_exp(log_p - np.log(2)), effect / np.abs(z)


def _upper_tail(
    values: Floats, probability: Floats, people: Floats | float, score: Floats, given_cases: bool
) -> tuple[Floats, Floats]:
    """The saddlepoint and the log probability of a greater `score` (Barndorff-Nielsen's formula)."""
    odds, summed = special.logit(probability), values * people
    centre = (probability * summed).sum(axis=0)
    # Beyond the largest possible score there is no saddlepoint.
    score = np.minimum(score, 0.999 * (np.maximum(summed, 0).sum(axis=0) - centre))
    point, low, high = score.copy(), np.zeros_like(score), np.full_like(score, np.inf)
    for _ in range(NEWTON_STEPS):
        tilted = special.expit(odds + values * point)
        miss = np.einsum("pl,pl->l", summed, tilted) - centre - score
        variance = np.einsum("pl,pl,pl->l", summed, values, tilted * (1 - tilted)) + 1e-300
        if np.abs(miss).max() < 1e-4:
            break
        low, high = np.where(miss < 0, point, low), np.where(miss > 0, point, high)
        newton = np.minimum(point - miss / variance, 2 * point)
        point = np.where((newton >= low) & (newton <= high), newton, (low + high) / 2)
    each = np.logaddexp(0, odds + values * point) + np.log1p(-probability)
    cumulant = (people * each).sum(axis=0) - point * centre
    root = np.sqrt(2 * (point * score - cumulant))
    corrected = root + np.log(point * np.sqrt(variance) / root) / root
    # Chernoff's bound holds where the formula breaks down, at the edge of the possible scores.
    log_tail = np.minimum(special.log_ndtr(-corrected), -(root**2) / 2)
    if given_cases:
        # The tilt adds cases. This is the first term of what holding their number costs.
        added, spread = ((people * own).sum(axis=0) for own in (tilted - probability, tilted * (1 - tilted)))
        log_tail -= added**2 / (2 * spread + 1) * np.maximum(1 - 3 / root**2, 0)
    return point, log_tail
