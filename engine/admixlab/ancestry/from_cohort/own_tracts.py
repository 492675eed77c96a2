"""Whether alleles that no mixture of the references explains lie together in tracts.

Each cM of a person is scored along the cohort's departure from the references, and scores a few cM apart
are multiplied. Two things besides a missing ancestry would make the mean product positive:

- A distant stand-in, whose tracts score high. So what goes with the references' own ancestries is taken out.
- Few founders, since a person scores high all along a tract that a relative shares. So the two scores of a
  product take their directions from different folds of the cohort, and neither from the person's own.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtr

from admixlab.ancestry.from_cohort.model import CANDIDATES, CohortModel, cohort_frequencies, unexplained
from admixlab.ancestry.starting import reference_frequencies
from admixlab.core.genome import X, nearest_loci
from admixlab.core.study import MISSING, GenotypeSubset, Study
from admixlab.runtime.arrays import Floats, Integers, spread

LAGS = range(2, 8)  # in cells: beyond LD within an ancestry, and within a tract
FOLDS, MARKERS = 8, 3000 * CANDIDATES
STRETCH_CELLS, MOST_STRETCHES = 5, 64
MOST_UNCALLED = 3  # of a stand-in's signal, over what the HMM calls of it: an r2 of a quarter


@dataclass(frozen=True)
class TractSignal:
    """
    size: the mean product for each pair of markers. An ancestry with proportion m gives about
        2 m^3 (1 - m) (2 F_ST)^2, at any density of markers.
    p: of so large a size by chance; the larger of that over people, and that over stretches of the genome.
    """

    size: float
    p: float


def tract_signal(study: Study, model: CohortModel) -> TractSignal:
    typed = study.reference_counts.sum(axis=2).all(axis=1)
    rows = np.flatnonzero(typed & study.markers["chrom"].isin(set(model.cells["chrom"].unique()) - {X}))
    rows = rows[spread(len(rows), MARKERS)]
    scorer = _Scorer(study, model, rows)
    frequencies = reference_frequencies(study.reference_counts[rows])
    known = np.stack([scorer.along(contrast) for contrast in (frequencies[:, 1:] - frequencies[:, :1]).T])
    known_ahead, dosage = scorer.ahead(known), np.ascontiguousarray(model.dosage.transpose(2, 1, 0))
    folds = np.arange(len(model.people)) % FOLDS
    raw, uncalled, unknown = (_Products(scorer) for _ in range(3))
    for fold in range(FOLDS):
        others = (folds != fold).astype(np.float32)
        scores = scorer.along(unexplained(scorer.genotypes[:, folds == fold], frequencies))
        both = np.stack([scores, _without_ancestry(scores, known, known_ahead * others)], axis=2)
        both = _residuals(both * others[:, None], dosage * others[:, None])
        raw.add((scores - (scores @ others / others.sum())[:, None]) * others)
        uncalled.add(both[..., 0])
        unknown.add(both[..., 1])
    pairs = (scorer.markers * scorer.ahead(scorer.markers))[:, 0]
    # If the cohort lacks a reference's ancestry, any other tracts are taken out as a stand-in's would be.
    # But the HMM calls much of a stand-in's, and few of these. Noise can make the part called negative.
    called = raw.values - uncalled.values
    left, beyond = (_signal(uncalled.values - times * called, pairs) for times in (0, MOST_UNCALLED))
    unseen = TractSignal(min(left.size, beyond.size), max(left.p, beyond.p))
    return min(_signal(unknown.values, pairs), unseen, key=lambda signal: signal.p)


def _signal(products: Floats, pairs: Floats) -> TractSignal:
    """From `products` [cell, person], each of so many `pairs` [cell] of markers."""
    if not pairs.any():
        return TractSignal(0.0, 1.0)
    people, cells = products.sum(axis=0), products.mean(axis=1)[pairs > 0]
    stretches = np.array_split(cells, np.clip(len(cells) // STRETCH_CELLS, 1, MOST_STRETCHES))
    p = max(_p_of_mean(people), _p_of_mean(np.array([stretch.sum() for stretch in stretches])))
    return TractSignal(float(people.mean() / pairs.sum()), p)


class _Scorer:
    """Scores are float32 [..., cell, person]. `markers` [cell, 1] is how many each cell counts for."""

    def __init__(self, study: Study, model: CohortModel, rows: Integers) -> None:
        self.genotypes = GenotypeSubset(study.genotypes, rows, model.people).counts(np.arange(len(rows)))
        pooled = cohort_frequencies(self.genotypes).astype(np.float32)
        self._centred = (self.genotypes - 2 * pooled[:, None]) * (self.genotypes != MISSING)
        self._cells, variance = nearest_loci(model.cells, study.markers.iloc[rows]), pooled * (1 - pooled)
        markers = np.bincount(self._cells, variance / (variance + 0.02), len(model.cells))
        crowding = np.sqrt(np.maximum(markers / np.median(markers[markers > 0]), 1))  # LD makes them noisy
        self._weights = 1 / ((variance + 0.02) * crowding[self._cells])
        self.markers = (markers / crowding)[:, None]
        chrom, cells = model.cells["chrom"].factorize()[0], np.arange(len(model.cells))
        here, later = cells.repeat(len(LAGS)), np.add.outer(cells, LAGS).ravel()
        together = chrom[here] == np.append(chrom, [-1] * LAGS.stop)[later]
        self._later = csr_array(
            (np.ones(together.sum(), np.float32), (here[together], later[together])), (len(cells),) * 2
        )

    def along(self, direction: Floats) -> Floats:
        weights, columns = (direction * self._weights).astype(np.float32), np.arange(len(direction))
        return csr_array((weights, (self._cells, columns)), (len(self.markers), len(columns))) @ self._centred

    def ahead(self, scores: Floats) -> Floats:
        """The sum of those LAGS further along the chromosome."""
        return self._later @ scores if scores.ndim == 2 else np.stack([self.ahead(each) for each in scores])


class _Products:
    """Of the scores along each fold with those ahead along every other fold."""

    def __init__(self, scorer: _Scorer) -> None:
        self._ahead = scorer.ahead
        self._total, self._same_fold = np.zeros(
            (2, len(scorer.markers), scorer.genotypes.shape[1]), np.float32
        )

    def add(self, scores: Floats) -> None:
        self._total += scores
        self._same_fold += scores * self._ahead(scores)

    @cached_property
    def values(self) -> Floats:
        return (self._total * self._ahead(self._total) - self._same_fold) / ((FOLDS - 1) * (FOLDS - 2))


def _without_ancestry(scores: Floats, known: Floats, instruments: Floats) -> Floats:
    """Less what goes with the `known` scores. Those ahead share their ancestry but not their noise."""
    instruments = instruments.reshape(len(known), -1)
    slopes = np.linalg.lstsq(instruments @ known.reshape(len(known), -1).T, instruments @ scores.ravel())[0]
    return scores - np.tensordot(slopes, known, 1)


def _residuals(scores: Floats, dosage: Floats) -> Floats:
    """Of each cell's regression of `scores` [cell, person, kind] on `dosage` [cell, person, ancestry]."""
    normal = dosage.mT @ dosage + np.float32(1e-2) * np.eye(dosage.shape[2], dtype=np.float32)
    return scores - dosage @ np.linalg.solve(normal, dosage.mT @ scores)


def _p_of_mean(values: Floats) -> float:
    """One-sided, by a t test in which no value counts for more than thrice the typical one."""
    if len(values) < 3:
        return 1.0
    values = values.clip(*np.array([-3, 3]) * np.median(np.abs(values)))
    t = values.mean() / (values.std(ddof=1) + 1e-30) * np.sqrt(len(values))
    return float(stdtr(len(values) - 1, -t))
