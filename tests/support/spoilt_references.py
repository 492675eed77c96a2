"""References that are mislabelled and admixed, beside the clean ones that they were made from."""

from dataclasses import replace

import numpy as np

from admixlab.core.study import GenotypeArray, References
from admixlab.core.tracts import Genome, draw_ancestry, draw_starts
from admixlab.h2.fstc import fstc_by_class
from admixlab.io.frequencies import reference_counts


def with_references(study, people, haplotypes, phased=True):
    genotypes = GenotypeArray(haplotypes)
    references = References(people, genotypes if phased else GenotypeArray(genotypes.counts(slice(None))))
    return replace(
        study,
        references=references,
        reference_counts=reference_counts(references, study.markers, study.ancestries),
    )


def clean_and_spoilt(study, each, foreign=0.25, phased=True):
    """`each` people of every ancestry. Then the first ancestry's get tracts from the second's other people,
    and a tenth of the last ancestry's are replaced by those too. Returns both, and the ids replaced.
    """
    rng, people = np.random.default_rng(1), study.references.people.assign(sex="F")
    values = study.references.genotypes.haplotypes(np.arange(len(study.markers)))
    members = [np.flatnonzero(people["ancestry"] == name) for name in study.ancestries]
    kept, spare = np.concatenate([own[:each] for own in members]), members[1][each:]
    genome, spoilt = Genome(study.markers), values[:, kept]
    starts = draw_starts(genome, np.full((2 * each, 2), 8.0), rng)
    proportions = (
        rng.dirichlet(12 * np.array([1 - foreign, foreign]), each).repeat(4, axis=0).reshape(-1, 2, 2)
    )
    borrowed = (
        draw_ancestry(genome, starts, proportions, rng).at(genome.marker_places).T.reshape(-1, each, 2) == 1
    )
    donors, wrong = spare[each // 10 :], spare[: each // 10]
    sides = values[:, donors].reshape(len(values), -1)[:, rng.integers(2 * len(donors), size=(each, 2))]
    spoilt[:, :each] = np.where(borrowed, sides, spoilt[:, :each])
    spoilt[:, -len(wrong) :] = values[:, wrong]
    clean, spoilt = (
        with_references(study, people.iloc[kept], own, phased) for own in (values[:, kept], spoilt)
    )
    return clean, spoilt, people.index[kept[-len(wrong) :]]


def fstc_of(counts):
    """Between the first ancestry and the rest, in a cohort that has as much of each."""
    equal = np.full(counts.shape[1], 1 / counts.shape[1])
    return fstc_by_class(counts, equal, 0)["fstc"].iloc[0]
