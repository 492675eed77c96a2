"""Local ancestry from the HMM, under one set of parameters or averaged over draws of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.ancestry.blocks import Block, Posteriors, make_blocks
from admixlab.core.evidence import Evidence
from admixlab.core.global_ancestry import Admixture, GlobalAncestry
from admixlab.core.local_ancestry import encode
from admixlab.runtime import parallel, simd
from admixlab.runtime.arrays import ALL, Array, Floats, slices
from admixlab.runtime.simd import LANES


@dataclass(frozen=True)
class Parameters:
    """Draws of all that the HMM needs.

    autosomes, x: [draw, person, 1 or 2 parents, K + 1], proportions and then generations.
    frequencies: [draw, marker, ancestry], for marker evidence.
    """

    autosomes: Floats
    x: Floats
    frequencies: Floats | None

    @classmethod
    def fixed(
        cls, proportions: Floats, generations: Floats, frequencies: Floats | None = None
    ) -> "Parameters":
        parents = np.column_stack([proportions, generations])[None, :, None]
        return cls(parents, parents, None if frequencies is None else frequencies[None])

    @classmethod
    def of_means(cls, ancestry: GlobalAncestry, frequencies: Floats | None) -> "Parameters":
        def stacked(*parts: Admixture) -> Floats:
            return np.stack([np.column_stack([part.proportions, part.generations]) for part in parts], 1)[
                None
            ]

        parents = (
            (ancestry.parents.first, ancestry.parents.second) if ancestry.parents else (ancestry.autosomes,)
        )
        x = stacked(ancestry.on(on_x=True))
        return cls(stacked(*parents), x, None if frequencies is None else frequencies[None])

    def of(self, block: Block, draws: slice = ALL) -> "BlockParameters":
        parents = (self.x if block.on_x else self.autosomes)[draws, block.people]
        return BlockParameters(parents, None if self.frequencies is None else self.frequencies[draws])


@dataclass(frozen=True)
class BlockParameters:
    parents: Floats
    frequencies: Floats | None

    def posteriors(self, block: Block, wanted: list[int]) -> Posteriors:
        draws = [None] * len(self.parents) if self.frequencies is None else self.frequencies
        return block.posteriors([block.table(draw) for draw in draws], self.parents, wanted)


def smooth(
    evidence: Evidence,
    proportions: Floats,
    generations: Floats,
    at: pd.DataFrame,
    frequencies: Floats | None = None,
) -> Floats:
    """float32 [ancestry, 2, person, locus]: P(1 copy) and P(2 copies) at the loci `at`."""
    people, k = proportions.shape
    parameters = Parameters.fixed(proportions, generations, frequencies)
    out = np.zeros((k, 2, people, len(at)), np.float32)

    def fill(block: Block) -> None:
        for members, mean in _group_means(block, parameters.of(block), list(range(k))):
            out[:, :, block.people[members], reported(block)] = mean

    list(parallel.imap(fill, make_blocks(evidence, k, at=at), local=True))
    return out


def log_likelihood(
    evidence: Evidence, proportions: Floats, generations: Floats, frequencies: Floats | None = None
) -> Floats:
    """Each person's log-likelihood, with ancestry summed out."""
    parents = Parameters.fixed(proportions, generations).autosomes[0]
    total = np.zeros(len(proportions))
    for block in make_blocks(evidence, proportions.shape[1]):
        total[block.people] += block.log_likelihood(block.table(frequencies), parents[block.people])
    return total


def mean_local_ancestry(evidence: Evidence, parameters: Parameters, at: pd.DataFrame) -> Array:
    """The posterior, averaged over draws, as the bytes of a `LocalAncestry`."""
    _, people, _, columns = parameters.autosomes.shape
    blocks = make_blocks(evidence, columns - 1, at=at)
    codes = np.empty((len(_stored(columns - 1)), 2, people, len(at)), np.uint8)
    means = parallel.imap(_encoded_mean, blocks, map(parameters.of, blocks), local=True)
    for block, mean in zip(blocks, means, strict=True):
        codes[:, :, block.people, reported(block)] = mean
    return codes


def reported(block: Block) -> slice:
    """The output loci that a block covers."""
    return slice(block.reported[0].start, block.reported[-1].stop)


def _stored(ancestries: int) -> list[int]:
    return [0] if ancestries == 2 else list(range(ancestries))


def _encoded_mean(block: Block, parameters: BlockParameters) -> Array:
    means = _group_means(block, parameters, _stored(block.ancestries))
    return np.concatenate([encode(mean) for _, mean in means], axis=2)


def _group_means(
    block: Block, parameters: BlockParameters, wanted: list[int]
) -> Iterator[tuple[slice, Floats]]:
    posteriors, loci, draws = parameters.posteriors(block, wanted), reported(block), len(parameters.parents)
    total = simd.empty(1, loci.stop - loci.start, len(wanted), 2)
    for group, members in enumerate(slices(len(block.people), LANES)):
        posteriors.total(range(draws), total, slice(group, group + 1))
        mean = total[0, ..., : members.stop - members.start] * np.float32(1 / draws)
        yield members, mean.transpose(1, 2, 3, 0)
