"""Genotypes for principal components that leave local ancestry to the kinship."""

from collections.abc import Callable

import numpy as np

from admixlab.core.ancestry_kinship import AncestryKinship, read_dosage
from admixlab.core.genome import nearest_loci
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats
from admixlab.stats.ld import PrunedSnps


def without_local_ancestry(snps: PrunedSnps, kinship: AncestryKinship) -> Callable[[slice], Floats]:
    """Standardised genotypes, less their regression on local ancestry's excess over global ancestry.

    Even pruned SNPs give minor components that follow local ancestry, and those bias h2 down.
    """
    grid = kinship.run.grid.loci.iloc[kinship.loci]
    placed = snps.markers["chrom"].isin(grid["chrom"]).to_numpy()
    nearest = np.zeros(len(placed), np.int64)
    nearest[placed] = nearest_loci(grid, snps.markers[placed], "bp")
    expected = 2 * kinship.proportions.astype(np.float32)

    def excess(people: slice) -> Floats:
        dosage = read_dosage(kinship.run, kinship.ancestry, kinship.people[people], kinship.loci)
        return np.ascontiguousarray(dosage.T - expected[people])[nearest]

    def sums(people: slice) -> Floats:
        local = excess(people)
        return np.array([np.vecdot(local, snps.standardised(people)), np.vecdot(local, local)])

    products, squares = np.sum(list(parallel.imap(sums, snps.blocks, local=True)), axis=0)
    slopes = (placed * products / squares.clip(1e-6))[:, None]
    return lambda people: snps.standardised(people) - slopes * excess(people)
