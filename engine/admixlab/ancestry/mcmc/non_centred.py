"""Non-centred updates: hyperparameters move, and the people move with them.

Where the data say little about each person, the people pin the hyperparameters, which then crawl. These steps
hold each person's place within their own proposal fixed, and let the HMM's likelihood judge.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from admixlab.ancestry.mcmc import hyperparameters as hyper
from admixlab.ancestry.mcmc.chain import People
from admixlab.ancestry.mcmc.steps import LONGEST, bactrian, homing
from admixlab.runtime.arrays import Floats

WEAK = 0.45  # the data are weak where a person's posterior keeps this much of the prior's variance


class _Visit(NamedTuple):
    height: float
    logs: Floats
    position: Floats
    log_likelihood: Floats


def needed_lengths(people: People) -> Floats:
    """`People.lengths`, with a first guess for each step that is newly needed, and 0 for the needless."""
    k, prior, fit = people.ancestries, people.prior(), people.quadratic()
    posterior, alone = (
        np.square(each.proposal(prior).axes).sum(axis=2)
        for each in (fit, replace(fit, curvature=0 * fit.curvature))
    )
    weak = (posterior / alone).reshape(-1, k).mean(axis=0) > WEAK
    needed = np.r_[np.full(k, weak[:-1].any()), weak[-1], weak[-1]]
    return needed * np.where(people.lengths > 0, people.lengths, min(3 / len(posterior) ** 0.5, LONGEST))


def non_centred_update(
    people: People,
    log_likelihood: Callable[[Floats], Floats],
    iteration: int,
    tuning: bool,
    rng: np.random.Generator,
) -> People:
    """`log_likelihood` takes parents. While `tuning`, steps jump toward the mode and learn their lengths."""
    k, fit, leans = people.ancestries, people.quadratic(), people.leaning()
    prior = people.prior()
    proposal, logs = fit.proposal(prior), np.log(np.concatenate([people.concentration, people.gamma]))
    standard = proposal.standardise(people.position)
    height = (people.log_likelihood + prior.at(people.position)[1]).sum() + proposal.log_volume()
    here = _Visit(height + hyper.log_prior(logs, k), logs, people.position, people.log_likelihood)

    def visit(step: Floats) -> _Visit:
        logs = here.logs + step
        if (above := hyper.log_prior(logs, k)) == -np.inf:
            return here._replace(height=above)
        values = np.exp(logs)
        prior = hyper.prior_of(values[:-2], values[-2:], leans)
        proposal = fit.proposal(prior)
        position = proposal.place(standard)
        parents, density = prior.at(position)
        each = log_likelihood(parents)
        return _Visit((each + density).sum() + proposal.log_volume() + above, logs, position, each)

    directions, lengths = _directions(k, len(logs)), people.lengths.copy()
    steps, allowances = lengths * bactrian(rng, k + 2), rng.standard_exponential(k + 2)
    resting = -1 if tuning else k - 1 + iteration % 2  # the two spreads matter less, and take turns
    for index in np.flatnonzero(lengths):
        if index == resting:
            continue
        if tuning:
            length = lengths[[index]]
            behind, ahead = (
                visit(sign * length * directions[index]).height - here.height for sign in (-1, 1)
            )
            if np.isfinite(behind + ahead):
                steps[[index]], lengths[[index]] = homing(np.array([behind]), np.array([ahead]), length, rng)
        there = visit(steps[index] * directions[index])
        if there.height > here.height - allowances[index]:
            here = there
    values = np.exp(here.logs)
    moved = replace(people, concentration=values[:-2], gamma=values[-2:], lengths=lengths)
    return replace(moved, position=here.position, log_likelihood=here.log_likelihood)


@cache
def _directions(k: int, values: int) -> Floats:
    """K - 1 contrasts of proportions, their spread, and the generations' spread and mean."""
    contrasts = np.tri(k - 1, k) / np.arange(1, k)[:, None] - np.eye(k - 1, k, 1)
    directions = np.zeros((k + 2, values))
    directions[:k, :-2] = np.tile(np.vstack([contrasts / 2, np.ones(k)]), (values - 2) // k)
    directions[k:, -2:] = np.eye(2)
    return directions
