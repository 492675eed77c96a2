"""What the HMM sees: a likelihood for each person, locus and pair of ancestries."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import Array, Floats

SMALLEST_CODE = 8  # a likelihood ratio of a million: no one locus settles ancestry


@dataclass(frozen=True, eq=False)
class MarkerEvidence:
    """Independent markers, whose likelihoods follow from ancestral frequencies (Patterson's A1).

    loci: the chosen rows of `Study.markers`. genotypes: int8 [marker, person], as in the Study.
    """

    loci: pd.DataFrame
    genotypes: Array
    reference_counts: Array
    x_ploidy: Array


@dataclass(frozen=True, eq=False)
class WindowEvidence:
    """Fixed likelihoods: uint8 [locus, pair, person], from `encode_likelihoods`.

    Pairs are unordered, as `np.triu_indices(ancestries)` lists them, and a likelihood is that of the
    genotypes given the pair. For a haploid X, pair (k, k) stands for ancestry k.
    """

    loci: pd.DataFrame
    codes: Array
    x_ploidy: Array


Evidence = MarkerEvidence | WindowEvidence


@dataclass(frozen=True)
class PreparedEvidence:
    """A cohort's evidence, with what was learnt while making it.

    held_out: evidence at the same loci for `held_out_ancestry` (a position each) reference people, each
        scored against a panel without them.
    details: JSON values for the run.
    """

    cohort: Evidence
    held_out: WindowEvidence | None = None
    held_out_ancestry: Array | None = None
    summary: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)


def encode_likelihoods(log_likelihoods: Floats) -> Array:
    """Bytes for natural logs [locus, pair, person]: the fourth root of each, relative to the best pair."""
    relative = log_likelihoods - log_likelihoods.max(axis=1, keepdims=True)
    return np.rint(255 * np.exp(relative / 4)).clip(SMALLEST_CODE, 255).astype(np.uint8)


def x_ploidy(people: pd.DataFrame) -> Array:
    """Copies of X. A person of unknown sex is taken to have two."""
    return np.where(people["sex"] == "M", 1, 2).astype(np.int8)
