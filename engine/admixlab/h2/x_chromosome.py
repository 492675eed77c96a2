"""The X chromosome, apart: its ancestry proportion differs from the autosomes', and males have one copy."""

from dataclasses import dataclass, replace

import numpy as np

from admixlab.core.ancestry_kinship import SMALLEST_PROPORTION, AncestryKinship, read_dosage
from admixlab.core.genome import X
from admixlab.h2.fstc import copies_covariance, heterozygosity
from admixlab.runtime.arrays import Floats, Integers
from admixlab.stats.lmm.low_rank import factorise
from admixlab.stats.lmm.spectrum import Spectrum, decompose


@dataclass(frozen=True, eq=False)
class XModel:
    """shares: [person, ancestry], on X. fixed_effects: [person, column], to add to those of the autosomes."""

    spectrum: Spectrum
    shares: Floats
    fixed_effects: Floats


def x_model(kinship: AncestryKinship, pairs: Integers) -> XModel | None:
    """None without varying ancestry on X. Both sexes are scaled to the same variance."""
    run = kinship.run
    loci = np.flatnonzero(run.grid.loci["chrom"] == X)
    if not len(loci):
        return None
    dosages = [read_dosage(run, k, kinship.people, loci) for k in range(len(run.ancestries))]
    ploidy = np.asarray(run.grid.x_ploidy)[kinship.people].astype(np.float64)[:, None]
    shares = np.column_stack([dosage.mean(axis=1) for dosage in dosages]) / ploidy
    means, read = shares.mean(axis=0), list(kinship.weights)
    if heterozygosity(means, kinship.counted) < 2 * SMALLEST_PROPORTION:
        return None
    weights = np.array(list(kinship.weights.values()))
    variance = np.trace(weights.T @ copies_covariance(means)[np.ix_(read, read)] @ weights)
    excess = (dosages[k] - dosages[k].mean(axis=1, keepdims=True) for k in read)
    columns = kinship.in_directions(excess, (variance * len(loci)) ** -0.5)
    columns *= np.sqrt(2 / ploidy).astype(np.float32)
    factors = replace(factorise(lambda _: columns, {X: loci}, tolerance=0), pairs=pairs)
    if not factors.parts:
        return None
    return XModel(decompose(factors), shares, np.hstack([ploidy, np.sqrt(ploidy) * shares[:, read]]))
