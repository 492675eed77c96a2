"""The state of one chain."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

from admixlab.ancestry.blocks import Block
from admixlab.ancestry.mcmc import x_chromosome
from admixlab.ancestry.mcmc.frequencies import Frequencies
from admixlab.ancestry.mcmc.people import Prior, Proposal, to_parents
from admixlab.runtime.arrays import ALL, Array, Floats, Selection


@dataclass(frozen=True)
class People:
    """One chain's people on the autosomes or on X, their hyperparameters, and their proposal."""

    position: Floats
    log_likelihood: Floats
    concentration: Floats
    gamma: Floats
    centre: Floats
    axes: Floats


@dataclass(frozen=True)
class Chain:
    autosomes: People
    x: People | None
    frequencies: Frequencies | None

    @property
    def ancestries(self) -> int:
        return len(self.autosomes.concentration)

    @property
    def ancestral(self) -> Floats | None:
        return self.frequencies.ancestral if self.frequencies else None

    def part(self, on_x: bool) -> People:
        return self.x if on_x and self.x else self.autosomes

    def parents(self, on_x: bool = False, people: Selection = ALL) -> Floats:
        return to_parents(self.part(on_x).position[people], self.ancestries)

    def prior(self, on_x: bool, people: Selection = ALL) -> Prior:
        part = self.part(on_x)
        return self.prior_maker(on_x, people)(part.concentration, part.gamma)

    def prior_maker(self, on_x: bool, people: Selection = ALL) -> Callable[[Floats, Floats], Prior]:
        """The prior as a function of one part's hyperparameters, with the other part held fixed."""
        if not self.x:
            return lambda concentration, gamma: Prior(concentration, *gamma)
        others, tie = self.parents(not on_x, people)[..., :-1].mean(axis=1), self.x.concentration
        if on_x:
            return lambda concentration, gamma: Prior(x_chromosome.leaning(concentration, others), *gamma)
        return lambda concentration, gamma: x_chromosome.PriorGivenX(
            concentration, gamma[0], gamma[1], tie, others
        )

    def proposal(self, block: Block) -> Proposal:
        part = self.part(block.on_x)
        return Proposal(part.centre[block.people], part.axes[block.people])

    def with_values(self, blocks: list[Block], **values: list[Array]) -> "Chain":
        """This chain with new fields of `People`, each given block by block."""
        chain = self
        for on_x in {block.on_x for block in blocks}:
            fields = {name: getattr(self.part(on_x), name).copy() for name in values}
            for (name, pieces), (index, block) in product(values.items(), enumerate(blocks)):
                if block.on_x == on_x:
                    fields[name][block.people] = pieces[index]
            chain = chain.with_part(on_x, **fields)
        return chain

    def with_part(self, on_x: bool, **fields: Floats) -> "Chain":
        part = replace(self.part(on_x), **fields)
        return replace(self, x=part) if on_x else replace(self, autosomes=part)
