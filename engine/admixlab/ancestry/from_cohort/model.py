"""A quick fit of the marker model to some of the cohort, by stochastic EM."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from admixlab.ancestry.blocks import Block, make_blocks
from admixlab.ancestry.markers import information
from admixlab.ancestry.pilot import likeliest_generations
from admixlab.ancestry.references.own_ancestry import linked_neighbours, stretches
from admixlab.ancestry.smoothing import Parameters, smooth
from admixlab.ancestry.starting import reference_frequencies, unlinked_proportions
from admixlab.core.evidence import MarkerEvidence, x_ploidy
from admixlab.core.genome import X, even_grid
from admixlab.core.study import MISSING, GenotypeSubset, Study
from admixlab.runtime.arrays import Array, Floats, Integers, slices, spread
from admixlab.stats.ld import unlinked

TAU = 30  # a reference counts as at most this many alleles, since the cohort's ancestors differ from it
FIRST_GENERATIONS, FIRST_PROPORTION = 8.0, 0.2
CANDIDATES = 8  # each marker is the best of about so many
CELL_CM = 1.0
_STEPS = 3  # for the frequencies, to each for the proportions
_TRACTS_IN_PRIOR = 4


@dataclass(frozen=True, eq=False)
class CohortModel:
    """The `evidence` of the study's `people`, and a grid of `cells`. An ancestry that is learnt is last.

    frequencies: [marker, ancestry]. proportions: [person, ancestry].
    """

    evidence: MarkerEvidence
    cells: pd.DataFrame
    people: Integers
    frequencies: Floats
    proportions: Floats
    generations: float = FIRST_GENERATIONS

    @classmethod
    def of(cls, study: Study, most_people: int, most_markers: int) -> "CohortModel":
        """At markers that tell the references apart, or the cohort from them."""
        people = spread(len(study.people), most_people)
        typed = study.reference_counts.sum(axis=2).all(axis=1)
        rows = np.flatnonzero(typed)[spread(int(typed.sum()), CANDIDATES * most_markers)]
        cohort = GenotypeSubset(study.genotypes, rows, people)
        genotypes = np.concatenate([cohort.counts(np.arange(len(rows))[s]) for s in slices(len(rows), 4096)])
        frequencies = reference_frequencies(study.reference_counts[rows])
        score = information(_with_another(frequencies, genotypes))
        best = pd.Series(score).groupby(stretches(study, most_markers)[rows]).idxmax().to_numpy()
        if references := study.references:
            labels = pd.factorize(references.people["ancestry"])[0]
            linked = linked_neighbours(references.genotypes.counts(rows[best]), labels)
            best = best[unlinked(linked, np.argsort(-score[best], kind="stable"))]
        rows, genotypes, frequencies = rows[best], genotypes[best], frequencies[best]
        evidence = MarkerEvidence(
            study.markers.iloc[rows].reset_index(drop=True),
            genotypes,
            study.reference_counts[rows],
            x_ploidy(study.people)[people],
        )
        proportions = unlinked_proportions(evidence, len(study.ancestries), frequencies)
        return cls(
            evidence,
            even_grid(evidence.loci, CELL_CM),
            people,
            frequencies,
            proportions,
        )

    def with_another_ancestry(self) -> "CohortModel":
        counts = self.evidence.reference_counts
        frequencies = _with_another(reference_frequencies(counts), self.evidence.genotypes)
        others = self.proportions * (1 - FIRST_PROPORTION)
        return replace(
            self,
            evidence=replace(self.evidence, reference_counts=np.pad(counts, [(0, 0), (0, 1), (0, 0)])),
            frequencies=frequencies,
            proportions=np.column_stack([others, 1 - others.sum(axis=1)]),
        )

    def fitted(self, rounds: int) -> "CohortModel":
        model, rng = self, np.random.default_rng(0)
        blocks, prior = make_blocks(self.evidence, self.proportions.shape[1]), _prior(self.evidence)
        for done in range(rounds):
            draws = []
            for _ in range(_STEPS):
                counts = prior + model.alleles(rng, blocks)
                draws.append(counts[..., 0] / counts.sum(axis=2))
                model = replace(model, frequencies=draws[-1])
            if done == rounds - 1:
                model = replace(model, frequencies=np.mean(draws, axis=0))
            model = replace(model, proportions=model._own_proportions())
            if done % 5 == 2:
                rate = likeliest_generations(
                    model.evidence, model.proportions, model.generations, model.frequencies
                )
                model = replace(model, generations=rate[0])
        return model

    def alleles(self, rng: np.random.Generator, blocks: list[Block] | None = None) -> Floats:
        """The cohort's counts [marker, ancestry, 2], in one draw of its local ancestry."""
        parents = Parameters.fixed(self.proportions, self._each_generations).autosomes[0]
        counts = np.zeros(self.evidence.reference_counts.shape)
        for block in blocks or make_blocks(self.evidence, self.proportions.shape[1]):
            counts[block.rows] += block.sample_alleles(
                block.table(self.frequencies), parents[block.people], rng
            )
        return counts

    @cached_property
    def dosage(self) -> Floats:
        """[ancestry, person, cell]."""
        one, two = self.copies(self.cells).swapaxes(0, 1)
        return one + 2 * two

    def copies(self, loci: pd.DataFrame) -> Floats:
        """[ancestry, 2, person, locus]: P(1 copy) and P(2 copies)."""
        return smooth(self.evidence, self.proportions, self._each_generations, loci, self.frequencies)

    @property
    def _each_generations(self) -> Floats:
        return np.full(len(self.people), self.generations)

    def _own_proportions(self) -> Floats:
        autosomal = (self.cells["chrom"] != X).to_numpy()
        own = (self.dosage @ (autosomal / (2 * autosomal.sum())).astype(np.float32)).T.astype(float)
        tracts = 2 * self.generations * autosomal.sum() * CELL_CM / 100
        return ((own * tracts + own.mean(axis=0) * _TRACTS_IN_PRIOR) / (tracts + _TRACTS_IN_PRIOR)).clip(1e-3)


def cohort_frequencies(genotypes: Array) -> Floats:
    missing = np.count_nonzero(genotypes == MISSING, axis=1)
    counted = genotypes.sum(axis=1, dtype=np.int32) - MISSING * missing
    return (counted + 0.5) / (2 * (genotypes.shape[1] - missing) + 1)


def unexplained(genotypes: Array, frequencies: Floats) -> Floats:
    """[marker]: these people's frequency, less that of the nearest mixture of the references."""
    contrasts, left = (
        frequencies[:, 1:] - frequencies[:, :1],
        cohort_frequencies(genotypes) - frequencies[:, 0],
    )
    left -= contrasts @ np.linalg.lstsq(contrasts, left)[0]
    # A few faulty markers must not set the direction.
    return left.clip(*np.array([-6, 6]) * np.median(np.abs(left)))


def _with_another(frequencies: Floats, genotypes: Array) -> Floats:
    beyond = cohort_frequencies(genotypes) + 3 * unexplained(genotypes, frequencies)
    return np.column_stack([frequencies, beyond.clip(0.02, 0.98)])


def _prior(evidence: MarkerEvidence) -> Floats:
    """Alleles [marker, ancestry, 2]: the references', and two more that are like the cohort's."""
    counts, pooled = evidence.reference_counts, cohort_frequencies(evidence.genotypes)
    weighted = counts * TAU / (TAU + counts.sum(axis=2, keepdims=True))
    return weighted + 2 * np.column_stack([pooled, 1 - pooled])[:, None]
