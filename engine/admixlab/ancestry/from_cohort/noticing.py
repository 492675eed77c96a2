"""Noticing that the cohort has an ancestry that the references lack.

A distant stand-in and a missing ancestry both leave the cohort's frequencies unexplained. Only a missing
ancestry carries those alleles in tracts of their own, which the references' local ancestry does not predict.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from admixlab.ancestry.from_cohort.model import CohortModel, cohort_frequencies
from admixlab.core.genome import X, nearest_loci
from admixlab.core.study import MISSING, Study
from admixlab.io.frequencies import hudson_fst
from admixlab.runtime.arrays import Floats, Mask

LAGS = range(2, 8)  # in cells: beyond LD within an ancestry, and within a tract
# Mosaics of a few real donors reach 0.017 with no ancestry missing; Puerto Ricans without one give 0.026.
LEAST_CORRELATION, LEVEL = 0.02, 1e-4
LEAST_PROPORTION, ODD_PEOPLE = 0.05, 0.05  # a few odd people are flagged one by one
STAND_IN_KEEPS = 1 / 3, 0.1  # less than this part of its proportion, and of the cohort
DISTANT, NEAR = 0.07, 0.02  # F_ST at the markers chosen, after a fit and before one
FEWEST_PEOPLE, FEWEST_CELLS, MOST_ANCESTRIES = 12, 20, 7
PEOPLE, MARKERS = 128, 3000


@dataclass(frozen=True, eq=False)
class Survey:
    """
    proportions: [ancestry], the cohort's mean. distances: [ancestry], F_ST of each reference from the
        cohort's tracts of that ancestry.
    taken_for: if an ancestry is missing, the one that would be given most of its tracts.
    """

    proportions: Floats
    distances: Floats
    taken_for: int | None = None

    @property
    def stand_ins(self) -> Mask:
        return self.distances > DISTANT


def survey(study: Study) -> Survey:
    """A cohort that fits its references costs two passes of the HMM over a sample of it."""
    k = len(study.ancestries)
    typed = study.reference_counts.sum(axis=2).all(axis=1) & (study.markers["chrom"] != X).to_numpy()
    if len(study.people) < FEWEST_PEOPLE or k > MOST_ANCESTRIES or typed.sum() < FEWEST_CELLS:
        return Survey(np.zeros(k), np.zeros(k))
    model = CohortModel.of(study, PEOPLE, MARKERS)
    if len(model.cells) < FEWEST_CELLS:
        return Survey(np.zeros(k), np.zeros(k))
    if not _has_own_tracts(model) and (distances := _distances(model)).max() < NEAR:
        return Survey(model.proportions.mean(axis=0), distances)
    model = model.fitted(5)
    proportions = model.proportions.mean(axis=0)
    if _has_own_tracts(model) and (taken_for := _taken_for(model)) is not None:
        return Survey(proportions, np.zeros(k), taken_for)
    return Survey(proportions, _distances(model))


def _taken_for(model: CohortModel) -> int | None:
    """None if a further ancestry is only in a few people, or just takes the place of a stand-in."""
    before, after = model.proportions.mean(axis=0), model.with_another_ancestry().fitted(12).proportions
    usual = np.sort(after[:, -1])[: -max(3, int(ODD_PEOPLE * len(after)))].mean()
    loser = int((before - after.mean(axis=0)[:-1]).argmax())
    replaced = after[:, loser].mean() < min(STAND_IN_KEEPS[0] * before[loser], STAND_IN_KEEPS[1])
    return None if replaced or usual < LEAST_PROPORTION else loser


def _distances(model: CohortModel) -> Floats:
    pairs = np.stack([model.evidence.reference_counts, model.alleles(np.random.default_rng(0))], axis=2)
    return np.array([hudson_fst(pair) for pair in pairs.swapaxes(0, 1)]).clip(0)


def _has_own_tracts(model: CohortModel) -> bool:
    correlation, t = tract_signal(model)
    return bool(correlation > LEAST_CORRELATION and t > stdtrit(len(model.people) - 1, 1 - LEVEL))


def tract_signal(model: CohortModel) -> tuple[float, float]:
    """How far unexplained alleles go together along a person's chromosomes: a correlation, and its t."""
    genotypes, pooled = model.evidence.genotypes, cohort_frequencies(model.evidence.genotypes)
    weights = (model.unexplained / (pooled * (1 - pooled) + 0.02)).astype(np.float32)
    centred = (genotypes - 2 * pooled[:, None].astype(np.float32)) * (genotypes != MISSING)
    cells = nearest_loci(model.cells, model.evidence.loci)
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    scores = np.zeros((len(model.cells), genotypes.shape[1]))
    scores[cells[starts]] = np.add.reduceat(centred * weights[:, None], starts)
    dosage = model.dosage.transpose(2, 1, 0).astype(float)
    normal = dosage.mT @ dosage + 1e-3 * np.eye(dosage.shape[2])
    scores -= (dosage @ np.linalg.solve(normal, dosage.mT @ scores[..., None]))[..., 0]
    chrom = model.cells["chrom"].to_numpy()
    scores[chrom == X] = 0
    sd, products, most = scores.std(axis=1), np.zeros(scores.shape[1]), 1e-12
    for lag in LAGS:
        together = chrom[lag:] == chrom[:-lag]
        products += together @ (scores[lag:] * scores[:-lag])
        most += together @ (sd[lag:] * sd[:-lag])
    return products.mean() / most, products.mean() / (products.std() + 1e-12) * np.sqrt(len(products))
