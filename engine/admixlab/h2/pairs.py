"""Products of traits against kinship, in bins of pairs of people (Zaitlen's figure 1)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from admixlab.core.ancestry_kinship import AncestryKinship
from admixlab.h2.cohort import Cohort
from admixlab.h2.regions import by_chromosome
from admixlab.runtime import parallel
from admixlab.runtime.arrays import ALL, Floats, Integers, slices
from admixlab.runtime.compiling import njit
from admixlab.stats.lmm.low_rank import COARSE, factorise

MOST_PEOPLE = 8000
BLOCK = 500
BINS = 12
WIDTH = 0.5  # of a bin, in standard deviations of kinship


def bin_pairs(kinship: AncestryKinship, cohort: Cohort, relatives: Integers) -> pd.DataFrame:
    """All pairs but `relatives` among at most MOST_PEOPLE, evenly spread. The outer bins are open-ended."""
    residuals, chromosomes = cohort.data()[:, -1], by_chromosome(kinship.run.grid.loci, kinship.loci)
    chosen = np.unique(np.linspace(0, len(residuals) - 1, MOST_PEOPLE).astype(np.int64))
    factors = factorise(replace(kinship, people=kinship.people[chosen]).deviations, chromosomes, COARSE)
    scores, trait = factors.scores(ALL), (residuals / residuals.std())[chosen].astype(np.float32)
    squares = np.sum(factors.gram.astype(np.float64) ** 2) - np.sum(factors.entries**2)
    first, second = np.searchsorted(chosen, relatives[:, np.isin(relatives, chosen).all(axis=0)])
    width = np.float32(WIDTH * np.sqrt(squares) / len(trait))

    def sums(rows: slice) -> Floats:
        similarity = scores[:, rows].T @ scores[:, : rows.stop]
        here = (rows.start <= second) & (second < rows.stop)
        similarity[second[here] - rows.start, first[here]] = np.nan
        return _binned(similarity, trait, rows.start, width)

    totals = sum(parallel.imap(sums, slices(len(trait), BLOCK), label="Pairs of people", local=True))
    pairs, similarity, products = np.asarray(totals)[:, np.asarray(totals)[0] > 0]
    return pd.DataFrame(
        {
            "kinship": similarity / pairs,
            "product": products / pairs,
            "product_se": pairs**-0.5,
            "pairs": pairs.astype(np.int64),
        }
    )


@njit(cache=True, nogil=True, error_model="numpy")
def _binned(similarity: Floats, trait: Floats, start: int, width: float) -> Floats:
    """[count, kinship, product; bin], over the pairs of each person from `start` with those before them."""
    totals = np.zeros((3, BINS))
    for row in range(len(similarity)):
        for other in range(start + row):
            place = similarity[row, other] / width + np.float32(BINS / 2)
            if not np.isnan(place):
                which = int(min(max(place, 0), BINS - 1))
                totals[0, which] += 1
                totals[1, which] += similarity[row, other]
                totals[2, which] += trait[start + row] * trait[other]
    return totals
