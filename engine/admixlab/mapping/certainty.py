"""Local ancestry that is less certain in some people than in others, as when batches differ in their SNPs.

If that goes with the trait, it misleads a regression twice. Fitted proportions stand apart from the mean of
local ancestry by an amount that depends on certainty, which shifts every locus. And expected copies vary less
where they are less certain, so the score's variance is not the usual one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from admixlab.mapping.excess import PEOPLE_PER_BLOCK, Excess
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats, Integers, Selection, slices
from admixlab.stats.glm import NullModel
from admixlab.stats.linear import residuals

SAMPLED_LOCI = 200
UNEVEN_P = 1e-3
LEAST_SPREAD = 1e-3  # of people's doubt


@dataclass(frozen=True, eq=False)
class Certainty:
    excess: Excess

    def differs_with(self, model: NullModel) -> bool:
        """Whether people's doubt goes with the trait's residual, or with its size."""
        doubt = self._doubt[model.people]
        if doubt.std() < LEAST_SPREAD:
            return False
        doubt = residuals(doubt, model.design)
        squares = residuals(model.residual**2, model.design)
        products = doubt * np.array([model.residual, squares])
        chi_squares = products.sum(axis=1) ** 2 / ((products**2).sum(axis=1) + 1e-300)
        return bool(special.chdtrc(1, chi_squares.max()) < UNEVEN_P)

    def mean_copies(self, people: Integers, loci: slice) -> Floats:
        """[person, ancestry], over `loci`: the covariates that take the shift away."""
        grid, ancestries = self.excess.run.grid, range(len(self.excess.run.ancestries) - 1)

        def means(block: slice) -> Floats:
            return np.column_stack([grid.dosage(k, people[block], loci).mean(axis=1) for k in ancestries])

        return np.vstack(list(parallel.imap(means, slices(len(people), PEOPLE_PER_BLOCK), local=True)))

    def inflation(self, model: NullModel, loci: slice) -> Floats:
        """[locus]: the score's variance over the usual one, given what each person's copies can vary by."""
        weights = np.empty(len(model.people))
        for block in model.blocks:
            weights[block.rows] = block.scale**2
        squares = model.residual**2
        both = np.array([weights * squares, weights * squares.mean()], np.float32)

        def add_up(block: slice) -> Floats:
            people = model.people[block]
            resolved = self._prior(people, bool(self.excess.on_x[loci.start]))[:, None] - self._left(
                people, loci
            )
            return both[:, block] @ resolved

        parts = parallel.imap(add_up, slices(len(weights), PEOPLE_PER_BLOCK), local=True)
        real, usual = sum(parts, np.zeros(1))
        return np.maximum(real / np.maximum(usual, 0.01 * both[1].sum()), 1)

    @cached_property
    def _doubt(self) -> Floats:
        """[person]: the mean posterior variance of copies, on a sample of loci."""
        loci, people = len(self.excess.on_x), np.arange(len(self.excess.proportions))
        sample = np.arange(0, np.count_nonzero(~self.excess.on_x) or loci, loci // SAMPLED_LOCI + 1)
        parts = parallel.imap(
            lambda block: self._left(people[block], sample).mean(axis=1),
            slices(len(people), PEOPLE_PER_BLOCK),
            local=True,
        )
        return np.concatenate(list(parts)).astype(float)

    def _prior(self, people: Integers, on_x: bool) -> Floats:
        """[person]: the variance of copies given only the proportions, summed over ancestries."""
        proportions = (self.excess.x_proportions if on_x else self.excess.proportions)[people]
        return (self.excess.run.grid.x_ploidy[people] if on_x else 2) * (1 - (proportions**2).sum(axis=1))

    def _left(self, people: Integers, loci: Selection) -> Floats:
        """[person, locus]: the same given the genotypes."""
        total = np.zeros(1, np.float32)
        for ancestry in range(len(self.excess.run.ancestries)):
            _, one, two = np.moveaxis(self.excess.run.grid.probabilities(ancestry, people, loci), -1, 0)
            total = total + one + 4 * two - (one + 2 * two) ** 2
        return total
