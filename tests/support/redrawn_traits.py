"""Fitting many traits that are redrawn on one cohort."""

from admixlab.core.ancestry_kinship import ancestry_kinship
from admixlab.h2.conversion import Conversion
from admixlab.h2.regions import by_chromosome
from admixlab.stats.linear import orthonormal
from admixlab.stats.lmm.estimators import fit_variance
from admixlab.stats.lmm.low_rank import TOLERANCE, factorise
from admixlab.stats.lmm.spectrum import decompose

REPLICATES = 1000

BATCH = 100  # traits that share their causal variants


class Cohort:
    """The genome-wide fit of `al.heritability`, without the slower fits of each chromosome."""

    def __init__(self, factors, shares):
        self.spectrum, self.shares = decompose(factors), shares

    @classmethod
    def of(cls, run):
        return cls(*factors_and_shares(run, TOLERANCE))

    def fit(self, trait, fstc, method="robust"):
        data = orthonormal(self.shares, trait)
        local = fit_variance(self.spectrum, data, self.spectrum.factors.project(data), method)
        return Conversion(self.shares.mean(), 0, fstc).total(local)

    def fit_all(self, traits, method="robust"):
        return [self.fit(trait, fstc, method) for trait, fstc in traits]


def factors_and_shares(run, tolerance):
    kinship = ancestry_kinship(run)
    return factorise(
        kinship.deviations, by_chromosome(run.grid.loci, kinship.loci), tolerance
    ), kinship.proportions


def redrawn(simulation, replicates=REPLICATES, seed=0, **settings):
    """Each trait, with the F_STC of its causal variants."""
    for batch in range(replicates // BATCH):
        traits = simulation.draw_traits(seed=1000 * seed + batch, traits=BATCH, **settings)
        yield from ((trait, traits.fstc) for trait in traits.table.to_numpy().T)
