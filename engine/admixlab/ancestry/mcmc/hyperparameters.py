"""Sampling the cohort's distributions of proportions and generations, given each person's (appendix B).

Each update is a few Metropolis sweeps on the log scale, along directions that are nearly independent.
"""

import math
from collections.abc import Callable

import numpy as np

from admixlab.runtime.arrays import Floats

# The paper's bound is 1, which cannot describe a cohort where many people lack an ancestry.
LEAST_CONCENTRATION = 0.25
SHAPES = (0.5, 1000.0)
DECADES = 1  # the prior mean of log10(a1 + b1)


def update_concentration(concentration: Floats, proportions: Floats, rng: np.random.Generator) -> Floats:
    """The Dirichlet (the paper's a1, b1) of `proportions` [person, K]."""
    people, totals = len(proportions), np.log(proportions).sum(axis=0).tolist()

    def log_density(logs: Floats) -> float:
        values = np.exp(logs).tolist()
        fit = sum(a * total - people * math.lgamma(a) for a, total in zip(values, totals, strict=True))
        return fit + people * math.lgamma(sum(values)) + log_concentration_prior(values, len(values), DECADES)

    return np.exp(
        sweep(
            log_density, np.log(concentration), concentration_directions(len(concentration), people), 6, rng
        )
    )


def update_gamma(gamma: Floats, generations: Floats, rng: np.random.Generator) -> Floats:
    """The shape and mean of the gamma distribution of `generations`."""
    people, total, log_total = len(generations), float(generations.sum()), float(np.log(generations).sum())

    def log_density(logs: Floats) -> float:
        log_shape, log_mean = logs.tolist()
        shape = math.exp(log_shape)
        fit = people * (shape * (log_shape - log_mean) - math.lgamma(shape))
        return fit + shape * (log_total - total / math.exp(log_mean)) + log_gamma_prior(log_shape, log_mean)

    scales = np.diag([math.sqrt(2 / (people + 2)), math.sqrt(1 / (6 * people + 1))])
    return np.exp(sweep(log_density, np.log(gamma), scales, 6, rng))


def matching_concentration(proportions: Floats) -> Floats:
    """A Dirichlet with about the mean and spread of `proportions`."""
    mean = proportions.mean(axis=0)
    total = (mean * (1 - mean)).sum() / max(proportions.var(axis=0).sum(), 1e-3) - 1
    return np.maximum(mean * np.clip(total, 1, 30), 2 * LEAST_CONCENTRATION)


def log_gamma_prior(log_shape: float, log_mean: float) -> float:
    """The paper's flat prior is improper, and runs away in a small cohort."""
    if not SHAPES[0] < math.exp(log_shape) < SHAPES[1]:
        return -math.inf
    return -((log_shape - math.log(8)) ** 2 + (log_mean - math.log(7)) ** 2) / 2


def log_concentration_prior(values: list[float], bounded: int, decades: float) -> float:
    """log10 of the total is normal with s.d. 1/2, and its split is uniform."""
    if min(values[:bounded]) < LEAST_CONCENTRATION:
        return -math.inf
    log_total = math.log(sum(values))
    return (
        sum(map(math.log, values)) - len(values) * log_total - 2 * (log_total / math.log(10) - decades) ** 2
    )


def concentration_directions(k: int, people: int) -> Floats:
    """Each value alone, and all together."""
    return np.vstack([np.eye(k) * math.sqrt(1 / (2 * people + 1)), np.full(k, math.sqrt(2 / (people + 2)))])


def sweep(
    log_density: Callable[[Floats], float],
    start: Floats,
    directions: Floats,
    sweeps: int,
    rng: np.random.Generator,
) -> Floats:
    steps = 2 * np.tile(directions, (sweeps, 1)) * rng.standard_normal((sweeps * len(directions), 1))
    position, height = start, log_density(start)
    for step, allowance in zip(steps, rng.standard_exponential(len(steps)).tolist(), strict=True):
        proposed = position + step
        if (new := log_density(proposed)) > height - allowance:
            position, height = proposed, new
    return position
