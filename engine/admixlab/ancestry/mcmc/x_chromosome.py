"""The prior that ties X to the autosomes: the paper's a2 and b2, with c2 last in `concentration`."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from admixlab.ancestry.mcmc import hyperparameters as hyper
from admixlab.ancestry.mcmc.people import Prior
from admixlab.runtime.arrays import Floats

DECADES = 2  # the prior mean of log10(a2 + b2 + c2)


@dataclass(frozen=True)
class PriorGivenX(Prior):
    """The autosomes' prior, times the probability of each person's `x_proportions` [person, K]."""

    x_concentration: Floats
    x_proportions: Floats

    def log_density(self, parents: Floats) -> Floats:
        proportions = parents[..., :-1].mean(axis=1)
        return super().log_density(parents) + _log_fit(self.x_concentration, proportions, self.x_proportions)


def leaning(concentration: Floats, proportions: Floats) -> Floats:
    """Each person's Dirichlet on X, which leans toward their autosomal `proportions`."""
    return concentration[:-1] + concentration[-1] * proportions


def update_x_concentration(
    concentration: Floats, proportions: Floats, x_proportions: Floats, rng: np.random.Generator
) -> Floats:
    people, k = proportions.shape

    def log_density(logs: Floats) -> float:
        values = np.exp(logs)
        fit = _log_fit(values, proportions, x_proportions).sum() + people * gammaln(values.sum())
        return fit + hyper.log_concentration_prior(values.tolist(), k, DECADES)

    directions = hyper.concentration_directions(k + 1, people)
    return np.exp(hyper.sweep(log_density, np.log(concentration), directions, 1, rng))


def _log_fit(concentration: Floats, proportions: Floats, x_proportions: Floats) -> Floats:
    each = leaning(concentration, proportions)
    return (each * np.log(x_proportions) - gammaln(each)).sum(axis=1)
