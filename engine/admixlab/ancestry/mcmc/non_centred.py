"""Non-centred updates: hyperparameters move, and the people move with them.

A few chromosomes say little about each person. Given the people, the hyperparameters are then pinned, and
crawl. These steps hold each person's place within the prior fixed, and let the HMM's likelihood judge.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaln

from admixlab.ancestry.mcmc import hyperparameters as hyper
from admixlab.ancestry.mcmc.people import Prior, in_range, to_parents
from admixlab.runtime.arrays import Floats


def non_centred_update(
    concentration: Floats,
    gamma: Floats,
    position: Floats,
    decades: float,
    prior_of: Callable[[Floats, Floats], Prior],
    log_likelihood: Callable[[Floats], Floats],
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats, Floats]:
    """New `concentration`, `gamma`, `position`, and each person's log-likelihood there.

    `decades` centres the concentration's prior. `prior_of` takes the first two; `log_likelihood`, parents.
    """
    people, values = len(position), np.r_[concentration, gamma]
    prior = prior_of(concentration, gamma)
    k = prior.concentration.shape[-1]
    centre, scale = _standard_form(prior)
    standard = (position.reshape(people, -1, k) - centre) / scale

    def visit(values: Floats) -> tuple[float, Floats, Floats]:
        prior = prior_of(values[:-2], values[-2:])
        centre, scale = _standard_form(prior)
        moved = (centre + scale * standard).reshape(people, -1)
        parents = to_parents(moved, k)
        likelihoods = log_likelihood(parents)
        each = likelihoods + prior.log_density(parents) + standard.shape[1] * _log_constants(prior, scale)
        above = hyper.log_concentration_prior(values[:-2].tolist(), k, decades)
        above += hyper.log_gamma_prior(*np.log(values[-2:]))
        return each.sum() + above if in_range(moved, parents).all() else -np.inf, moved, likelihoods

    # The proportions' spread, one proportion, and the generations' spread and mean, by steps of any length.
    unit = np.eye(len(values))
    directions = np.array([unit[:-2].sum(axis=0), unit[rng.integers(len(concentration))], unit[-2], unit[-1]])
    lengths = np.array([7, 2, 12, 1.8]) * 2 ** rng.uniform(-1, 1, 4) / np.sqrt(people)
    here = visit(values)
    for step in directions * (np.minimum(lengths, 1.5) * rng.standard_normal(4))[:, None]:
        there = visit(values * np.exp(step))
        if there[0] > here[0] - rng.standard_exponential():
            here, values = there, values * np.exp(step)
    return values[:-2], values[-2:], here[1], here[2]


def _standard_form(prior: Prior) -> tuple[Floats, Floats]:
    """About the prior's mean and s.d. of a parent's position: [person or 1, 1, K]."""
    concentration = np.atleast_2d(prior.concentration)[:, None]
    centre, variance = (
        concentration / concentration[..., -1:],
        1 / concentration + 1 / concentration[..., -1:],
    )
    centre[..., -1], variance[..., -1] = prior.mean, 1 / prior.shape
    return np.log(centre), np.sqrt(variance)


def _log_constants(prior: Prior, scale: Floats) -> Floats:
    """For each parent: the prior's normalising constant, and the Jacobian of the standard form."""
    dirichlet = gammaln(prior.concentration.sum(axis=-1)) - gammaln(prior.concentration).sum(axis=-1)
    gamma = prior.shape * np.log(prior.shape / prior.mean) - gammaln(prior.shape)
    return dirichlet + gamma + np.log(scale).sum(axis=(1, 2))
