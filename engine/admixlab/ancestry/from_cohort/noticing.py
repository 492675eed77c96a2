"""Noticing that the cohort has an ancestry that the references lack.

A distant stand-in and a missing ancestry both leave the cohort's frequencies unexplained. Only a missing
ancestry carries those alleles in tracts of their own.
"""

from dataclasses import dataclass

import numpy as np

from admixlab.ancestry.from_cohort.model import CohortModel
from admixlab.ancestry.from_cohort.own_tracts import tract_signal
from admixlab.core.genome import X
from admixlab.core.study import Study
from admixlab.io.frequencies import hudson_fst
from admixlab.runtime.arrays import Floats, Mask

# A tenth of the cohort gives these signals at an F_ST of about 0.035 and 0.06. Between them lie both a close
# ancestry that is missing, and the structure within a real ancestry, as in Puerto Ricans.
FAINT_SIGNAL, CLEAR_SIGNAL = 0.8e-5, 2.5e-5
FAINT_P, CLEAR_P = 1e-4, 1e-5
LEAST_PROPORTION, ODD_PEOPLE = 0.05, 0.05  # a few odd people are flagged one by one
STAND_IN_KEEPS = 1 / 3, 0.1  # less than this part of its proportion, and of the cohort
DISTANT, NEAR = 0.07, 0.02  # F_ST at the markers chosen, after a fit and before one
FEWEST_PEOPLE, FEWEST_CELLS, MOST_ANCESTRIES = 12, 20, 7
PEOPLE, MARKERS = 128, 3000
SHORT_CM = 1000  # on less genome, twice the people are surveyed


@dataclass(frozen=True, eq=False)
class Survey:
    """
    proportions: [ancestry], the cohort's mean. distances: [ancestry], F_ST of each reference from the
        cohort's tracts of that ancestry.
    taken_for: if an ancestry is missing, or may be, the one that would be given most of its tracts.
    missing: whether the signs of it are clear.
    """

    proportions: Floats
    distances: Floats
    taken_for: int | None = None
    missing: bool = False

    @property
    def stand_ins(self) -> Mask:
        return self.distances > DISTANT


def survey(study: Study) -> Survey:
    """A cohort that fits its references costs two passes of the HMM over a sample of it."""
    k = len(study.ancestries)
    typed = study.reference_counts.sum(axis=2).all(axis=1) & (study.markers["chrom"] != X).to_numpy()
    if len(study.people) < FEWEST_PEOPLE or k > MOST_ANCESTRIES or typed.sum() < FEWEST_CELLS:
        return Survey(np.zeros(k), np.zeros(k))
    length = study.markers.groupby("chrom", observed=True)["cm"].agg(np.ptp).sum()
    model = CohortModel.of(study, PEOPLE * (2 if length < SHORT_CM else 1), MARKERS)
    if len(model.cells) < FEWEST_CELLS:
        return Survey(np.zeros(k), np.zeros(k))
    signal = tract_signal(study, model)
    own_tracts = signal.size > FAINT_SIGNAL and signal.p < FAINT_P
    if not own_tracts and (distances := _distances(model)).max() < NEAR:
        return Survey(model.proportions.mean(axis=0), distances)
    model = model.fitted(5)
    proportions, taken_for = model.proportions.mean(axis=0), _taken_for(model) if own_tracts else None
    if taken_for is not None and signal.size > CLEAR_SIGNAL and signal.p < CLEAR_P:
        return Survey(proportions, np.zeros(k), taken_for, missing=True)
    return Survey(proportions, _distances(model), taken_for)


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
