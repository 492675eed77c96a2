"""Local ancestry in excess of each person's genome-wide share, from which every scan starts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from admixlab.core.genome import X, chromosome_slices
from admixlab.core.run import Run
from admixlab.runtime import parallel
from admixlab.runtime.arrays import ALL, Floats, Integers, Mask, Selection, slices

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
    """Of a run `with_x_shares`. Ancestries and people are positions in it; loci are rows of its grid."""

    run: Run

    @cached_property
    def on_x(self) -> Mask:
        return (self.run.grid.loci["chrom"] == X).to_numpy()

    @cached_property
    def generations(self) -> float:
        return float(self.run.people["generations"].mean())

    @cached_property
    def shares(self) -> Floats:
        return self.run.shares.to_numpy(float)

    @cached_property
    def x_shares(self) -> Floats:
        return self.run.people[_x_columns(self.run)].to_numpy(float)

    def at(self, ancestry: int, people: Integers, loci: Selection = ALL) -> Floats:
        """float32 [person, locus]: copies less those expected (the paper's mu, with its sign turned)."""
        excess = self.run.grid.dosage(ancestry, people, loci)
        autosomal = np.count_nonzero(~self.on_x[loci])
        excess[:, :autosomal] -= (2 * self.shares[people, ancestry, None]).astype(np.float32)
        if autosomal < excess.shape[1]:
            expected = self.run.grid.x_ploidy[people] * self.x_shares[people, ancestry]
            excess[:, autosomal:] -= expected[:, None].astype(np.float32)
        return excess

    def sums(self, ancestry: int, people: Integers) -> ExcessSums:
        def add_up(block: slice) -> Floats:
            excess = self.at(ancestry, people[block])
            return np.array([excess.sum(axis=0), np.einsum("pl,pl->l", excess, excess)], float)

        totals = np.zeros((2, len(self.on_x)))
        for part in parallel.imap(add_up, slices(len(people), PEOPLE_PER_BLOCK), local=True):
            totals += part
        return ExcessSums(len(people), *totals)

    def log_factors(self, ancestry: int, people: Integers, locus: int, risks: Floats) -> Floats:
        """[person, model]: Patterson's C2 at one locus, from the stored probabilities."""
        posterior = self.run.grid.probabilities(ancestry, people, slice(locus, locus + 1))[:, 0]
        return np.log(posterior @ risks.T) - np.log(self._prior(ancestry, people, locus) @ risks.T)

    def _prior(self, ancestry: int, people: Integers, locus: int) -> Floats:
        """[person, 3]: the chance of 0, 1 and 2 copies at a random locus (the paper's eta)."""
        parents = [f"parent{parent}_{self.run.ancestries[ancestry]}" for parent in (1, 2)]
        if self.on_x[locus]:
            first = self.x_shares[people, ancestry]
            second = first * (self.run.grid.x_ploidy[people] == 2)
        elif set(parents) <= set(self.run.people):
            first, second = self.run.people[parents].to_numpy(float)[people].T
        else:
            first = second = self.shares[people, ancestry]
        none, two = (1 - first) * (1 - second), first * second
        return np.column_stack([none, 1 - none - two, two])


def with_x_shares(run: Run) -> Run:
    """Admixture is often sex-biased, so X needs its own shares. A run without them takes its means on X."""
    loci = chromosome_slices(run.grid.loci).get(X)
    if loci is None or set(_x_columns(run)) <= set(run.people):
        return run
    shares = {
        name: run.grid.dosage(k, ALL, loci).mean(axis=1, dtype=float) / run.grid.x_ploidy
        for k, name in enumerate(_x_columns(run))
    }
    return replace(run, people=run.people.assign(**shares))


def _x_columns(run: Run) -> list[str]:
    return [f"x_{name}" for name in run.ancestries]


def case_control_t(cases: ExcessSums, controls: ExcessSums) -> Floats:
    """Patterson's case-control statistic: a two-sample t, positive where cases have more.

    The groups keep their own variances (Welch), which differ when their shares do.
    """
    variance = sum(
        (group.squares / group.people - group.mean**2) / (group.people - 1) for group in (cases, controls)
    )
    return (cases.mean - controls.mean) / np.sqrt(np.where(variance > 1e-12, variance, np.nan))
