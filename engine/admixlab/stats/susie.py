"""The sum of single effects (SuSiE; Wang et al. 2020), fitted from sums over people.

Each effect is absent, or falls on one column with a size from a mixture of normals. Nothing but the
residual variance is estimated, so a weak effect cannot talk its own prior up.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from admixlab.runtime.arrays import Floats, Integers

MOST_SWEEPS, TOLERANCE = 200, 1e-4
LEAST_VARIANCE = 1e-3  # of the null model's, for a trait that the columns explain in full


@dataclass(frozen=True)
class Prior:
    """`log_weights` [column] is the log probability that one effect falls there; `absent`, that on none."""

    log_weights: Floats
    absent: float
    sds: Floats

    def of(self, columns: Integers) -> "Prior":
        return Prior(self.log_weights[columns], self.absent, self.sds)


@dataclass(frozen=True)
class Effects:
    """[effect, column]: the `probability` that an effect falls there, and its posterior `mean` there."""

    probability: Floats
    mean: Floats
    variance: float


def single_effect(scores: Floats, information: Floats, variance: float, prior: Prior) -> tuple[Floats, ...]:
    """For each column: its probability, and the posterior mean of its effect and of that effect's square."""
    squares = prior.sds[:, None] ** 2
    posterior = 1 / (information / variance + 1 / squares)
    centre = posterior * scores / variance
    logs = (
        (np.log(posterior / squares) + centre**2 / posterior) / 2 + prior.log_weights - np.log(len(squares))
    )
    joint = np.exp(logs - np.logaddexp(special.logsumexp(logs), np.log(prior.absent)))
    return joint.sum(axis=0), (joint * centre).sum(axis=0), (joint * (centre**2 + posterior)).sum(axis=0)


def fit_susie(gram: Floats, scores: Floats, prior: Prior, effects: int, df: int | None = None) -> Effects:
    """Coordinate ascent, from X'X and X'y. y has variance 1; given its `df`, the residual's is fitted."""
    information, variance = np.diag(gram), 1.0
    probability, mean, square, fitted = np.zeros((4, effects, len(scores)))
    for _ in range(MOST_SWEEPS):
        earlier = probability.copy()
        for effect in range(effects):
            own = scores - fitted.sum(axis=0) + fitted[effect]
            probability[effect], mean[effect], square[effect] = single_effect(
                own, information, variance, prior
            )
            fitted[effect] = gram @ mean[effect]
        if df:
            total = mean.sum(axis=0)
            doubt = square.sum(axis=0) @ information - np.sum(mean * fitted)
            variance = max(1 + (total @ (fitted.sum(axis=0) - 2 * scores) + doubt) / df, LEAST_VARIANCE)
        if np.abs(probability - earlier).max() < TOLERANCE:
            break
    return Effects(probability, mean, variance)


def inclusion(probability: Floats) -> Floats:
    """The probability that any effect falls on each column, from [effect, column]."""
    return 1 - np.prod(1 - probability.clip(max=1), axis=0)


def credible_set(probability: Floats, coverage: float) -> Integers:
    """The fewest columns that hold this much of an effect, the likeliest first. Equals are never parted."""
    order = np.argsort(-probability, kind="stable")
    ranked = probability[order]
    last = min(np.searchsorted(ranked.cumsum(), coverage * ranked.sum()), len(order) - 1)
    return order[ranked >= ranked[last] * (1 - 1e-3)]
