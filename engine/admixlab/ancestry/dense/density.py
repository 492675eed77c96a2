"""Whether the markers are dense enough to read as haplotypes, long or short.

The marker model learns frequencies from the cohort as well as from the references. Haplotypes beat it
only where they have LD to read, or far more markers than it keeps.
"""

import numpy as np
import pandas as pd

from admixlab.ancestry.references.panel import FOR_WINDOWS, usable_markers
from admixlab.ancestry.references.targets import FOLDS
from admixlab.core.study import References, Study
from admixlab.runtime.arrays import Integers
from admixlab.stats.centring import standardised

FEWEST_REFERENCES = FOLDS  # people of each ancestry, so that each fold has one
FEWEST_PER_CM = 3
PLENTY_PER_CM = 20
FULL_PANEL = 60  # people; a smaller reference needs more markers
LEAST_LD = 0.025  # between these two densities
_SHORTEST_CM = 30  # so that a handful of close markers is not taken for dense data
_SAMPLE_PAIRS = 4000
_COMMON = 0.1


def is_dense(study: Study, people: int | None = None) -> bool:
    """For so many `people` in the smallest reference; by default, for those that it has."""
    people = reference_sizes(study).min() if people is None else people
    if study.references is None or people <= FEWEST_REFERENCES:
        return False
    usable, per_cm = usable_density(study)
    # This curve follows where windows overtake markers in HapMap mosaics.
    if per_cm < FEWEST_PER_CM * max((FULL_PANEL - FEWEST_REFERENCES) / (people - FEWEST_REFERENCES), 1):
        return False
    return bool(per_cm >= PLENTY_PER_CM or _neighbour_ld(study, study.references, usable) >= LEAST_LD)


def usable_density(study: Study) -> tuple[Integers, float]:
    """The rows of the markers that windows can use, and how many there are to a cM."""
    cm, usable = study.markers["cm"].to_numpy(), usable_markers(study, FOR_WINDOWS)
    length = sum(np.ptp(cm[rows]) for rows in usable if len(rows))
    return np.concatenate(usable), sum(map(len, usable)) / max(length, _SHORTEST_CM)


def reference_sizes(study: Study) -> pd.Series:
    labels = study.references.people["ancestry"] if study.references else pd.Series([], dtype=object)
    return labels.value_counts().reindex(study.ancestries, fill_value=0)


def _neighbour_ld(study: Study, references: References, rows: Integers) -> float:
    """Mean r2 of common neighbouring markers within ancestries, less that of distant ones, which is noise."""
    excess = []
    for k, name in enumerate(study.ancestries):
        alleles = study.reference_counts[rows, k]
        common = rows[alleles.min(axis=1) >= _COMMON * alleles.sum(axis=1)]
        pairs = np.arange(len(common) - 1)[:: len(common) // _SAMPLE_PAIRS + 1]
        people = np.flatnonzero(references.people["ancestry"] == name)
        if not len(people):
            continue
        left, right = (
            standardised(references.genotypes.counts(common[pairs + i])[:, people]) for i in (0, 1)
        )
        distant = np.roll(right, len(right) // 2, axis=0)
        excess.append(np.vecdot(left, right) ** 2 - np.vecdot(left, distant) ** 2)
    return float(np.concatenate([[0], *excess]).mean())
