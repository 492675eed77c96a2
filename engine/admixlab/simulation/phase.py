"""Phase errors: places where a person's two haplotypes, as written, change places."""

import numpy as np

from admixlab.core.tracts import PLACE_BITS, PLACE_MASK, Genome, Tracts, draw_starts
from admixlab.runtime.arrays import Array, Integers, Mask


def draw_swaps(genome: Genome, per_cm: float, male: Mask, rng: np.random.Generator) -> Tracts:
    """A row for each person, whose value is 1 where the haplotypes are swapped. A male's X has no phase."""
    starts = draw_starts(genome, 100 * per_cm * np.column_stack([np.ones(len(male)), ~male]), rng)
    order = np.arange(len(starts))
    chromosome_start = np.maximum.accumulate(np.where(np.isin(starts & PLACE_MASK, genome.starts), order, 0))
    return Tracts(starts, ((order - chromosome_start) % 2).astype(np.int8))


def swapped_alleles(alleles: Array, swaps: Tracts, genome: Genome) -> Array:
    """`alleles` and the result are [person, 2, marker]."""
    return np.where(swaps.at(genome.marker_places)[:, None], alleles[:, ::-1], alleles)


def swapped_tracts(tracts: Tracts, swaps: Tracts, genome: Genome) -> Tracts:
    people = np.concatenate([tracts.haplotypes // 2, swaps.haplotypes])
    places = np.concatenate([tracts.places, swaps.places])
    starts = np.unique([_starts(2 * people + haplotype, places) for haplotype in (0, 1)])
    haplotypes, places = starts >> PLACE_BITS, starts & PLACE_MASK
    sources = haplotypes ^ swaps.ancestry[swaps.covering(haplotypes // 2, places)]
    return Tracts(starts, tracts.ancestry[tracts.covering(sources, places)]).merged(genome)


def _starts(haplotypes: Integers, places: Integers) -> Integers:
    return (haplotypes << PLACE_BITS) + places
