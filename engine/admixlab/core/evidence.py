"""The HMM's emissions: a likelihood for each person, locus and pair of ancestries."""

from dataclasses import dataclass, field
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


@dataclass(frozen=True, eq=False)
class WindowEvidence:
    """Fixed likelihoods: uint8 [locus, pair, person], from `encode_likelihoods`.

    Pairs are unordered, as `np.triu_indices(ancestries)` lists them, and a likelihood is that of the
    genotypes given the pair. For a haploid X, pair (k, k) stands for ancestry k.
    """

    loci: Annotated[pd.DataFrame, "window"]
    codes: Annotated[Array, "window", "pair", "person"]
    x_ploidy: Annotated[Array, "person"]

    def blank(self, rows: slice) -> Mask:
        return self.codes[rows].min(axis=1) == 255


Evidence = MarkerEvidence | WindowEvidence


@dataclass(frozen=True, eq=False)
class HeldOutEvidence:
    """Reference people of known `ancestry` (a position each), each scored against a panel without them."""

    codes: Annotated[Array, "window", "pair", "reference"]
    x_ploidy: Annotated[Array, "reference"]
    ancestry: Annotated[Array, "reference"]


@dataclass(frozen=True)
class WindowFit:
    """The windows that did best on mosaics of held-out references, and each ancestry's r2 there."""

    width: int
    max_r2: float
    mismatch: float
    scale: float
    cell_cm: float
    phased_references: bool
    expected_r2: dict[str, float]


@dataclass(frozen=True)
class PreparedEvidence:
    """A cohort's evidence, that of held-out references at the same loci, and what was learnt on the way."""

    cohort: Evidence
    held_out: HeldOutEvidence | None = None
    windows: WindowFit | None = None
    summary: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def encode_likelihoods(log_likelihoods: Floats) -> Array:
    """Bytes for natural logs [locus, pair, person]: the fourth root of each, relative to the best pair."""
    relative = log_likelihoods - log_likelihoods.max(axis=1, keepdims=True)
    return np.rint(255 * np.exp(relative / 4)).clip(SMALLEST_CODE, 255).astype(np.uint8)


def x_ploidy(people: pd.DataFrame) -> Array:
    """Copies of X. A person of unknown sex is taken to have two."""
    return np.where(people["sex"] == "M", 1, 2).astype(np.int8)
