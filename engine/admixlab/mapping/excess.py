"""Local ancestry in excess of each person's ancestry proportion, from which every scan starts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from admixlab.core.genome import X
from admixlab.core.run import Run
from admixlab.runtime import parallel
from admixlab.runtime.arrays import ALL, Floats, Integers, Mask, Selection, slices
from admixlab.stats.linear import span

PEOPLE_PER_BLOCK = 512


@dataclass(frozen=True)
class ExcessSums:
    """A group's excess copies at each locus: their `total`, and the total of their `squares`."""

    people: int
    total: Floats
    squares: Floats

    @property
    def mean(self) -> Floats:
        return self.total / self.people


@dataclass(frozen=True, eq=False)
class Excess:
    """Ancestries and people are positions in the run; loci are rows of its grid."""

    run: Run

    @cached_property
    def on_x(self) -> Mask:
        return (self.run.grid.loci["chrom"] == X).to_numpy()

    @cached_property
    def generations(self) -> float:
        return float(self.run.people["generations"].mean())

    @cached_property
    def proportions(self) -> Floats:
        return self.run.shares.to_numpy(float)

    @cached_property
    def x_proportions(self) -> Floats:
        return self.run.global_ancestry.on(on_x=True).proportions

    def at(self, ancestry: int, people: Integers, loci: Selection = ALL) -> Floats:
        """float32 [person, locus]: copies less those expected (the paper's mu, with its sign turned)."""
        excess = self.run.grid.dosage(ancestry, people, loci)
        autosomal = np.count_nonzero(~self.on_x[loci])
        excess[:, :autosomal] -= (2 * self.proportions[people, ancestry, None]).astype(np.float32)
        if autosomal < excess.shape[1]:
            expected = self.run.grid.x_ploidy[people] * self.x_proportions[people, ancestry]
            excess[:, autosomal:] -= expected[:, None].astype(np.float32)
        return excess

    def sums(
        self, ancestry: int, people: Integers, fitted: tuple[Floats, Floats] | None = None
    ) -> ExcessSums:
        """`fitted` is taken off first: covariates [person, column] times their effects [column, locus]."""

        def add_up(block: slice) -> Floats:
            excess = self.at(ancestry, people[block])
            if fitted:
                excess = excess - fitted[0][block] @ fitted[1]
            return np.array([excess.sum(axis=0), np.einsum("pl,pl->l", excess, excess)], float)

        totals = np.zeros((2, len(self.on_x)))
        for part in parallel.imap(add_up, slices(len(people), PEOPLE_PER_BLOCK), local=True):
            totals += part
        return ExcessSums(len(people), *totals)


def conditional_t(excess: Excess, ancestry: int, people: Integers, cases: Mask, given: Floats) -> Floats:
    """The case-control statistic of the excess that global ancestry and the covariates `given` leave."""
    basis = span(np.column_stack([np.ones(len(people)), excess.proportions[people], given]))
    effects = sum(
        parallel.imap(
            lambda block: basis[block].T @ excess.at(ancestry, people[block]),
            slices(len(people), PEOPLE_PER_BLOCK),
            local=True,
        ),
        np.zeros(1),
    )
    return case_control_t(
        *(excess.sums(ancestry, people[own], (basis[own], effects)) for own in (cases, ~cases))
    )


def case_control_t(cases: ExcessSums, controls: ExcessSums) -> Floats:
    """Patterson's case-control statistic: a two-sample t, positive where cases have more.

    The groups keep their own variances (Welch), which differ when their proportions do.
    """
    variance = sum(
        (group.squares / group.people - group.mean**2) / (group.people - 1) for group in (cases, controls)
    )
    return (cases.mean - controls.mean) / np.sqrt(np.where(variance > 1e-10, variance, np.nan))
