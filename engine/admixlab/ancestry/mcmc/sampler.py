"""The hierarchical sampler of Patterson's appendix B. Chains advance in step.

An iteration moves each part's people and hyperparameters, then the frequencies. Every random stream is keyed
by seed, chain, iteration and block, so the result is the same on any number of threads.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from admixlab.ancestry.blocks import Block, make_blocks
from admixlab.ancestry.mcmc import hyperparameters as hyper
from admixlab.ancestry.mcmc import unlike_parents
from admixlab.ancestry.mcmc.chain import PARTS, Chain, People, Shared
from admixlab.ancestry.mcmc.frequencies import Frequencies, update_frequencies
from admixlab.ancestry.mcmc.non_centred import needed_lengths, non_centred_update
from admixlab.ancestry.mcmc.parts import ChainPart, Key
from admixlab.ancestry.mcmc.positions import to_parents, to_position
from admixlab.core.evidence import MarkerEvidence, SampledEvidence
from admixlab.core.settings.infer import InferSettings
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats, Integers, Mask

STARTING_GENERATIONS = 3.0 * 2 ** np.arange(7)  # the cohort starts at the likeliest of these
STARTING_SHAPE, STARTING_TIE = 3.0, 30.0


class Sampler:
    def __init__(self, evidence: SampledEvidence, ancestries: int, settings: InferSettings) -> None:
        self.ancestries, self.settings, self._evidence = ancestries, settings, evidence
        self._blocks = make_blocks(evidence, ancestries)
        self._parts: dict[str, ChainPart] = {}
        self._references = evidence.reference_counts if isinstance(evidence, MarkerEvidence) else None

    def start(self, proportions: Floats, frequencies: Floats | None) -> list[Chain]:
        """Chains scattered around each person's mode."""
        k, everyone = self.ancestries, np.arange(len(proportions))
        generations = _likeliest_generations(self._blocks[0], proportions, frequencies)
        position = to_position(np.column_stack([proportions, np.full(len(everyone), generations)])[:, None])
        gamma = np.array([STARTING_SHAPE, generations])
        chain = Chain(People.at(everyone, position, hyper.matching_concentration(proportions), gamma, k))
        if frequencies is not None:
            chain = replace(chain, frequencies=Frequencies.starting_at(frequencies))
        chain = self._refit([chain], rounds=3)[0]
        position = chain.autosomes.centre
        gamma = np.array([STARTING_SHAPE, np.exp(np.median(position[:, -1]))])
        chain = chain.with_part("autosomes", gamma=gamma)
        if self.settings.parents != "same":
            chain = self._with_unlike_parents(chain)
        if self._blocks[-1].on_x:
            chain = replace(chain, x=People.at(everyone, position, np.repeat([1, STARTING_TIE], k), gamma, k))
        chain = self._refit([chain], rounds=3 if chain.parents().shape[1] == 2 else 1)[0]
        return [self._scatter(chain, index) for index in range(self.settings.chains)]

    def start_given(self, shared: Shared, proportions: Floats, cohort: int) -> Chain:
        """Each person at their mode, under what a `cohort` of so many people shares."""
        k, everyone = self.ancestries, np.arange(len(proportions))
        position = to_position(np.insert(proportions, k, shared.gamma[1], axis=1)[:, None])
        chain = Chain(People.at(everyone, position, shared.concentration, shared.gamma, k))
        chain = self._refit([chain], rounds=3)[0]
        position = chain.autosomes.centre
        if self.settings.parents != "same":
            as_in_the_sample = np.array([STARTING_SHAPE, shared.gamma[1]])
            parents, gain = self._best_split(chain.with_part("autosomes", gamma=as_in_the_sample))
            if shared.parents == 2:
                chain = Chain(
                    People.at(everyone, to_position(parents), shared.concentration, shared.gamma, k)
                )
            else:
                chain = _split(chain, parents, gain > unlike_parents.least_gain(shared.unlike, cohort))
        if self._blocks[-1].on_x:
            chain = replace(chain, x=People.at(everyone, position, shared.x_concentration, shared.x_gamma, k))
        chain = self._refit([chain], rounds=3 if chain.parents().shape[1] == 2 else 1)[0]
        for name, people in chain.parts.items():
            chain = chain.with_part(name, position=people.centre)
        return chain

    def advance_people(self, chain: Chain, key: Key) -> Chain:
        """An iteration in which nothing that people share moves."""
        moved = {
            name: part.moved(chain.parts[name], part.tables(None), (*key, PARTS.index(name) + 1))[0]
            for name, part in self._parts.items()
        }
        return Chain(**moved, frequencies=None)

    def advance(self, chains: list[Chain], iteration: int) -> list[Chain]:
        if not self._parts:
            self._make_parts(chains[0])
        if np.isnan(chains[0].autosomes.lengths).any():  # an earlier release stored no quadratics
            chains = self._refit(chains, rounds=3)
        elif 4 <= iteration < self.settings.burn_in and iteration.bit_count() == 1:
            chains = self._refit(chains, rounds=1)
        keys = [(self.settings.seed, index, iteration) for index in range(len(chains))]
        return parallel.side_by_side(self._advance_chain, chains, keys)

    def _advance_chain(self, chain: Chain, key: Key) -> Chain:
        rng, iteration = np.random.default_rng(key), key[-1]
        tuning = iteration < 0.85 * self.settings.burn_in
        moved: dict[str, People] = {}
        alleles = None if self._references is None else np.zeros(self._references.shape, np.uint32)
        for name, people in chain.parts.items():
            part = self._parts[name]
            tables = part.tables(chain.ancestral)
            if chain.frequencies:  # they have moved; other evidence never changes
                people = replace(people, log_likelihood=np.full(len(people.members), np.nan))
            if name == "unlike":  # too few to have hyperparameters of their own
                people = replace(people, gamma=moved["autosomes"].gamma)
            elif people.lengths.any():
                likelihood = partial(part.log_likelihood, tables)
                if np.isnan(people.log_likelihood[0]):
                    people = replace(people, log_likelihood=likelihood(people.parents()))
                people = non_centred_update(people, likelihood, iteration, tuning and iteration % 4 == 1, rng)
            people, counts = part.moved(people, tables, (*key, PARTS.index(name) + 1))
            if name != "unlike":
                parents = people.parents().reshape(-1, self.ancestries + 1)
                concentration, gamma = hyper.update(
                    people.concentration, people.gamma, parents, people.leaning(), rng
                )
                people = replace(people, concentration=concentration, gamma=gamma)
            moved[name] = people
            if alleles is not None:
                alleles[part.blocks[0].rows] += np.sum(counts, axis=0, dtype=np.uint32)
        frequencies = chain.frequencies
        if frequencies and self._references is not None and alleles is not None:
            frequencies = update_frequencies(frequencies, self._references, alleles, rng, tuning)
        return Chain(**moved, frequencies=frequencies)

    def _make_parts(self, chain: Chain) -> None:
        self._parts = {
            name: ChainPart(self._blocks_of(people.members, name == "x"), people.members)
            for name, people in chain.parts.items()
        }

    def _blocks_of(self, members: Integers, on_x: bool) -> list[Block]:
        everyone = len(members) == len(self._evidence.x_ploidy)
        blocks = self._blocks if everyone else make_blocks(self._evidence, self.ancestries, members)
        return [block for block in blocks if block.on_x == on_x]

    def _best_split(self, chain: Chain) -> tuple[Floats, Floats]:
        part = self._parts["autosomes"]
        return part.best_split(chain.autosomes, part.tables(chain.ancestral))

    def _with_unlike_parents(self, chain: Chain) -> Chain:
        people, (parents, gain), k = chain.autosomes, self._best_split(chain), self.ancestries
        unlike = unlike_parents.are_unlike(gain)
        if self.settings.parents == "separate" or unlike.mean() > unlike_parents.MANY:
            concentration = hyper.matching_concentration(parents[..., :-1].reshape(-1, k))
            return replace(
                chain,
                autosomes=People.at(people.members, to_position(parents), concentration, people.gamma, k),
            )
        return _split(chain, parents, unlike)

    def _refit(self, chains: list[Chain], rounds: int) -> list[Chain]:
        """Fit each person's quadratic, which all chains share, under the first chain's parameters."""
        if self._parts.keys() != chains[0].parts.keys():
            self._make_parts(chains[0])
        for name, part in self._parts.items():
            if name == "x":
                chains = [chain.leaning_on_autosomes() for chain in chains]
            tables = part.tables(chains[0].ancestral)
            for _ in range(rounds):
                fit = part.refitted(chains[0].parts[name], tables)
                chains = [chain.with_part(name, **fit) for chain in chains]
            chains = [chain.with_part(name, lengths=needed_lengths(chain.parts[name])) for chain in chains]
        return chains

    def _scatter(self, chain: Chain, index: int) -> Chain:
        rng = np.random.default_rng((self.settings.seed, index, 0, len(PARTS) + 1))
        for name, people in chain.parts.items():
            proposal = people.quadratic().proposal(people.prior())
            position = proposal.place(rng.standard_normal(proposal.mode.shape).clip(-2.5, 2.5))
            possible = np.isfinite(people.prior().at(position)[1])
            chain = chain.with_part(name, position=np.where(possible[:, None], position, people.position))
        parents = to_parents(chain.autosomes.position, self.ancestries).reshape(-1, self.ancestries + 1)
        concentration, gamma = (
            hyper.matching_concentration(parents[:, :-1]),
            hyper.matching_gamma(parents[:, -1]),
        )
        return chain.with_part("autosomes", concentration=concentration, gamma=gamma)


def _split(chain: Chain, parents: Floats, unlike: Mask) -> Chain:
    """With the people whose `parents` are `unlike` kept apart from the rest."""
    if not unlike.any():
        return chain
    people, k = chain.autosomes, chain.autosomes.ancestries
    concentration = np.full(k, unlike_parents.CONCENTRATION)
    few = People.at(people.members[unlike], to_position(parents[unlike]), concentration, people.gamma, k)
    if unlike.all():
        return replace(chain, autosomes=few)
    rest = People.at(people.members[~unlike], people.centre[~unlike], people.concentration, people.gamma, k)
    return replace(chain, autosomes=rest, unlike=few)


def _likeliest_generations(block: Block, proportions: Floats, frequencies: Floats | None) -> float:
    table, proportions = block.table(frequencies), proportions[block.people]
    heights = [
        block.log_likelihood(table, np.insert(proportions, block.ancestries, each, axis=1)[:, None]).sum()
        for each in STARTING_GENERATIONS
    ]
    return float(STARTING_GENERATIONS[np.argmax(heights - np.log(STARTING_GENERATIONS / 7) ** 2 / 2)])
