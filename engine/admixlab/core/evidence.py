"""The HMM's emissions: a likelihood for each person, locus and pair of ancestries."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pandas as pd

from admixlab.core.study import MISSING
from admixlab.runtime.arrays import Array, Floats, Mask
from admixlab.runtime.records import FOUR_PEOPLE

SMALLEST_CODE = 8  # a likelihood ratio of a million: no one locus settles ancestry


@dataclass(frozen=True, eq=False)
class MarkerEvidence:
    """Independent markers, whose likelihoods follow from ancestral frequencies (Patterson's A1).

    loci: the chosen rows of `Study.markers`. genotypes: int8 [marker, person], as in the Study.
    """

    loci: Annotated[pd.DataFrame, "marker"]
    genotypes: Annotated[Array, "marker", FOUR_PEOPLE]
    reference_counts: Annotated[Array, "marker", "ancestry", "allele"]
    x_ploidy: Annotated[Array, "person"]

    def blank(self, rows: slice) -> Mask:
        """[locus, person]: where there is no evidence."""
        return self.genotypes[rows] == MISSING

    def of(self, people: slice) -> "MarkerEvidence":
        return replace(self, genotypes=self.genotypes[:, people], x_ploidy=self.x_ploidy[people])


@dataclass(frozen=True, eq=False)
class WindowEvidence:
    """Fixed likelihoods: uint8 [locus, pair, person], from `encode_likelihoods`.

    Pairs are unordered, as `np.triu_indices(ancestries)` lists them, and a likelihood is that of the
    genotypes given the pair. For a haploid X, pair (k, k) stands for ancestry k.
    visibility: the fraction of the changes of ancestry that this evidence shows, by which the HMM multiplies
        generations. Short tracts go unseen, and noise passes for tracts.
    """

    loci: Annotated[pd.DataFrame, "window"]
    codes: Annotated[Array, "window", "pair", "sampled_person"]
    x_ploidy: Annotated[Array, "sampled_person"]
    visibility: float = 1.0

    def blank(self, rows: slice) -> Mask:
        return self.codes[rows].min(axis=1) == 255

    def of(self, people: slice) -> "WindowEvidence":
        return replace(self, codes=self.codes[..., people], x_ploidy=self.x_ploidy[people])


@dataclass(frozen=True, eq=False)
class HaplotypeEvidence:
    """Fixed likelihoods of each of a person's haplotypes, from `encode_likelihoods`. A male's X is the first.

    cell_cm: the spacing of the calls. generations: the cohort's, roughly. phase_errors: per Morgan.
    windows: `WindowEvidence.codes` at the same loci, where they add to what poor phase shows.
    visibility: as for windows, once phase is set aside for the sampler.
    sampler_offsets: added then, for each cM of each ancestry. Without phase, two copies of an ancestry that
        lies between two others gain on one copy of each.
    mixed_offsets: likewise, for each cM with just one copy of each ancestry. A match runs on over many cells,
        so a cell alone shows too little of how two haplotypes differ, and people would seem less admixed.
    """

    loci: Annotated[pd.DataFrame, "cell"]
    codes: Annotated[Array, "cell", "haplotype", "ancestry", "sampled_person"]
    x_ploidy: Annotated[Array, "sampled_person"]
    cell_cm: float
    generations: float
    phase_errors: float
    windows: Annotated[Array | None, "cell", "pair", "sampled_person"] = None
    visibility: float = 1.0
    sampler_offsets: tuple[float, ...] = ()
    mixed_offsets: tuple[float, ...] = ()

    def blank(self, rows: slice) -> Mask:
        return self.codes[rows].min(axis=(1, 2)) == 255

    def of(self, people: slice) -> "HaplotypeEvidence":
        windows = None if self.windows is None else self.windows[..., people]
        return replace(self, codes=self.codes[..., people], x_ploidy=self.x_ploidy[people], windows=windows)


@dataclass(frozen=True, eq=False)
class TractCounts:
    """All that known tracts say of proportions and generations. The first axis is the autosomes, then X.

    tracts, morgans: [2, person, ancestry], their number and total length. changes: [2, person].
    """

    loci: pd.DataFrame
    tracts: Floats
    changes: Floats
    morgans: Floats
    x_ploidy: Array
    visibility: float


Evidence = MarkerEvidence | WindowEvidence | HaplotypeEvidence
SampledEvidence = MarkerEvidence | WindowEvidence | TractCounts


@dataclass(frozen=True)
class Tuning:
    """How the evidence was made, and how good it is.

    expected_r2: by ancestry. generations_error: the s.d. of the log of `visibility`.
    windows, haplotypes: the settings learnt for each kind of evidence that is used.
    error_ratios: by ancestry, 1 - r2 in mosaics of held-out references over what their probabilities implied.
    """

    expected_r2: dict[str, float]
    generations_error: float = 0.0
    windows: dict[str, float] | None = None
    haplotypes: dict[str, float] | None = None
    error_ratios: tuple[float, ...] = ()


def encode_likelihoods(log_likelihoods: Floats) -> Array:
    """Bytes for natural logs [..., state, person]: the fourth root of each, relative to the best state."""
    relative = log_likelihoods - log_likelihoods.max(axis=-2, keepdims=True)
    relative /= 4
    np.exp(relative, out=relative)
    relative *= 255
    return np.rint(relative, out=relative).clip(SMALLEST_CODE, 255, out=relative).astype(np.uint8)


def decode_likelihoods(codes: Array) -> Floats:
    return 4 * np.log(codes * np.float32(1 / 255))


def x_ploidy(people: pd.DataFrame) -> Array:
    """Copies of X. A person of unknown sex is taken to have two."""
    return np.where(people["sex"] == "M", 1, 2).astype(np.int8)
