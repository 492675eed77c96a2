"""Studies whose references are missing, small or distant."""

from dataclasses import replace

import numpy as np

from admixlab.core.study import GenotypeSubset, References
from admixlab.io.frequencies import reference_counts
from tests.support import dense_keys as keys


def keeping(study, kept, ancestries=None):
    """With only the reference people of this mask."""
    ancestries, people = ancestries or study.ancestries, np.flatnonzero(kept)
    genotypes = GenotypeSubset(study.references.genotypes, np.arange(len(study.markers)), people)
    references = References(study.references.people.iloc[people], genotypes)
    counts = reference_counts(references, study.markers, ancestries)
    return replace(study, ancestries=ancestries, references=references, reference_counts=counts)


def without_reference(study, name):
    others = tuple(each for each in study.ancestries if each != name)
    if study.references:
        return keeping(study, study.references.people["ancestry"] != name, others)
    counts = np.delete(study.reference_counts, study.ancestries.index(name), axis=1)
    return replace(study, ancestries=others, reference_counts=counts)


def with_small_reference(study, name, size):
    people = study.references.people
    return keeping(study, (people["ancestry"] != name) | (people.groupby("ancestry").cumcount() < size))


def true_r2(run, simulation, study=None):
    """By the position of each ancestry, since one that was learnt has another name."""
    loci = (study or simulation.study).markers.query("chrom != 'X'").iloc[::3]
    return np.array(
        [
            keys.r2(keys.dosage_at(run, loci, name), simulation.truth.copies(loci, k))[0]
            for k, name in enumerate(run.ancestries)
        ]
    )
