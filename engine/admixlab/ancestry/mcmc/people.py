"""Sampling each person's proportions (Patterson's M) and generations (lambda), with ancestry summed out.

The paper draws them given the sampled crossovers, which mixes slowly. Here a Metropolis step proposes from a
heavy-tailed fit to the person's own posterior, and the HMM's forward pass gives the likelihood.

A `position` [person, D] holds, for one parent or two, K - 1 log ratios of proportions and log generations.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from admixlab.ancestry.blocks import Block
from admixlab.runtime.arrays import Array, Floats, Mask

TAIL = 5  # degrees of freedom of the proposal
WIDEST = 2.0  # its largest scale, and the longest Newton step
GENERATIONS = (0.01, 5000.0)
FARTHEST = 30.0


@dataclass(frozen=True)
class Prior:
    """Dirichlet `concentration` [K] or [person, K] for proportions; a gamma for generations."""

    concentration: Floats
    shape: float
    mean: float

    def log_density(self, parents: Floats) -> Floats:
        """Of a position, up to a constant."""
        logs = np.log(parents)
        proportions = np.einsum("...pk,...k->...", logs[..., :-1], self.concentration)
        return proportions + self.shape * np.einsum("...p->...", logs[..., -1] - parents[..., -1] / self.mean)


@dataclass(frozen=True)
class Proposal:
    """A multivariate t for each person: `centre` + `axes` [person, D, D] @ (a standard t)."""

    centre: Floats
    axes: Floats

    def place(self, standard: Floats) -> Floats:
        return self.centre + np.einsum("pij,pj->pi", self.axes, standard)

    def standardise(self, position: Floats) -> Floats:
        # The axes are orthogonal.
        lengths = np.einsum("pij,pij->pj", self.axes, self.axes)
        return np.einsum("pij,pi->pj", self.axes, position - self.centre) / lengths


def to_parents(position: Floats, ancestries: int) -> Floats:
    """[person, 1 or 2, K + 1]: proportions, then generations."""
    values = np.exp(position.clip(-FARTHEST, FARTHEST)).reshape(len(position), -1, ancestries)
    parents = np.empty((*values.shape[:2], ancestries + 1))
    parents[..., -2] = 1 / (1 + values[..., :-1].sum(axis=2))
    parents[..., :-2] = values[..., :-1] * parents[..., -2:-1]
    parents[..., -1] = values[..., -1]
    return parents


def to_position(parents: Floats) -> Floats:
    logs = np.log(parents)
    return np.concatenate([logs[..., :-2] - logs[..., -2:-1], logs[..., -1:]], axis=2).reshape(
        len(parents), -1
    )


def in_range(position: Floats, parents: Floats) -> Mask:
    """Where the priors are cut off, far beyond anything plausible."""
    generations = parents[..., -1]
    plausible = (generations > GENERATIONS[0]) & (generations < GENERATIONS[1])
    return np.logical_and(plausible.all(axis=1), (np.abs(position) < FARTHEST).all(axis=1))


def move(
    block: Block,
    table: Array,
    prior: Prior,
    proposal: Proposal,
    position: Floats,
    log_likelihood: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """One Metropolis step for each person: the new position and its log-likelihood.

    The step keeps the proposal's t distribution invariant. Most are independent of where the person is;
    the rest stay close, for posteriors that the fit describes badly.
    """
    people, dimensions = position.shape
    here = proposal.standardise(position)
    distance = TAIL + np.square(here).sum(axis=1)
    memory = np.where(rng.random(people) < 1.7 / dimensions, 0.0, 0.85)
    spread = np.sqrt((1 - memory**2) * distance / rng.chisquare(TAIL + dimensions, people))
    there = memory[:, None] * here + spread[:, None] * rng.standard_normal((people, dimensions))
    proposed = proposal.place(there)

    old, new = to_parents(position, block.ancestries), to_parents(proposed, block.ancestries)
    proposed_likelihood = block.log_likelihood(table, new)
    gain = proposed_likelihood - log_likelihood + prior.log_density(new) - prior.log_density(old)
    gain += (TAIL + dimensions) / 2 * np.log((TAIL + np.square(there).sum(axis=1)) / distance)
    accepted = in_range(proposed, new) & (gain > -rng.standard_exponential(people))
    return np.where(accepted[:, None], proposed, position), np.where(
        accepted, proposed_likelihood, log_likelihood
    )


def refit(block: Block, table: Array, prior: Prior, proposal: Proposal) -> Proposal:
    """A Newton step toward each person's mode. Differences over the proposal's own scale, in place of
    derivatives, give the curvature of the posterior's bulk.
    """
    people, dimensions = proposal.centre.shape

    def height(offset: Floats) -> Floats:
        parents = to_parents(proposal.centre + proposal.axes @ offset, block.ancestries)
        return block.log_likelihood(table, parents) + prior.log_density(parents)

    unit, middle = np.eye(dimensions), height(np.zeros(dimensions))
    slope, curvature = np.empty((people, dimensions)), np.empty((people, dimensions, dimensions))
    for i in range(dimensions):
        ahead, behind = height(unit[i]), height(-unit[i])
        slope[:, i], curvature[:, i, i] = (ahead - behind) / 2, 2 * middle - ahead - behind
    for i, j in combinations(range(dimensions), 2):
        both = 2 * middle - height(unit[i] + unit[j]) - height(-unit[i] - unit[j])
        curvature[:, i, j] = curvature[:, j, i] = (both - curvature[:, i, i] - curvature[:, j, j]) / 2

    inverse = proposal.axes / np.square(proposal.axes).sum(axis=1, keepdims=True)
    precisions, directions = np.linalg.eigh(inverse @ curvature @ inverse.mT)
    axes = directions / np.sqrt(np.maximum(np.abs(precisions), WIDEST**-2))[:, None, :]
    step = (axes @ (axes.mT @ (inverse @ slope[..., None])))[..., 0]
    step /= np.maximum(np.linalg.norm(step, axis=1, keepdims=True) / (WIDEST / 2), 1)
    return Proposal(proposal.centre + step, axes)
