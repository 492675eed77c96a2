"""Adding to a study's references what its cohort shows."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import pandas as pd

from admixlab.ancestry.dense.density import usable_density
from admixlab.ancestry.dense.prepare import cohort_evidence
from admixlab.ancestry.from_cohort.model import FIRST_GENERATIONS, CohortModel
from admixlab.ancestry.from_cohort.tracts import Called, spliced_references
from admixlab.ancestry.haplotypes.sampled import for_sampler
from admixlab.ancestry.pilot import likeliest_generations, rough_proportions
from admixlab.ancestry.smoothing import smooth
from admixlab.ancestry.starting import reference_frequencies
from admixlab.core.genome import even_grid, nearest_loci
from admixlab.core.settings.infer import InferSettings
from admixlab.core.study import MISSING, Genotypes, Study
from admixlab.io.frequencies import reference_counts
from admixlab.runtime.arrays import Array, Integers, slices

NAME, LEARNT = "UNKNOWN", "ancestries learnt from the cohort"
PEOPLE, MARKERS, CELL_CM = 500, 10_000, 0.5
RECALLED_PER_CM = 10  # with fewer markers, the marker model's calls make references that are as good
WORTH = 0.5  # of an allele that was counted in an unadmixed person


@dataclass(frozen=True)
class _Joined:
    """Two sets of people at the same markers."""

    first: Genotypes
    second: Genotypes

    @property
    def phased(self) -> bool:
        return self.first.phased and self.second.phased

    def counts(self, markers: Integers) -> Array:
        return np.hstack([self.first.counts(markers), self.second.counts(markers)])

    def haplotypes(self, markers: Integers) -> Array:
        return np.hstack([self.first.haplotypes(markers), self.second.haplotypes(markers)])


def with_learnt_ancestry(study: Study) -> tuple[Study, Called]:
    """With allele counts for one more ancestry, from the marker model's tracts of it."""
    name = next(name for n in count(1) if (name := NAME + (str(n) if n > 1 else "")) not in study.ancestries)
    called = _called_by(CohortModel.of(study, PEOPLE, MARKERS).fitted(3).with_another_ancestry().fitted(15))
    counts = np.concatenate([study.reference_counts, _counts_of_last(study, called)[:, None]], axis=1)
    ancestries, summary = (*study.ancestries, name), study.summary | {LEARNT: 1}
    return replace(study, ancestries=ancestries, reference_counts=counts, summary=summary), called


def called_by_markers(study: Study) -> Called:
    return _called_by(CohortModel.of(study, PEOPLE, MARKERS).fitted(5))


def with_spliced(
    study: Study, called: Called, ancestries: list[int], settings: InferSettings, by_haplotype: bool
) -> Study:
    """With reference people of these ancestries from the cohort: spliced by the calls, then by their own."""
    if usable_density(study)[1] < RECALLED_PER_CM:
        return _spliced(study, called, ancestries)
    others = study.people.index.delete(called.people)
    sample = _spliced(
        study.without(people=others), replace(called, people=np.arange(len(called.people))), ancestries
    )
    evidence = cohort_evidence(sample, settings, by_haplotype)
    proportions = rough_proportions(evidence, called.proportions.clip(1e-3), FIRST_GENERATIONS)
    generations = likeliest_generations(for_sampler(evidence), proportions, FIRST_GENERATIONS)[0]
    proportions, cells = (
        rough_proportions(evidence, proportions, generations),
        even_grid(evidence.loci, CELL_CM),
    )
    again = Called(
        called.people, cells, smooth(evidence, proportions, np.full(len(proportions), generations), cells)
    )
    return _spliced(study, again if again.available[ancestries].all() else called, ancestries)


def _called_by(model: CohortModel) -> Called:
    cells = even_grid(model.evidence.loci, CELL_CM)
    return Called(model.people, cells, model.copies(cells))


def _spliced(study: Study, called: Called, ancestries: list[int]) -> Study:
    assert study.references
    spliced = spliced_references(study, called, ancestries)
    references = replace(
        study.references,
        people=pd.concat([study.references.people, spliced.people]),
        genotypes=_Joined(study.references.genotypes, spliced.genotypes),
    )
    added = reference_counts(spliced, study.markers, study.ancestries)
    given = np.isin(study.ancestries, study.references.people["ancestry"])[:, None]
    return replace(study, references=references, reference_counts=study.reference_counts * given + added)


def _counts_of_last(study: Study, called: Called) -> Array:
    """[marker, 2], by least squares on its copies, once the other ancestries' alleles are taken away."""
    covered = np.flatnonzero(study.markers["chrom"].isin(called.cells["chrom"].unique()))
    dosage = (called.copies[:, 0] + 2 * called.copies[:, 1]).transpose(2, 0, 1)
    dosage *= 2 / dosage.sum(axis=1, keepdims=True)  # a male's X is given as two like alleles
    cells, counts = (
        nearest_loci(called.cells, study.markers.iloc[covered]),
        np.zeros((len(study.markers), 2), np.int32),
    )
    for block in slices(len(covered), 2048):
        rows, copies = covered[block], dosage[cells[block]]
        genotypes = study.genotypes.counts(rows)[:, called.people]
        others = np.einsum("mk,mkp->mp", reference_frequencies(study.reference_counts[rows]), copies[:, :-1])
        own = copies[:, -1] * (genotypes != MISSING)
        weight = np.vecdot(own, own)
        frequency = (np.vecdot(own, genotypes - others) / weight.clip(1e-6)).clip(0, 1)
        counts[rows] = np.rint(WORTH * weight[:, None] * np.column_stack([frequency, 1 - frequency]))
    return counts
