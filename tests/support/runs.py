"""Runs with a part exchanged."""

from dataclasses import replace

import numpy as np
import xarray as xr

from admixlab.core.snps import PHASE_DIMENSIONS, PhasedHere
from admixlab.io.genotype_writers import write_phased_pgen
from admixlab.io.writing import write_table
from admixlab.runtime.two_bits import pack_codes


def with_proportions(run, proportions):
    autosomes = replace(run.global_ancestry.autosomes, proportions=np.asarray(proportions))
    return replace(run, global_ancestry=replace(run.global_ancestry, autosomes=autosomes))


def with_genotypes(run, genotypes):
    return replace(run, inference=replace(run.inference, evidence=replace(run.markers, genotypes=genotypes)))


def phased_here(haplotypes):
    sides = np.stack([pack_codes(haplotypes[..., side]) for side in range(2)])
    return PhasedHere(np.arange(len(haplotypes)), xr.Variable(PHASE_DIMENSIONS, sides), haplotypes.shape[1])


def write_pgen(path, ids, markers, haplotypes):
    """With its .pvar and .psam. `markers` are those of a study."""
    write_phased_pgen(path, len(ids), len(markers), [haplotypes])
    table = markers[["chrom", "bp", "id", "other", "counted"]]
    write_table(table.set_axis(["#CHROM", "POS", "ID", "REF", "ALT"], axis=1), path.with_suffix(".pvar"))
    path.with_suffix(".psam").write_text("\n".join(["#IID", *ids, ""]))
    return path
