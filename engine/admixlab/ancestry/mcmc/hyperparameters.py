"""The cohort's distributions of proportions and generations, sampled given each person's (appendix B).

On the autosomes, `concentration` is a Dirichlet's (the paper's a1, b1). On X it is [a, c], each with a value
for every ancestry, and a person's Dirichlet is a + c * (the autosomal proportions that it `leans` on). The
paper has one c, which leaves it no way to say that an ancestry is a fifth rarer on everybody's X.
"""

import math
from functools import cache

import numpy as np
from scipy.special import gammainc, gammaincinv, ndtr, ndtri

from admixlab.ancestry.mcmc.positions import Prior, kernel
from admixlab.ancestry.mcmc.steps import IN_SD, bactrian
from admixlab.runtime.arrays import Floats

# The paper's bound is 1, which cannot describe a cohort where many people lack an ancestry.
LEAST_CONCENTRATION = 0.25
SHAPES = (0.5, 1000.0)
SWEEPS, SWEEPS_ON_X = 6, 1  # on X, each step visits every person
MEMORY = -0.8  # of the over-relaxed step


def prior_of(concentration: Floats, gamma: Floats, leans: Floats | None = None) -> Prior:
    if leans is None:
        return Prior(concentration[None], *gamma.tolist())
    k = leans.shape[1]
    return Prior(concentration[:k] + concentration[k:] * leans, *gamma.tolist())


def update(
    concentration: Floats, gamma: Floats, parents: Floats, leans: Floats | None, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Metropolis sweeps on the log scale, given `parents` [parent, K + 1]."""
    people, k = len(parents), parents.shape[1] - 1
    logs = np.log(parents)
    totals = np.einsum("pk->k", logs)
    directions = _directions(len(concentration), people, SWEEPS if leans is None else SWEEPS_ON_X)
    steps = directions * bactrian(rng, len(directions))[:, None]
    values = np.log(np.concatenate([concentration, gamma]))
    groups = (totals[None], np.empty((0, k))) if leans is None else (logs, leans)
    generations = people, totals[-1], parents[:, -1].sum()
    _sweep(values, steps, rng.standard_exponential(len(steps)), *groups, *generations)
    values = np.exp(_over_relaxed_mean(values, k, people, generations[-1], rng))
    return values[:-2], values[-2:]


def _over_relaxed_mean(
    logs: Floats, k: int, people: int, generations: float, rng: np.random.Generator
) -> Floats:
    """The gamma's mean moves to the other side of its conditional, which offsets the pull of the people.

    But for the prior, its inverse has a gamma distribution. The step is made in that one's normal scores.
    """
    shape, mean = np.exp(logs[-2:])
    score = np.clip(ndtri(gammainc(people * shape, shape * generations / mean)), -6, 6)
    score = MEMORY * score + math.sqrt(1 - MEMORY**2) * rng.standard_normal()
    there = np.append(logs[:-1], np.log(shape * generations / gammaincinv(people * shape, ndtr(score))))
    return there if log_prior(there, k) > log_prior(logs, k) - rng.standard_exponential() else logs


def matching_concentration(proportions: Floats) -> Floats:
    """A Dirichlet with about the mean and spread of `proportions`."""
    mean = proportions.mean(axis=0)
    total = (mean * (1 - mean)).sum() / max(proportions.var(axis=0).sum(), 1e-3) - 1
    return np.maximum(mean * np.clip(total, 1, 30), 2 * LEAST_CONCENTRATION)


def matching_gamma(generations: Floats) -> Floats:
    return np.array(
        [np.clip(generations.mean() ** 2 / (generations.var() + 1e-9), 1, 20), generations.mean()]
    )


@kernel
def log_prior(logs: Floats, k: int) -> float:
    """Of the logs of the concentration, and of the gamma's shape and mean.

    The paper's flat prior on the gamma is improper, and runs away in a small cohort.
    """
    if not math.log(SHAPES[0]) < logs[-2] < math.log(SHAPES[1]):
        return -math.inf
    height = -((logs[-2] - math.log(8)) ** 2 + (logs[-1] - math.log(7)) ** 2) / 2
    total = mean_log_c = 0.0
    for a in range(k):
        if logs[a] < math.log(LEAST_CONCENTRATION):
            return -math.inf
        total += math.exp(logs[a])
    if len(logs) == k + 2:  # log10 of the total is normal around 1 with s.d. 1/2, and its split is uniform
        for a in range(k):
            height += logs[a] - math.log(total)
        return height - 2 * (math.log10(total) - 1) ** 2
    for a in range(k):
        mean_log_c += logs[k + a] / k
    for a in range(k):  # each a is about 1, and each c within a few times of their middle, of about 30
        height -= (logs[a] ** 2 + (logs[k + a] - mean_log_c) ** 2) / 2
    # The paper's is 100, but here the spread on X also holds the error of the estimate that it leans on.
    return height - 2 * (mean_log_c / math.log(10) - 1.5) ** 2


@cache
def _directions(values: int, people: int, sweeps: int) -> Floats:
    """Each value of the concentration alone, all together, and the gamma's shape."""
    unit = np.eye(values + 2)
    variances = np.r_[np.full(values, 1 / (3 * people + 1)), np.full(2, 2 / (people + 2))]
    directions = np.vstack([unit[:-2], unit[:-2].sum(axis=0), unit[-2]])
    return np.tile(IN_SD * np.sqrt(variances)[:, None] * directions, (sweeps, 1))


@kernel
def _sweep(
    logs: Floats,
    steps: Floats,
    allowances: Floats,
    log_proportions: Floats,
    leans: Floats,
    people: int,
    log_generations: float,
    generations: float,
) -> None:
    """`log_proportions` has a row for each person who `leans`, or else one row of totals."""
    k, height = leans.shape[1], -math.inf
    there, values = np.empty(len(logs)), np.empty(len(logs))
    for step in range(-1, len(steps)):
        for i in range(len(logs)):
            there[i] = logs[i] + (steps[step, i] if step >= 0 else 0.0)
            values[i] = math.exp(there[i])
        shape, each = values[-2], people / len(log_proportions)
        new = log_prior(there, k) + people * (shape * (there[-2] - there[-1]) - math.lgamma(shape))
        new += shape * (log_generations - generations / values[-1])
        for row in range(len(log_proportions)):
            total = 0.0
            for a in range(k):
                value = values[a] + (values[k + a] * leans[row, a] if len(leans) else 0.0)
                new += value * log_proportions[row, a] - each * math.lgamma(value)
                total += value
            new += each * math.lgamma(total)
        if step < 0 or new > height - allowances[step]:
            height = new
            for i in range(len(logs)):
                logs[i] = there[i]
