"""Products of traits against kinship, in bins of pairs of people (Zaitlen's figure 1)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from admixlab.core.ancestry_kinship import AncestryKinship
from admixlab.h2.cohort import Cohort
from admixlab.h2.regions import by_chromosome
from admixlab.runtime import parallel
from admixlab.runtime.arrays import ALL, Floats, Integers, slices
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
        earlier = np.tri(rows.stop - rows.start, rows.stop, rows.start - 1, dtype=bool)
        here = (rows.start <= second) & (second < rows.stop)
        earlier[second[here] - rows.start, first[here]] = False
        similarity = (scores[:, rows].T @ scores[:, : rows.stop])[earlier]
        products = np.outer(trait[rows], trait[: rows.stop])[earlier]
        bins = (similarity / width + BINS / 2).clip(0, BINS - 1).astype(np.intp)
        return np.array([np.bincount(bins, values, BINS) for values in (None, similarity, products)])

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
