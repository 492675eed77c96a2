"""The SNPs that calls by haplotype were made at, and the phase that those calls belong to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from typing import Annotated

import numpy as np
import pandas as pd
import xarray as xr

from admixlab.core.genome import chromosome_slices
from admixlab.core.study import MISSING, Study
from admixlab.runtime.arrays import Array, Integers, Selection, slices
from admixlab.runtime.lazy_arrays import lazy_variable
from admixlab.runtime.records import FOUR_PEOPLE
from admixlab.runtime.scratch import MINOR, Scratch
from admixlab.runtime.two_bits import pack_codes, unpack_codes

SAMPLED_PER_CHROMOSOME = 64
PHASE_DIMENSIONS = ("side", "marker", FOUR_PEOPLE)
BLOCK_CELLS = 2**23


@dataclass(frozen=True, eq=False, repr=False)
class PackedCounts:
    """`Genotypes` without phase, as `codes` [marker, four_people] at two bits. They may be on disk."""

    codes: xr.Variable
    people: int

    @classmethod
    def of_blocks(cls, blocks: Iterable[Array], most: int, people: int) -> "PackedCounts":
        """From blocks of counts [marker, person], with at `most` so many markers in all."""
        stored, filled = Scratch(share=MINOR).array({"marker": most, FOUR_PEOPLE: -(-people // 4)}), 0
        for counts in filter(len, blocks):
            stored.put(np.arange(filled, filled := filled + len(counts)), pack_codes(counts))
        return cls(stored.variable()[:filled], people)

    @classmethod
    def of(cls, read: Callable[[Integers], Array], rows: Integers, people: int) -> "PackedCounts":
        """What `read` gives at these `rows`."""
        blocks = slices(len(rows), BLOCK_CELLS // people + 1)
        return cls.of_blocks((read(rows[block]) for block in blocks), len(rows), people)

    @property
    def phased(self) -> bool:
        return False

    def counts(self, markers: Selection) -> Array:
        return unpack_codes(self.codes[markers].to_numpy(), self.people)

    def haplotypes(self, markers: Integers) -> Array:
        raise TypeError("These genotypes have no phase.")

    def of_people(self, people: slice) -> Array:
        """int8 [marker, person]."""
        packed, skipped = self.codes[:, people.start // 4 : -(-people.stop // 4)], people.start % 4
        return unpack_codes(packed.to_numpy(), skipped + people.stop - people.start)[:, skipped:]


@dataclass(frozen=True, eq=False, repr=False)
class PhasedHere:
    """`Genotypes` at some `rows` of a study's markers. They may still be on disk.

    `codes` are [side, marker, four_people]: each haplotype's alleles, at two bits.
    """

    rows: Annotated[Integers, "snp"]
    codes: xr.Variable
    people: int

    @classmethod
    def gathered(cls, read: Callable[[int, Integers], Array], markers: int, people: int) -> "PhasedHere":
        """`read` gives one side's alleles [marker, person]. Nothing is read until it is asked for."""

        def packed(sides: Integers, rows: Integers, columns: Integers) -> Array:
            out = np.empty((len(sides), len(rows), len(columns)), np.uint8)
            for place, block in product(range(len(sides)), slices(len(rows), BLOCK_CELLS // people + 1)):
                out[place, block] = pack_codes(read(sides[place], rows[block]))[:, columns]
            return out

        sizes = dict(zip(PHASE_DIMENSIONS, (2, markers, -(-people // 4)), strict=True))
        return cls(np.arange(markers), lazy_variable(sizes, np.uint8, packed), people)

    @property
    def phased(self) -> bool:
        return True

    def alleles(self, side: int, places: Integers) -> Array:
        """int8 [marker, person], at these places among the `rows`."""
        return unpack_codes(self.codes[side, places].to_numpy(), self.people)

    def haplotypes(self, markers: Integers) -> Array:
        places = np.searchsorted(self.rows, markers)
        return np.stack([self.alleles(side, places) for side in range(2)], axis=2)

    def counts(self, markers: Integers) -> Array:
        places = np.searchsorted(self.rows, markers)
        return np.minimum(self.alleles(0, places) + self.alleles(1, places), MISSING)


@dataclass(frozen=True, eq=False, repr=False)
class CalledSnps:
    """`markers` are rows of `Study.markers`.

    phased: the haplotypes of a cohort that came without phase and was phased here.
    sampled, sampled_phase: of a cohort that came phased, a few rows of `markers` and `phase_of` each. They
        show whether a file has the phase that the calls were made on.
    """

    markers: Annotated[pd.DataFrame, "snp"]
    phased: PhasedHere | None = None
    sampled: Annotated[Array | None, "sampled_snp"] = None
    sampled_phase: PackedCounts | None = None

    @classmethod
    def of_phased(cls, study: Study) -> "CalledSnps":
        """For calls along the study's own haplotypes."""
        rows = _commonest(study)
        phase = PackedCounts.of(
            lambda own: phase_of(study.genotypes.haplotypes(own)), rows, len(study.people)
        )
        return cls(study.markers, sampled=rows, sampled_phase=phase)

    def phase(self, rows: Integers) -> Array:
        """`phase_of` these rows of `markers`: MISSING where a run that came phased did not sample it."""
        if self.phased:
            return phase_of(self.phased.haplotypes(self.phased.rows[rows]))
        assert self.sampled is not None and self.sampled_phase is not None
        places = pd.Index(self.sampled).get_indexer(rows)
        phase = np.full((len(rows), self.sampled_phase.people), MISSING, np.int8)
        phase[places >= 0] = self.sampled_phase.counts(places[places >= 0])
        return phase


def phase_of(haplotypes: Array) -> Array:
    """[marker, person]: the first allele of each heterozygote, and MISSING for the rest."""
    first, second = haplotypes[..., 0], haplotypes[..., 1]
    return np.where(first + second == 1, first, MISSING).astype(np.int8)


def _commonest(study: Study) -> Integers:
    """In each stretch of the genome, the marker likeliest to be heterozygous."""
    minor = study.reference_counts.sum(axis=1).min(axis=1)
    stretches = [
        stretch
        for rows in chromosome_slices(study.markers).values()
        for stretch in np.array_split(np.arange(rows.start, rows.stop), SAMPLED_PER_CHROMOSOME)
    ]
    return np.array([stretch[minor[stretch].argmax()] for stretch in stretches if len(stretch)])
