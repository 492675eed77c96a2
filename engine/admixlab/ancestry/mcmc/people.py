"""Sampling each person's proportions (Patterson's M) and generations (lambda), with ancestry summed out.

The paper draws them given the sampled crossovers, which mixes slowly. Here a Metropolis step proposes from a
heavy-tailed fit to the person's own posterior, and the HMM's forward pass gives the likelihood.
"""

import numpy as np

from admixlab.ancestry.blocks import Block
from admixlab.ancestry.mcmc.positions import Prior
from admixlab.ancestry.mcmc.proposals import Proposal
from admixlab.runtime.arrays import Array, Floats

TAIL = 5  # degrees of freedom of the proposal
FAR = 0.85  # of the steps; the rest stay close, for posteriors that the fit describes badly
# How much of its distance from the mode a step keeps. Far ones are over-relaxed, so that errors cancel.
FAR_MEMORY, CLOSE_MEMORY = -0.5, 0.85


def move(
    block: Block,
    table: Array,
    prior: Prior,
    proposal: Proposal,
    position: Floats,
    log_likelihood: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Metropolis steps for each person: the new position and its log-likelihood.

    Each keeps the proposal's t distribution invariant. There is one for every two dimensions.
    """
    people, dimensions = position.shape
    here, density = proposal.standardise(position), prior.at(position)[1]
    position, log_likelihood = position.copy(), log_likelihood.copy()
    for _ in range((dimensions + 1) // 2):
        distance = TAIL + np.einsum("pi,pi->p", here, here)
        memory = np.where(rng.random(people) < min(FAR, 3 / dimensions), FAR_MEMORY, CLOSE_MEMORY)
        spread = np.sqrt((1 - memory**2) * distance / rng.chisquare(TAIL + dimensions, people))
        there = memory[:, None] * here + spread[:, None] * rng.standard_normal((people, dimensions))
        proposed = proposal.place(there)
        parents, new_density = prior.at(proposed)
        new_likelihood = block.log_likelihood(table, parents)
        gain = new_likelihood - log_likelihood + new_density - density
        gain += (TAIL + dimensions) / 2 * np.log((TAIL + np.einsum("pi,pi->p", there, there)) / distance)
        accepted = gain > -rng.standard_exponential(people)
        for old, new in [(here, there), (position, proposed), (density, new_density)]:
            np.copyto(old.T, new.T, where=accepted)
        np.copyto(log_likelihood, new_likelihood, where=accepted)
    return position, log_likelihood
