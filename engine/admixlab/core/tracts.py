"""Ancestry along haplotypes, kept as the points where it may change."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.core.genome import X, chromosome_slices
from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.runtime.errors import InputError

STEPS_PER_CM = 100_000
PLACE_BITS = 36
PLACE_MASK = 2**PLACE_BITS - 1


class Genome:
    """The span of a table of markers, with the chromosomes end to end. A place is a step along it."""

    def __init__(self, markers: pd.DataFrame) -> None:
        self.markers = markers
        self._rows = chromosome_slices(markers)
        self.names = pd.Index(list(self._rows))
        cm = markers["cm"].to_numpy()
        self.first_cm = cm[[rows.start for rows in self._rows.values()]]
        self.last_cm = cm[[rows.stop - 1 for rows in self._rows.values()]]
        self.sizes = np.rint((self.last_cm - self.first_cm) * STEPS_PER_CM).astype(np.int64) + 1
        self.starts = self.sizes.cumsum() - self.sizes
        self.size = int(self.sizes.sum())
        self.x_start = int(self.starts[-1]) if self.names[-1] == X else self.size
        self.marker_places = self.places(markers)

    def places(self, loci: pd.DataFrame) -> Integers:
        """The place of each locus. One beyond a chromosome's end is at that end."""
        chromosome = self.names.get_indexer(loci["chrom"])
        if (chromosome < 0).any():
            unknown = loci["chrom"].iloc[chromosome.argmin()]
            raise InputError(f"No chromosome {unknown} is simulated. Choose from: {', '.join(self.names)}.")
        steps = np.rint((loci["cm"].to_numpy() - self.first_cm[chromosome]) * STEPS_PER_CM).astype(np.int64)
        return self.starts[chromosome] + steps.clip(0, self.sizes[chromosome] - 1)

    def chromosomes(self, places: Integers) -> Integers:
        return np.searchsorted(self.starts, places, side="right") - 1

    def loci(self, places: Integers) -> pd.DataFrame:
        chromosome = self.chromosomes(places)
        cm = self.first_cm[chromosome] + (places - self.starts[chromosome]) / STEPS_PER_CM
        bp = np.interp(places, self.marker_places, self.markers["bp"]).round().astype(np.int64)
        return pd.DataFrame({"chrom": self.names[chromosome], "bp": bp, "cm": cm})


@dataclass(frozen=True, eq=False)
class Tracts:
    """Sorted `starts`, each a haplotype shifted by PLACE_BITS plus a place, and each tract's `ancestry`.

    Person i has haplotypes 2i and 2i + 1. A tract starts at the start of every chromosome.
    """

    starts: Integers
    ancestry: Array

    @property
    def haplotypes(self) -> Integers:
        return self.starts >> PLACE_BITS

    @property
    def places(self) -> Integers:
        return self.starts & PLACE_MASK

    def covering(self, haplotypes: Integers, place: int | Integers) -> Integers:
        """The tract of each of `haplotypes` that holds `place`."""
        return np.searchsorted(self.starts, (haplotypes << PLACE_BITS) + place, side="right") - 1

    def of_people(self, people: slice) -> "Tracts":
        """The tracts of consecutive people, numbered from zero."""
        edges = np.array([people.start, people.stop]) << (PLACE_BITS + 1)
        rows = slice(*np.searchsorted(self.starts, edges))
        return Tracts(self.starts[rows] - edges[0], self.ancestry[rows])

    def at(self, places: Integers) -> Array:
        """The ancestry [haplotype, place] at sorted places."""
        return spread(self.starts, self.ancestry, places)

    def merged(self, genome: Genome) -> "Tracts":
        """Without the crossovers that change nothing."""
        keep = np.zeros(len(self.starts), bool)
        keep[1:] = self.ancestry[1:] != self.ancestry[:-1]
        haplotypes = np.arange((self.starts[-1] >> PLACE_BITS) + 1)
        keep[np.searchsorted(self.starts, (haplotypes[:, None] << PLACE_BITS) + genome.starts)] = True
        return Tracts(self.starts[keep], self.ancestry[keep])


def run_lengths(starts: Integers, places: Integers) -> tuple[Integers, Integers]:
    """For each tract, the first of the sorted `places` that it may hold, and how many it holds."""
    first = np.searchsorted(places, starts & PLACE_MASK)
    haplotypes = starts >> PLACE_BITS
    return first, np.diff(haplotypes * len(places) + first, append=(haplotypes[-1] + 1) * len(places))


def spread(starts: Integers, values: Array, places: Integers) -> Array:
    """Each tract's value at the sorted places that it holds: [haplotype, place]."""
    return np.repeat(values, run_lengths(starts, places)[1]).reshape(-1, len(places))


def draw_starts(genome: Genome, rates: Floats, rng: np.random.Generator) -> Integers:
    """The starts of tracts, given crossovers per Morgan [haplotype, 2] on the autosomes and on X."""
    haplotypes = np.arange(len(rates)) << PLACE_BITS
    starts = [(haplotypes[:, None] + genome.starts).ravel()]
    for rate, (low, high) in zip(rates.T, [(0, genome.x_start), (genome.x_start, genome.size)], strict=True):
        owners = np.repeat(haplotypes, rng.poisson(rate * (high - low) / (100 * STEPS_PER_CM)))
        starts.append(owners + rng.integers(low, high, len(owners)))
    ordered = np.sort(np.concatenate(starts))
    return ordered[np.diff(ordered, prepend=-1) > 0]


def draw_ancestry(genome: Genome, starts: Integers, proportions: Floats, rng: np.random.Generator) -> Tracts:
    """Give each tract an ancestry from proportions [haplotype, 2, ancestry] on the autosomes and on X."""
    rows = 2 * (starts >> PLACE_BITS) + ((starts & PLACE_MASK) >= genome.x_start)
    return Tracts(starts, draw_categories(proportions.reshape(-1, proportions.shape[-1]), rows, rng))


def draw_categories(weights: Floats, rows: Integers, rng: np.random.Generator) -> Array:
    """A column of `weights` for each of `rows`, in proportion to that row's weights."""
    totals = weights.cumsum(axis=1)
    uniform = rng.random(len(rows))
    chosen: Array = np.zeros(len(rows), np.int8 if weights.shape[1] < 128 else np.int16)
    for edges in (totals[:, :-1] / totals[:, -1:]).T:
        chosen += uniform >= edges[rows]
    return chosen
