"""People to match with the references, and the cells of the genetic map in which their evidence is summed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.core.evidence import x_ploidy
from admixlab.core.genome import chromosome_slices
from admixlab.core.study import Genotypes, GenotypeSubset, Study
from admixlab.runtime.arrays import Array, Integers

NOBODY = np.empty(0, np.int64)
FOLDS = 5
# Of reference people who were spliced from the cohort: the span of its people whose tracts they have.
DONOR_COLUMNS = ["first_donor", "end_of_donors"]


@dataclass(frozen=True, eq=False)
class Group:
    """Consecutive `people`, who are matched with all the reference people but those `left_out`."""

    people: slice
    left_out: Integers


@dataclass(frozen=True, eq=False)
class Targets:
    """`genotypes` are at the study's markers. The `groups` cover their people, in order."""

    genotypes: Genotypes
    x_ploidy: Array
    groups: list[Group]

    @classmethod
    def of_cohort(cls, genotypes: Genotypes, x_ploidy: Array) -> "Targets":
        return cls(genotypes, x_ploidy, [Group(slice(0, len(x_ploidy)), NOBODY)])

    @classmethod
    def of_study(cls, study: Study, people: Integers | None = None) -> "Targets":
        """The cohort, or some of its `people` in order, each without the references made of their tracts."""
        assert study.references
        genotypes, chosen = study.genotypes, np.arange(len(study.people)) if people is None else people
        if people is not None:
            genotypes = GenotypeSubset(genotypes, np.arange(len(study.markers)), people)
        ploidy, donors = (
            x_ploidy(study.people)[chosen],
            study.references.people.reindex(columns=DONOR_COLUMNS),
        )
        spans = donors.groupby(DONOR_COLUMNS).indices if donors.notna().any(axis=None) else {}
        groups = [
            Group(slice(*np.searchsorted(chosen, span).tolist()), own)
            for span, own in sorted(spans.items())
            if not np.isnan(span).any()
        ]
        return cls(genotypes, ploidy, groups) if groups else cls.of_cohort(genotypes, ploidy)


def dealt(references: pd.DataFrame, ancestry: str, rng: np.random.Generator) -> Integers:
    """An ancestry's people, in the order to deal them into folds. Those spliced from one fold share one."""
    own = references["ancestry"].to_numpy() == ancestry
    spliced = references.reindex(columns=DONOR_COLUMNS).notna().all(axis=1).to_numpy()
    return np.r_[np.flatnonzero(own & spliced), rng.permutation(np.flatnonzero(own & ~spliced))]


def cells_of(loci: pd.DataFrame, cell_cm: float) -> tuple[Integers, pd.DataFrame]:
    """The cell of each of `loci`, and each cell's own locus, which is halfway between its first and last."""
    opens = np.diff(np.rint(loci["cm"].to_numpy() / cell_cm), prepend=0) != 0
    opens[[rows.start for rows in chromosome_slices(loci).values()]] = True
    first = np.flatnonzero(opens)
    last = np.append(first[1:], len(loci)) - 1
    bp, cm = ((loci[unit].to_numpy()[first] + loci[unit].to_numpy()[last]) / 2 for unit in ("bp", "cm"))
    middles = pd.DataFrame({"chrom": loci["chrom"].array[first], "bp": bp.astype(np.int64), "cm": cm})
    return opens.cumsum() - 1, middles
