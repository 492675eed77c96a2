"""What one pass over the genotypes shows: missing calls, and sex from heterozygosity on X."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import pdtr, pdtrc

from admixlab.core.genome import X
from admixlab.core.study import MISSING, Study
from admixlab.runtime.arrays import Array, Floats, Integers, slices
from admixlab.runtime.parallel import imap

BLOCK_CELLS = 2_000_000
# Heterozygosity on X, as a fraction of what a woman is expected to have.
MOST_FOR_MALE, LEAST_FOR_FEMALE = 0.2, 0.4
MALE_ERRORS = 0.05


@dataclass(frozen=True)
class Tallies:
    """By marker: `marker_missing`, `heterozygosity`. By person: the rest, with those of X as counts."""

    marker_missing: Floats
    heterozygosity: Floats
    person_missing: Floats
    x_heterozygous: Floats
    x_expected: Floats


def tally(study: Study, frequencies: Floats, proportions: Floats) -> Tallies:
    markers, people = len(study.markers), len(study.people)
    on_x = (study.markers["chrom"] == X).to_numpy()
    # The least that a woman would have, whose two X's agree in ancestry everywhere.
    expected = (2 * frequencies * (1 - frequencies)).astype(np.float32)
    blocks = [np.arange(block.start, block.stop) for block in slices(markers, BLOCK_CELLS // people + 1)]
    by_marker, by_person = [], np.zeros((2 + proportions.shape[1], people))
    for marker_sums, person_sums in imap(
        partial(_sums, study, on_x, expected), blocks, label="Reading genotypes", local=True
    ):
        by_marker.append(marker_sums)
        by_person += person_sums
    missing, heterozygous = np.concatenate(by_marker, axis=1) / people
    x_expected = (by_person[2:] * proportions.T).sum(axis=0)
    return Tallies(missing, heterozygous, by_person[0] / markers, by_person[1], x_expected)


def sex_from_x(tallies: Tallies, false_alarms: float) -> Array:
    """M or F where heterozygosity fits that sex and rules out the other; else U."""
    seen, expected = tallies.x_heterozygous, tallies.x_expected
    level = false_alarms / len(seen)
    male = (seen < MOST_FOR_MALE * expected) & (pdtr(seen, expected) < level)
    female = (seen > LEAST_FOR_FEMALE * expected) & (pdtrc(seen - 1, MALE_ERRORS * expected) < level)
    return np.select([male, female], ["M", "F"], "U")


def _sums(study: Study, on_x: Array, expected: Floats, rows: Integers) -> tuple[Array, Array]:
    genotypes, x_rows = study.genotypes.counts(rows), on_x[rows]
    missing, heterozygous = genotypes == MISSING, genotypes == 1
    by_marker = np.array([[np.count_nonzero(row) for row in mask] for mask in (missing, heterozygous)])
    x_expected = expected[rows][x_rows].T @ ~missing[x_rows]
    return by_marker, np.vstack([missing.sum(axis=0), heterozygous[x_rows].sum(axis=0), x_expected])
