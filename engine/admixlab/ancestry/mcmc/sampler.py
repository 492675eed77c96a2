"""The hierarchical sampler of Patterson's appendix B. Chains advance in step.

An iteration moves each block of people, then each chain's shared parameters. Every random stream is keyed
by seed, chain, iteration and block, so the result is the same on one thread, many, or a cluster.
"""

from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from admixlab.ancestry.blocks import Block, make_blocks
from admixlab.ancestry.mcmc import hyperparameters as hyper
from admixlab.ancestry.mcmc import x_chromosome
from admixlab.ancestry.mcmc.chain import Chain, People
from admixlab.ancestry.mcmc.frequencies import Frequencies, update_frequencies
from admixlab.ancestry.mcmc.non_centred import non_centred_update
from admixlab.ancestry.mcmc.people import Prior, Proposal, move, refit, to_parents, to_position
from admixlab.core.evidence import MarkerEvidence, SampledEvidence
from admixlab.core.settings.infer import InferSettings
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats

STARTING_GENERATIONS = 6.0
SHORT_MORGANS = 10  # a part of the genome shorter than this needs non-centred updates, and can afford it
Key = tuple[int, ...]


class Sampler:
    """Use it inside the `parallel.workers` that it was made in."""

    def __init__(self, evidence: SampledEvidence, ancestries: int, settings: InferSettings) -> None:
        self.ancestries, self.settings = ancestries, settings
        self.blocks = make_blocks(evidence, ancestries)
        self._parts = {on_x: list(blocks) for on_x, blocks in groupby(self.blocks, lambda block: block.on_x)}
        self._handles = [parallel.share(block) for block in self.blocks]
        self._references = evidence.reference_counts if isinstance(evidence, MarkerEvidence) else None

    def start(self, proportions: Floats, frequencies: Floats | None) -> list[Chain]:
        """Chains scattered around each person's mode."""
        parents = np.column_stack([proportions, np.full(len(proportions), STARTING_GENERATIONS)])[:, None]
        position = to_position(parents)
        concentration = hyper.matching_concentration(proportions)
        x = _people_at(position, np.append(np.ones(self.ancestries), 20.0)) if self.blocks[-1].on_x else None
        if self.settings.parents == "separate":
            # Equal parents are a stationary point, which Newton steps would never leave.
            apart = np.r_[np.linspace(0.6, -0.2, self.ancestries - 1), 0]
            position = np.hstack([position + apart, position - apart])
        chain = Chain(_people_at(position, concentration), x, None)
        if frequencies is not None:
            chain = replace(chain, frequencies=Frequencies.starting_at(frequencies))
        fitted = self._refit([chain], rounds=4)[0]
        return [self._scatter(fitted, index) for index in range(self.settings.chains)]

    def advance(self, chains: list[Chain], iteration: int) -> list[Chain]:
        if iteration < self.settings.burn_in and iteration >= 4 and iteration.bit_count() == 1:
            chains = self._refit(chains, rounds=1)
        keys = [(self.settings.seed, index, iteration) for index in range(len(chains))]
        return parallel.side_by_side(self._advance_chain, chains, keys)

    def _advance_chain(self, chain: Chain, key: Key) -> Chain:
        tables, counts = _tables(self.blocks, chain), []
        # The autosomes and X are each in the other's prior, so they take turns.
        for on_x, blocks in self._parts.items():
            indices = [index for index, block in enumerate(self.blocks) if block.on_x == on_x]
            tasks = [self._task(chain, index, tables[index], (*key, index + 1)) for index in indices]
            moved = parallel.imap(_move_block, *zip(*tasks, strict=True))
            positions, likelihoods, alleles = map(list, zip(*moved, strict=True))
            chain = chain.with_values(blocks, position=positions, log_likelihood=likelihoods)
            counts += alleles
        return self._move_shared(chain, counts, (*key, 0))

    def _task(self, chain: Chain, index: int, table: Array, key: Key) -> tuple[Any, ...]:
        block = self.blocks[index]
        part = chain.part(block.on_x)
        state = part.position[block.people], part.log_likelihood[block.people]
        return (
            self._handles[index],
            table,
            chain.prior(block.on_x, block.people),
            chain.proposal(block),
            *state,
            key,
        )

    def _move_shared(self, chain: Chain, counts: list[Array], key: Key) -> Chain:
        rng = np.random.default_rng(key)
        if chain.frequencies and self._references is not None:
            alleles = np.zeros(self._references.shape, np.uint32)
            for block, counted in zip(self.blocks, counts, strict=True):
                alleles[block.rows] += counted
            chain = replace(
                chain, frequencies=update_frequencies(chain.frequencies, self._references, alleles, rng)
            )
        for on_x, blocks in self._parts.items():
            part, parents = chain.part(on_x), chain.parents(on_x).reshape(-1, self.ancestries + 1)
            if on_x:
                proportions = chain.parents()[..., :-1].mean(axis=1)
                concentration = x_chromosome.update_x_concentration(
                    part.concentration, proportions, parents[:, :-1], rng
                )
            else:
                concentration = hyper.update_concentration(part.concentration, parents[:, :-1], rng)
            gamma = hyper.update_gamma(part.gamma, parents[:, -1], rng)
            chain = chain.with_part(on_x, concentration=concentration, gamma=gamma)
            if blocks[0].morgans < SHORT_MORGANS:
                chain = _non_centred(chain, blocks, rng)
        return chain

    def _refit(self, chains: list[Chain], rounds: int) -> list[Chain]:
        """Fit the proposals, which all chains share, to the first chain's parameters."""
        first = chains[0]
        for _ in range(rounds):
            priors = [first.prior(block.on_x, block.people) for block in self.blocks]
            proposals = map(first.proposal, self.blocks)
            fits = list(parallel.imap(refit, self._handles, _tables(self.blocks, first), priors, proposals))
            centres, axes = [fit.centre for fit in fits], [fit.axes for fit in fits]
            first = first.with_values(self.blocks, centre=centres, axes=axes)
        return [chain.with_values(self.blocks, centre=centres, axes=axes) for chain in chains]

    def _scatter(self, chain: Chain, index: int) -> Chain:
        rng = np.random.default_rng((self.settings.seed, index, 0, len(self.blocks) + 1))
        proposals = [chain.proposal(block) for block in self.blocks]
        positions = [proposal.place(rng.standard_normal(proposal.centre.shape)) for proposal in proposals]
        chain = chain.with_values(self.blocks, position=positions)
        generations = chain.parents()[..., -1]
        gamma = np.array(
            [np.clip(generations.mean() ** 2 / (generations.var() + 1e-9), 1, 20), generations.mean()]
        )
        concentration = hyper.matching_concentration(chain.parents()[..., :-1].reshape(-1, self.ancestries))
        x = chain.x and replace(chain.x, gamma=gamma)
        return Chain(replace(chain.autosomes, gamma=gamma, concentration=concentration), x, chain.frequencies)


