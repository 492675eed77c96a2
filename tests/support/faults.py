"""Planting the faults that `check` should find."""

from dataclasses import replace

import numpy as np

from admixlab.ancestry.markers import information
from admixlab.ancestry.starting import reference_frequencies
from admixlab.core.study import MISSING, GenotypeArray

FAULTS = 5


def with_faults(study, seed, among=1500):
    """The study with FAULTS of each kind, and their ids by the check that should find them.

    Faulty markers are drawn from the `among` most informative.
    """
    rng = np.random.default_rng(seed)
    genotypes, people = study.genotypes.counts(np.arange(len(study.markers))).copy(), study.people.copy()
    counts, chrom = study.reference_counts.copy(), study.markers["chrom"].to_numpy()
    ranked = np.argsort(-information(reference_frequencies(counts)))
    swapped, moved = rng.permutation(ranked[chrom[ranked] != "X"][:among])[: 2 * FAULTS].reshape(2, -1)
    genotypes[swapped] = np.array([2, 1, 0, MISSING], np.int8)[genotypes[swapped]]
    # Each moved marker takes over the row of one on another chromosome.
    free = np.setdiff1d(np.flatnonzero(chrom != "X"), [swapped, moved])
    places = [
        rng.choice(part[chrom[part] != chrom[row]]) for row, part in zip(moved, _deal(free), strict=True)
    ]
    genotypes[places], counts[places] = genotypes[moved], counts[moved]

    missexed, originals, copies = rng.permutation(len(people))[: 3 * FAULTS].reshape(3, -1)
    people.iloc[copies] = people.iloc[originals].to_numpy()
    noise = rng.random((len(genotypes), FAULTS))
    retyped = np.where(noise < 0.01, rng.integers(3, size=noise.shape), genotypes[:, originals])
    genotypes[:, copies] = np.where(noise > 0.95, MISSING, retyped)
    ids = study.markers["id"].to_numpy()
    planted = {"freqcheck": ids[swapped], "mapcheck": ids[places], "duplicates": people.index[copies]}
    if (chrom == "X").any():
        people.loc[people.index[missexed], "sex"] = np.where(people["sex"].iloc[missexed] == "M", "F", "M")
        planted["sex"] = people.index[missexed]
    faulty = replace(study, people=people, genotypes=GenotypeArray(genotypes), reference_counts=counts)
    return faulty.without(markers=ids[moved]), {name: set(found) for name, found in planted.items()}


def _deal(rows):
    return [rows[start::FAULTS] for start in range(FAULTS)]
