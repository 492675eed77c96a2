"""Sampling the hyperparameters of X: the paper's a2, b2 and c2, and the gamma of its generations.

One chromosome says little about a person, so given the people these are pinned, and crawl. Steps that
carry the people along with their prior, judged by the HMM's likelihood, set them free.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from admixlab.ancestry import hyperparameters as hyper
from admixlab.ancestry.people import GENERATIONS, Prior, to_parents
from admixlab.arrays import Floats


@dataclass(frozen=True)
class PriorGivenX(Prior):
    """The autosomes' prior, times the chance of each person's `x_shares` [person, K]."""

    x_concentration: Floats
    x_shares: Floats

    def log_density(self, parents: Floats) -> Floats:
        each = _leaning(self.x_concentration, parents[..., :-1].mean(axis=1))
        return super().log_density(parents) + (each * np.log(self.x_shares) - gammaln(each)).sum(axis=1)


def x_prior(concentration: Floats, gamma: Floats, shares: Floats) -> Prior:
    return Prior(_leaning(concentration, shares), *gamma)


def _leaning(concentration: Floats, shares: Floats) -> Floats:
    """Each person's Dirichlet on X leans toward their autosomal `shares`, by the last of `concentration`."""
    return concentration[:-1] + concentration[-1] * shares


def update_x(
    concentration: Floats,
    gamma: Floats,
    position: Floats,
    shares: Floats,
    log_likelihood: Callable[[Floats], Floats],
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """New `concentration`, `gamma` and `position`. `log_likelihood` takes everyone's parents."""
    people, k = shares.shape

    def prior_at(logs: Floats) -> Prior:
        return x_prior(np.exp(logs[:-2]), np.exp(logs[-2:]), shares)

    def log_prior(logs: Floats, parents: Floats) -> float:
        prior = prior_at(logs)
        constant = gammaln(prior.concentration[0].sum()) - gammaln(prior.shape)
        constant += prior.shape * np.log(prior.shape / prior.mean)
        fit = prior.log_density(parents).sum() - gammaln(prior.concentration).sum() + people * constant
        above = hyper.log_concentration_prior(np.exp(logs[:-2]).tolist(), k, decades=2)
        return fit + above + hyper.log_gamma_prior(*logs[-2:])

    parents = to_parents(position, k)
    logs = np.log(np.r_[concentration, hyper.update_gamma(gamma, parents[:, 0, -1], rng)])
    directions = np.pad(hyper.concentration_directions(k + 1, people), [(0, 0), (0, 2)])
    logs = hyper.sweep(lambda values: log_prior(values, parents), logs, directions, 1, rng)

    centre, scale = _standard_form(prior_at(logs))
    standard = (position - centre) / scale

    def position_at(logs: Floats) -> tuple[Floats, float]:
        centre, scale = _standard_form(prior_at(logs))
        return centre + scale * standard, np.log(scale).sum()

    def log_density(logs: Floats) -> float:
        moved, log_jacobian = position_at(logs)
        parents = to_parents(moved, k)
        inside = GENERATIONS[0] < parents[..., -1].min() and parents[..., -1].max() < GENERATIONS[1]
        return log_prior(logs, parents) + log_jacobian + log_likelihood(parents).sum() if inside else -np.inf

    # All of the Dirichlet together, then one other value, by steps of widely varying length.
    directions = np.array([np.r_[np.ones(k + 1), 0, 0], np.eye(k + 3)[rng.integers(k + 3)]])
    lengths = np.minimum(10 ** rng.uniform([0.5, -0.3], 1) / np.sqrt(people), 0.5)
    logs = hyper.sweep(log_density, logs, directions * lengths[:, None], 1, rng)
    return np.exp(logs[:-2]), np.exp(logs[-2:]), position_at(logs)[0]


def _standard_form(prior: Prior) -> tuple[Floats, Floats]:
    """About the mean and s.d. of each coordinate of a position, under the prior."""
    some, last = prior.concentration[:, :-1], prior.concentration[:, -1:]
    everyone = np.ones_like(last)
    centre = np.log(np.hstack([some / last, prior.mean * everyone]))
    return centre, np.sqrt(np.hstack([1 / some + 1 / last, everyone / prior.shape]))