def _non_centred(chain: Chain, blocks: list[Block], rng: np.random.Generator) -> Chain:
    on_x, tables = blocks[0].on_x, _tables(blocks, chain)
    part, decades = chain.part(on_x), x_chromosome.DECADES if on_x else hyper.DECADES

    def log_likelihood(parents: Floats) -> Floats:
        each = np.empty(len(parents))
        for block, table in zip(blocks, tables, strict=True):
            each[block.people] = block.log_likelihood(table, parents[block.people])
        return each

    moved = non_centred_update(
        part.concentration, part.gamma, part.position, decades, chain.prior_maker(on_x), log_likelihood, rng
    )
    return chain.with_part(
        on_x, **dict(zip(("concentration", "gamma", "position", "log_likelihood"), moved, strict=True))
    )


def _tables(blocks: list[Block], chain: Chain) -> list[Array]:
    kinds = {(block.on_x, block.haploid): block for block in blocks}
    tables = {kind: block.table(chain.ancestral) for kind, block in kinds.items()}
    return [tables[block.on_x, block.haploid] for block in blocks]


def _people_at(position: Floats, concentration: Floats) -> People:
    people, dimensions = position.shape
    axes = np.tile(0.3 * np.eye(dimensions), (people, 1, 1))
    gamma = np.array([3.0, STARTING_GENERATIONS])
    return People(position, np.full(people, np.nan), concentration, gamma, position, axes)


def _move_block(
    block: Block,
    table: Array,
    prior: Prior,
    proposal: Proposal,
    position: Floats,
    likelihood: Floats,
    key: Key,
) -> tuple[Floats, Floats, Array | None]:
    """New positions, their log-likelihoods, and for marker evidence the alleles in a draw of ancestry."""
    rng = np.random.default_rng(key)
    # Window evidence never changes, so the last likelihood still holds and no ancestry need be drawn.
    if block.has_markers or np.isnan(likelihood[0]):
        likelihood = block.log_likelihood(table, to_parents(position, block.ancestries))
    for _ in range((position.shape[1] + 1) // 2):
        position, likelihood = move(block, table, prior, proposal, position, likelihood, rng)
    if not block.has_markers:
        return position, likelihood, None
    return position, likelihood, block.sample_alleles(table, to_parents(position, block.ancestries), rng)
