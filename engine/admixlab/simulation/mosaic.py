"""Admixed people as mosaics of real, phased haplotypes."""

import numpy as np

from admixlab.core.settings.simulate import SimulateSettings
from admixlab.core.study import MISSING, GenotypeArray, References, Study
from admixlab.core.tracts import Genome, Tracts, run_lengths
from admixlab.runtime.arrays import Array, slices
from admixlab.runtime.errors import InputError
from admixlab.simulation.sources import Source


def real_haplotypes(study: Study, settings: SimulateSettings, rng: np.random.Generator) -> Source:
    """Split each ancestry's people at random into references and donors. Each tract copies one donor."""
    known = study.references
    if known is None or not known.genotypes.phased:
        raise InputError("Mosaics need phased reference people. Give them as a phased VCF, BCF or PGEN.")
    kept, donors = [], []
    for name in study.ancestries:
        people = rng.permutation(np.flatnonzero(known.people["ancestry"] == name))
        if len(people) <= settings.references:
            raise InputError(
                f"{name} has {len(people)} people, so {settings.references} references leave no donor. "
                "Ask for fewer references.",
                "references",
            )
        kept.append(people[: settings.references])
        donors.append(people[settings.references :])
    genome = Genome(study.markers)
    markers, sizes = len(study.markers), 2 * np.array([len(people) for people in donors])
    first_donor = sizes.cumsum() - sizes
    reference_people = np.sort(np.concatenate(kept))
    pool = np.empty((sizes.sum(), markers), np.int8)
    reference_alleles = np.empty((markers, len(reference_people), 2), np.int8)
    counts = np.empty((markers, len(kept), 2), np.int32)
    frequencies = np.empty((markers, len(kept)))
    male = (known.people["sex"] == "M").to_numpy()
    for rows in slices(markers, 4096):
        values = known.genotypes.haplotypes(np.arange(rows.start, rows.stop))
        pool[:, rows] = values.take(np.concatenate(donors), axis=1).reshape(len(values), -1).T
        reference_alleles[rows] = values.take(reference_people, axis=1)
        values[..., 1][np.ix_(genome.marker_places[rows] >= genome.x_start, male)] = MISSING
        for ancestry in range(len(kept)):
            counts[rows, ancestry] = _count(values.take(kept[ancestry], axis=1))
            donated = _count(values.take(donors[ancestry], axis=1))
            frequencies[rows, ancestry] = donated[:, 0] / donated.sum(axis=1).clip(1)

    def alleles(tracts: Tracts, rng: np.random.Generator) -> Array:
        donor = first_donor[tracts.ancestry] + rng.integers(sizes[tracts.ancestry])
        first, lengths = run_lengths(tracts.starts, genome.marker_places)
        pieces = zip(donor.tolist(), first.tolist(), (first + lengths).tolist(), strict=True)
        return np.concatenate([pool[row, start:stop] for row, start, stop in pieces]).reshape(-1, markers)

    references = References(known.people.iloc[reference_people], GenotypeArray(reference_alleles))
    return Source(genome, frequencies, alleles, counts, references if settings.references else None)


def _count(haplotypes: Array) -> Array:
    """[marker, 2]: the counted and the other allele."""
    return np.stack([np.count_nonzero(haplotypes == allele, axis=(1, 2)) for allele in (1, 0)], axis=1)
