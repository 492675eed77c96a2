"""What a fit allows for besides its fixed effects: relatives, and causal variants among the typed SNPs."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.core.run import Run
from admixlab.h2.fstc import UnknownFstc, fstc_by_class, fstc_of_frequencies, heterozygosity
from admixlab.io.snps import kept_snps, typed_snps
from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.stats.lmm.low_rank import NO_PAIRS
from admixlab.stats.snps import Snps, common_counts

FEWEST_SNPS = 100


@dataclass(frozen=True, eq=False)
class Typed:
    """`counts` [marker, person] of the common SNPs in a `fraction` of the genome, for all the run's people.

    frequencies: [marker, ancestry], of markers that were chosen for being informative.
    """

    counts: Array
    fraction: float
    frequencies: Floats | None
    identity: Hashable


@dataclass(frozen=True, eq=False)
class Adjustments:
    """For one set of people.

    pairs: [2, pair], the positions among them of relatives. contrasts: as `AncestryKinship` takes them.
    typed_local: the part of the typed SNPs' variance that true local ancestry explains, if it is known.
    """

    pairs: Integers
    contrasts: Floats | None
    typed: Typed | None
    typed_local: float | None


def typed_for(run: Run, given: Snps | None) -> Typed | None:
    """The run's own SNPs, or else the `given` ones."""
    kept, fraction = kept_snps(run), run.typed.fraction if run.typed else 1.0
    if kept is None and given and (typed := typed_snps(given.of(run.cohort.index))):
        everyone = np.arange(len(run.cohort))
        kept = Snps(typed.genotypes, typed.loci, run.cohort.index, everyone, given.identity)
        fraction = typed.fraction
    if kept is None:
        return None
    markers, counts = common_counts(kept.autosomal())
    if len(markers) < FEWEST_SNPS:
        return None
    fitted = run.marker_frequencies
    frequencies = None if fitted is None else fitted[markers.index]
    return Typed(counts, fraction, frequencies, kept.identity)


def typed_local(typed: Typed, run: Run, shares: Floats, ancestry: int | None) -> float | None:
    """Equation 10 for the typed SNPs themselves, on the variance that people's `shares` leave of them."""
    proportions = shares.mean(axis=0)
    if typed.frequencies is not None:
        fstc = fstc_of_frequencies(typed.frequencies, proportions, ancestry)
    else:
        try:
            fstc = fstc_by_class(run.references.allele_counts, proportions, ancestry).loc["common", "fstc"]
        except UnknownFstc:
            return None
    between = shares.var(axis=0).sum() if ancestry is None else 2 * shares[:, ancestry].var()
    return float(fstc * heterozygosity(proportions, ancestry) * (1 - fstc * between))


def pairs_among(pairs: pd.DataFrame | None, ids: pd.Index) -> Integers:
    """[2, pair]: positions in `ids`, with each pair once."""
    if pairs is None:
        return NO_PAIRS
    ends = np.sort([ids.get_indexer(pairs["first"]), ids.get_indexer(pairs["second"])], axis=0)
    return np.unique(ends[:, ends[0] >= 0], axis=1)
