"""The X chromosome, apart: its ancestry proportion differs from the autosomes', and males have one copy."""

from dataclasses import dataclass

import numpy as np

from admixlab.core.ancestry_kinship import SMALLEST_PROPORTION, AncestryKinship, read_dosage
from admixlab.core.genome import X
from admixlab.runtime.arrays import Floats
from admixlab.stats.lmm.low_rank import factorise
from admixlab.stats.lmm.spectrum import Spectrum, decompose


@dataclass(frozen=True, eq=False)
class XModel:
    """shares: each person's on X. fixed_effects: [person, column], to add to those of the autosomes."""

    spectrum: Spectrum
    proportions: Floats
    fixed_effects: Floats


def x_model(kinship: AncestryKinship) -> XModel | None:
    """None without varying ancestry on X. Both sexes are scaled to the same variance."""
    grid = kinship.run.grid
    loci = np.flatnonzero(grid.loci["chrom"] == X)
    if not len(loci):
        return None
    dosage = read_dosage(kinship.run, kinship.ancestry, kinship.people, loci)
    ploidy = np.asarray(grid.x_ploidy)[kinship.people].astype(np.float64)
    means = dosage.mean(axis=1, keepdims=True)
    proportions = means[:, 0] / ploidy
    theta = proportions.mean()
    if not SMALLEST_PROPORTION < theta < 1 - SMALLEST_PROPORTION:
        return None
    dosage -= means
    dosage *= ((ploidy * theta * (1 - theta) * len(loci)) ** -0.5).astype(np.float32)[:, None]
    factors = factorise(lambda _: dosage, {X: loci}, tolerance=0)
    if not factors.parts:
        return None
    return XModel(decompose(factors), proportions, np.column_stack([ploidy, np.sqrt(ploidy) * proportions]))
