"""Pairing the cohort's markers with those of references in other files."""

import numpy as np
import pandas as pd

from admixlab.io.genotypes.file import UNKNOWN_ALLELE
from admixlab.io.summary import Summary
from admixlab.runtime.arrays import Array, Integers, Mask
from admixlab.runtime.errors import InputError

LEAST_OVERLAP = 0.05
MOST_MISMATCHES = 0.25
MOST_STRAY_STRANDS = 0.001
FEWEST_FOR_STRAND = 20
COMPLEMENT = {"A": "T", "C": "G", "G": "C", "T": "A"}


def paired(cohort: pd.DataFrame, reference: pd.DataFrame, files: str, summary: Summary) -> pd.DataFrame:
    """The cohort's markers that the references share, with their alleles on the cohort's strand, and:

    `partner`, the references' row in their file; `swapped`, whether the cohort counts their other allele;
    `ambiguous`, whether that rests on both files being on the same strand (A/T and C/G markers).
    """
    named = [(table[["counted", "other"]] != UNKNOWN_ALLELE).any(axis=None) for table in (cohort, reference)]
    if named[0] != named[1]:
        raise InputError(
            f"Only one of {files} names its alleles, so nothing shows which allele the other counts. Add the"
            " two allele columns to its marker file."
        )
    partners = _partners(cohort, reference, files, summary)
    smaller = min(len(cohort), len(reference))
    cohort = summary.drop(cohort, partners < 0, "markers dropped: not in the references")
    theirs = reference.iloc[partners[partners >= 0]]
    cohort = cohort.assign(partner=theirs.index, swapped=False, ambiguous=False)
    fits = _fits(cohort, theirs)
    matching = fits.any(axis=(0, 1))
    if matching.sum() < max(LEAST_OVERLAP * smaller, (1 - MOST_MISMATCHES) * len(cohort), 1):
        raise InputError(
            f"{files} share only {len(cohort):,} of a possible {smaller:,} markers, {matching.sum():,} of"
            " them with the same alleles. They are probably on different genome builds, or hold different"
            " chromosomes. Lift one over, or give both the same marker ids."
        )
    if not named[0]:
        summary.notes.append(f"Neither of {files} names alleles; both are taken to count the same one.")
        return cohort
    return _oriented(cohort, theirs, fits, summary)


def _partners(cohort: pd.DataFrame, reference: pd.DataFrame, files: str, summary: Summary) -> Integers:
    """Each marker's place among the references' markers, or -1: by position, unless ids pair more."""
    by_id = _look_up(cohort["id"].to_numpy(object), reference["id"].to_numpy(object))
    by_id[cohort["id"] == "."] = -1
    if "bp" not in reference:
        return by_id
    chromosomes = pd.Index(cohort["chrom"].unique())
    ours, theirs = (chromosomes.get_indexer(table["chrom"]) for table in (cohort, reference))
    by_position = _look_up(ours << 41 | cohort["bp"].to_numpy(), theirs << 41 | reference["bp"].to_numpy())
    by_id[np.append(theirs, -1)[by_id] != ours] = -1

    def agreeing(partners: Integers) -> int:
        found = partners >= 0
        return int(_fits(cohort[found], reference.iloc[partners[found]]).any(axis=(0, 1)).sum())

    moved = (by_id >= 0) & (by_id != by_position)
    if moved.sum() < 0.1 * (by_id >= 0).sum():
        spare = moved & (by_position < 0) & ~np.isin(by_id, by_position)
        summary.count("markers matched by id, at another position", spare.sum())
        return np.where(spare, by_id, by_position)
    if not moved.any() or agreeing(by_position) >= agreeing(by_id) / 2:
        return by_position
    summary.count("markers matched by id, at another position", moved.sum())
    summary.notes.append(
        f"{files} seem to be on different genome builds. Markers were matched by id and keep the cohort's"
        " positions, so any map that is given must be of the cohort's build."
    )
    return by_id


def _look_up(wanted: Array, known: Array) -> Integers:
    """Positions in `known`, or -1 for a key that is absent, or repeated on either side."""
    single = np.flatnonzero(~pd.Index(known).duplicated(keep=False))
    found = np.append(single, -1)[pd.Index(known[single]).get_indexer(pd.Index(wanted))]
    return np.where(pd.Index(wanted).duplicated(keep=False), -1, found)


def _fits(ours: pd.DataFrame, theirs: pd.DataFrame) -> Mask:
    """[flipped, swapped, marker]: whether the alleles agree after each change. An unknown allele fits any."""
    columns = [table[name].to_numpy(object) for table in (ours, theirs) for name in ("counted", "other")]
    codes, letters = pd.factorize(np.concatenate([[UNKNOWN_ALLELE, *COMPLEMENT], *columns], dtype=object))
    complement = pd.Index(letters).get_indexer([COMPLEMENT.get(letter, letter) for letter in letters])
    own, other = codes[1 + len(COMPLEMENT) :].reshape(2, 2, -1)

    def agree(alleles: Integers) -> Mask:
        return ((alleles == other) | (alleles == 0) | (other == 0)).all(axis=0)

    fits = np.array([[agree(strand), agree(strand[::-1])] for strand in (own, complement[own])])
    return fits & ~fits.all(axis=1, keepdims=True)


def _oriented(cohort: pd.DataFrame, theirs: pd.DataFrame, fits: Mask, summary: Summary) -> pd.DataFrame:
    direct, reverse = fits[:, 0] | fits[:, 1]
    ambiguous = direct & reverse & (fits[0, 1] != fits[1, 1])
    only_direct, only_reverse = (direct & ~reverse).sum(), (reverse & ~direct).sum()
    flipped, swapped = _flipped_and_swapped(fits)
    alleles = {
        name: theirs[name].mask(flipped, theirs[name].replace(COMPLEMENT)).to_numpy()
        for name in ("counted", "other")
    }
    cohort = cohort.assign(**alleles, swapped=swapped, flipped=flipped, ambiguous=ambiguous)
    cohort = summary.drop(cohort, ~(direct | reverse), "markers dropped: alleles differ from the references'")
    if not strands_agree(only_direct + only_reverse, min(only_direct, only_reverse)):
        cohort = without_ambiguous(cohort, summary)
    summary.count("markers mended: alleles swapped", cohort["swapped"].sum())
    summary.count("markers mended: strand flipped", cohort["flipped"].sum())
    return cohort


def strands_agree(telling: int, stray: int) -> bool:
    """Whether A/T and C/G markers can be trusted, given how many of the others lie on the other strand."""
    return telling >= FEWEST_FOR_STRAND and stray <= MOST_STRAY_STRANDS * telling


def counts_other_allele(ours: pd.DataFrame, theirs: pd.DataFrame) -> Mask:
    """Of two tables of the same markers, where we count their other allele, whatever the strands."""
    return _flipped_and_swapped(_fits(ours, theirs))[1]


def _flipped_and_swapped(fits: Mask) -> tuple[Mask, Mask]:
    """An A/T or C/G marker is on the strand of most of the others."""
    direct, reverse = fits[:, 0] | fits[:, 1]
    mostly_reverse = (reverse & ~direct).sum() > (direct & ~reverse).sum()
    flipped = reverse & (~direct | ((fits[0, 1] != fits[1, 1]) & mostly_reverse))
    return flipped, np.where(flipped, fits[1, 1], fits[0, 1])


def without_ambiguous(markers: pd.DataFrame, summary: Summary) -> pd.DataFrame:
    return summary.drop(
        markers, markers["ambiguous"], "markers dropped: A/T or C/G, with the strand in doubt"
    )
