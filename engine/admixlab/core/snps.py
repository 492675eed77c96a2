"""The SNPs that calls by haplotype were made at, and the phase that those calls belong to."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd

from admixlab.core.genome import chromosome_slices
from admixlab.core.study import MISSING, Study
from admixlab.runtime.arrays import Array, Integers
from admixlab.runtime.records import FOUR_PEOPLE
from admixlab.runtime.two_bits import unpack_codes

SAMPLED_PER_CHROMOSOME = 64


@dataclass(frozen=True, eq=False, repr=False)
class PhasedHere:
    """`Genotypes` at some `rows` of a study's markers, with each haplotype's alleles packed at two bits."""

    rows: Annotated[Integers, "snp"]
    first: Annotated[Array, "snp", "four_alleles"]
    second: Annotated[Array, "snp", "four_alleles"]
    people: int

    @property
    def phased(self) -> bool:
        return True

    def haplotypes(self, markers: Integers) -> Array:
        places = np.searchsorted(self.rows, markers)
        return np.stack(
            [unpack_codes(side[places], self.people) for side in (self.first, self.second)], axis=2
        )

    def counts(self, markers: Integers) -> Array:
        return np.minimum(self.haplotypes(markers).sum(axis=2, dtype=np.int8), MISSING)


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
    sampled_phase: Annotated[Array | None, "sampled_snp", FOUR_PEOPLE] = None

    @classmethod
    def of_phased(cls, study: Study) -> "CalledSnps":
        """For calls along the study's own haplotypes."""
        rows = _commonest(study)
        return cls(study.markers, sampled=rows, sampled_phase=phase_of(study.genotypes.haplotypes(rows)))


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
