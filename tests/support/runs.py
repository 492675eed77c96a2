"""Runs with a part exchanged."""

from dataclasses import replace

import numpy as np

from admixlab.core.snps import PhasedHere
from admixlab.runtime.two_bits import pack_codes


def with_proportions(run, proportions):
    autosomes = replace(run.global_ancestry.autosomes, proportions=np.asarray(proportions))
    return replace(run, global_ancestry=replace(run.global_ancestry, autosomes=autosomes))


def with_genotypes(run, genotypes):
    return replace(run, inference=replace(run.inference, evidence=replace(run.markers, genotypes=genotypes)))


def phased_here(haplotypes):
    first, second = (pack_codes(haplotypes[..., side]) for side in range(2))
    return PhasedHere(np.arange(len(haplotypes)), first, second, haplotypes.shape[1])
