"""Mosaics of held-out reference people, made like the cohort, whose known ancestry measures the evidence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.ancestry.references.panel import Panel
from admixlab.ancestry.references.targets import Group, Targets
from admixlab.core.study import MISSING, GenotypeArray, Genotypes
from admixlab.core.tracts import Genome, Tracts, draw_ancestry, draw_starts, spread
from admixlab.runtime.arrays import Array, Floats, Integers, slices

PEOPLE = 96
WRONG_ALLELES = 0.001
RAREST = 0.03  # of any ancestry in a mosaic, so that its accuracy can be measured
_DONORS = 12  # of each ancestry, if there are so many; with fewer, learning fits their quirks
_LONG_GAP_CM = 0.3


@dataclass(frozen=True, eq=False)
class Likeness:
    """What mosaics take from the cohort: some people's `proportions`, and `phase_errors` per Morgan."""

    proportions: Floats
    generations: float
    phase_errors: float


@dataclass(frozen=True, eq=False)
class Mosaics:
    """Each group of the `targets` was made from the fold of references that it leaves out."""

    targets: Targets
    proportions: Floats
    generations: float
    genome: Genome
    tracts: Tracts

    def copies(self, loci: pd.DataFrame) -> Array:
        """int8 [ancestry, person, locus]."""
        truth = self.tracts.at(self.genome.places(loci)).reshape(PEOPLE, 2, -1)
        return np.stack([(truth == k).sum(axis=1, dtype=np.int8) for k in range(self.proportions.shape[1])])

    def changes(self) -> tuple[int, float]:
        """How often ancestry changes, and how often each generation was expected to change it."""
        starts = 2 * PEOPLE * len(self.genome.names)
        morgans = np.sum(self.genome.last_cm - self.genome.first_cm) / 100
        expected = 2 * morgans * (1 - np.square(self.proportions).sum(axis=1)).sum()
        return len(self.tracts.merged(self.genome).starts) - starts, float(expected)


def make_mosaics(
    panel: Panel,
    folds: list[Integers],
    true_phase: bool,
    cohort: Genotypes,
    like: Likeness,
    rng: np.random.Generator,
) -> Mosaics:
    """They are phased if the cohort is. `true_phase`: the panel's phase holds over a chromosome."""
    markers, k, genome = panel.markers, panel.ancestries, Genome(panel.markers)
    proportions = np.maximum(like.proportions[np.arange(PEOPLE) % len(like.proportions)], RAREST)
    proportions /= proportions.sum(axis=1, keepdims=True)
    starts = draw_starts(genome, np.full((2 * PEOPLE, 2), like.generations), rng)
    tracts = draw_ancestry(genome, starts, proportions.repeat(4, axis=0).reshape(-1, 2, k), rng)
    groups = _groups(panel, folds)
    columns = _donors(panel, groups, tracts, true_phase, rng)
    cm, rows = markers["cm"].to_numpy(), markers["row"].to_numpy()
    gaps = abs(np.diff(cm, prepend=0))
    # Without true phase, a donor's haplotypes change places at random across long gaps. Phasing there has
    # only ancestry to go by, and makes one haplotype too typical of it and the other too little.
    runs = np.cumsum((gaps > _LONG_GAP_CM) & (not true_phase))
    swaps = rng.integers(2, size=(runs[-1] + 1, PEOPLE), dtype=np.int8).repeat(2, axis=1)
    errors = draw_starts(genome, np.full((PEOPLE, 2), like.phase_errors * cohort.phased), rng)
    haplotypes = np.full((rows[-1] + 1, PEOPLE, 2), MISSING, np.int8)
    for block in slices(len(markers), 4096):
        places = genome.marker_places[block]
        sources = spread(starts, columns, places).T ^ swaps[runs[block]]
        traded = spread(errors, np.arange(len(errors)) % 2 == 1, places).T
        alleles = np.take_along_axis(panel.haplotypes(block), sources, axis=1)
        alleles.ravel()[rng.integers(alleles.size, size=rng.poisson(WRONG_ALLELES * alleles.size))] ^= 1
        pairs = np.ascontiguousarray(alleles).view(np.uint16)  # as one number each, they trade much faster
        pairs = np.where(traded, pairs.byteswap(), pairs)
        alleles = np.ascontiguousarray(pairs).view(np.int8).reshape(-1, PEOPLE, 2)
        # Each mosaic lacks the calls that someone in the cohort lacks.
        calls = cohort.counts(rows[block])
        alleles[calls[:, np.arange(PEOPLE) * calls.shape[1] // PEOPLE] == MISSING] = MISSING
        haplotypes[rows[block]] = alleles
    genotypes = GenotypeArray(haplotypes)
    if not cohort.phased:
        genotypes = GenotypeArray(genotypes.counts(np.arange(len(haplotypes))))
    return Mosaics(
        Targets(genotypes, np.full(PEOPLE, 2, np.int8), groups), proportions, like.generations, genome, tracts
    )


def _groups(panel: Panel, folds: list[Integers]) -> list[Group]:
    """The mosaics, shared among as many folds as it takes to have enough donors."""
    fewest = np.bincount(panel.ancestry[np.isin(panel.people, folds[0])]).min()
    used = folds[: -(-_DONORS // fewest)]
    return [
        Group(people, fold)
        for people, fold in zip(slices(PEOPLE, -(-PEOPLE // len(used))), used, strict=True)
    ]


def _donors(
    panel: Panel, groups: list[Group], tracts: Tracts, true_phase: bool, rng: np.random.Generator
) -> Array:
    """The panel's haplotype that each tract copies.

    Without true phase a mosaic has one donor of each ancestry, so that a stretch of one ancestry is sound.
    """
    person, side = np.divmod(tracts.haplotypes, 2)
    columns = np.empty(len(person), np.int32)
    for group in groups:
        for k in range(panel.ancestries):
            donors = np.flatnonzero(np.isin(panel.people, group.left_out) & (panel.ancestry == k))
            own = (person >= group.people.start) & (person < group.people.stop) & (tracts.ancestry == k)
            if true_phase:
                columns[own] = 2 * rng.choice(donors, own.sum()) + rng.integers(2, size=own.sum())
            else:
                columns[own] = 2 * rng.choice(donors, PEOPLE)[person[own]] + side[own]
    return columns
