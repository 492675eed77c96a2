"""Runs with a part exchanged."""

from dataclasses import replace

import numpy as np


def with_proportions(run, proportions):
    autosomes = replace(run.global_ancestry.autosomes, proportions=np.asarray(proportions))
    return replace(run, global_ancestry=replace(run.global_ancestry, autosomes=autosomes))


def with_genotypes(run, genotypes):
    return replace(run, inference=replace(run.inference, evidence=replace(run.markers, genotypes=genotypes)))
