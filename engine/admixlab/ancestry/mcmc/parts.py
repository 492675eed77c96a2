"""The blocks of one part of a chain's people, and the work that is done block by block."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from admixlab.ancestry.blocks import Block
from admixlab.ancestry.mcmc.chain import People
from admixlab.ancestry.mcmc.people import move
from admixlab.ancestry.mcmc.positions import Prior, to_parents
from admixlab.ancestry.mcmc.proposals import Quadratic, refit
from admixlab.ancestry.mcmc.unlike_parents import best_split
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, Integers

Key = tuple[int, ...]


class ChainPart:
    """A task lasts milliseconds, so none goes to a cluster."""

    def __init__(self, blocks: list[Block], members: Integers) -> None:
        self.blocks = blocks
        self._rows = [np.searchsorted(members, block.people) for block in blocks]
        self._order = np.argsort(np.concatenate(self._rows))

    def tables(self, frequencies: Floats | None) -> list[Array]:
        kinds = {block.haploid: block for block in self.blocks}
        tables = {haploid: block.table(frequencies) for haploid, block in kinds.items()}
        return [tables[block.haploid] for block in self.blocks]

    def log_likelihood(self, tables: list[Array], parents: Floats) -> Floats:
        return self._joined(self._map(_log_likelihood, tables, self._split(parents)))

    def moved(self, people: People, tables: list[Array], key: Key) -> tuple[People, list[Array]]:
        """The people after their steps and, for markers, each block's alleles in a draw of ancestry."""
        state = self._split(people.position), self._split(people.log_likelihood)
        keys = [(*key, index) for index in range(len(self.blocks))]
        results = self._map(_move, tables, *self._priors_and_fits(people), *state, keys)
        positions, likelihoods, alleles = map(list, zip(*results, strict=True))
        return replace(
            people, position=self._joined(positions), log_likelihood=self._joined(likelihoods)
        ), alleles

    def refitted(self, people: People, tables: list[Array]) -> dict[str, Floats]:
        """The fields of the people's `Quadratic`."""
        fits = self._map(_refit, tables, *self._priors_and_fits(people))
        return {name: self._joined([getattr(fit, name) for fit in fits]) for name in vars(fits[0])}

    def best_split(self, people: People, tables: list[Array]) -> tuple[Floats, Floats]:
        alike = to_parents(people.quadratic().proposal(people.prior()).mode, people.ancestries)
        results = self._map(best_split, tables, map(people.prior, self._rows), self._split(alike))
        parents, gain = (self._joined(list(each)) for each in zip(*results, strict=True))
        return parents, gain

    def _priors_and_fits(self, people: People) -> tuple[list[Prior], list[Quadratic]]:
        return list(map(people.prior, self._rows)), list(map(people.quadratic, self._rows))

    def _map(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return list(parallel.imap(function, self.blocks, *arguments, local=True))

    def _split(self, values: Array) -> list[Array]:
        return [values.take(rows, axis=0) for rows in self._rows]

    def _joined(self, pieces: list[Array]) -> Array:
        return np.concatenate(pieces).take(self._order, axis=0)


def _log_likelihood(block: Block, table: Array, parents: Floats) -> Floats:
    return block.log_likelihood(table, parents)


def _refit(block: Block, table: Array, prior: Prior, fit: Quadratic) -> Quadratic:
    return refit(block, table, fit.proposal(prior))


def _move(
    block: Block, table: Array, prior: Prior, fit: Quadratic, position: Floats, likelihood: Floats, key: Key
) -> tuple[Floats, Floats, Array | None]:
    rng = np.random.default_rng(key)
    if np.isnan(likelihood[0]):
        likelihood = block.log_likelihood(table, to_parents(position, block.ancestries))
    position, likelihood = move(block, table, prior, fit.proposal(prior), position, likelihood, rng)
    if not block.has_markers:
        return position, likelihood, None
    return position, likelihood, block.sample_alleles(table, to_parents(position, block.ancestries), rng)
