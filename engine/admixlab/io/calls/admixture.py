"""Each person's ancestry proportions and generations since admixture, from their tracts."""

from typing import NamedTuple

import numpy as np

from admixlab.core.global_ancestry import Admixture, GlobalAncestry
from admixlab.io.calls.chromosome import Chromosome, by_person_and_ancestry
from admixlab.runtime.arrays import Array, Floats, Integers

USUAL_GENERATIONS = 6
PHASE_ERROR_CM = 0.5


class AdmixtureFromCalls(NamedTuple):
    """`called_cm` is by person, and counts each haplotype."""

    mean: Admixture
    sd: Admixture
    called_cm: Floats


def estimate_admixture(chromosomes: list[Chromosome]) -> AdmixtureFromCalls:
    """Proportions weigh markers equally, as RFMix's and FLARE's summaries do, or else cM.

    Ancestry switches at the rate generations x (1 - sum of squared proportions) per Morgan. The cohort's
    rate counts as one more switch for each person, so that an unadmixed person gets the cohort's generations.
    """
    shape = chromosomes[0].markers.shape
    lengths, bases = np.zeros((2, *shape))
    switches = np.zeros(shape[0], int)
    for each in map(Chromosome.loaded, chromosomes):
        switches += _switches(each, shape[0])
        lengths += by_person_and_ancestry(each.tracts, each.end_cm - each.start_cm, shape)
        bases += by_person_and_ancestry(each.tracts, _bases(each), shape)
    weights = np.where(lengths.any(axis=1, keepdims=True), lengths, bases)
    if all(chromosome.markers.any() for chromosome in chromosomes):
        markers = np.sum([chromosome.markers for chromosome in chromosomes], axis=0)
        weights = np.where(markers.any(axis=1, keepdims=True), markers, weights)
    called = weights.any(axis=1)
    proportions = np.empty_like(weights)
    proportions[called] = weights[called] / weights[called].sum(axis=1, keepdims=True)
    proportions[~called] = proportions[called].mean(axis=0)
    return admixture_of(proportions, switches, lengths.sum(axis=1))


def admixture_of(proportions: Floats, switches: Array, called_cm: Floats) -> AdmixtureFromCalls:
    exposure = called_cm / 100 * (1 - (proportions**2).sum(axis=1))
    exposure += (exposure.sum() + 1 / USUAL_GENERATIONS) / (switches.sum() + 1)
    generations = (switches + 1) / exposure

    sd = Admixture(proportions_sd(proportions, generations, called_cm), np.sqrt(switches + 1) / exposure)
    return AdmixtureFromCalls(Admixture(proportions, generations), sd, called_cm)


def proportions_sd(proportions: Floats, generations: Floats, called_cm: Floats) -> Floats:
    """Two loci d Morgans apart have correlation exp(-generations x d), so a long tract is about one draw."""
    draws = 1 + generations * called_cm / 200
    return np.sqrt(proportions * (1 - proportions) / draws[:, None])


def switches_behind(ancestry: GlobalAncestry) -> Floats:
    """The switches from which `admixture_of` made these generations."""
    return (ancestry.autosomes.generations / ancestry.sd.generations) ** 2 - 1


def _bases(chromosome: Chromosome) -> Floats:
    return (chromosome.tracts["end_bp"] - chromosome.tracts["start_bp"] + 1).astype(float)


def _switches(chromosome: Chromosome, people: int) -> Integers:
    """Where a person's two haplotypes trade ancestries, the phase went wrong and nothing switched."""
    rows, labels = chromosome.rows, chromosome.labels
    at = 1 + np.flatnonzero((np.diff(rows) == 0) & (np.diff(labels) != 0))
    at = at[np.lexsort([chromosome.start_cm[at], rows[at] // 2])]
    this, following = at[:-1], at[1:]
    traded = (rows[this] ^ 1 == rows[following]) & (np.diff(chromosome.start_cm[at]) <= PHASE_ERROR_CM)
    traded &= (labels[this] == labels[following - 1]) & (labels[this - 1] == labels[following])
    real = np.ones(len(at), bool)
    real[:-1][traded] = real[1:][traded] = False
    return np.bincount(rows[at[real]] // 2, minlength=people)
