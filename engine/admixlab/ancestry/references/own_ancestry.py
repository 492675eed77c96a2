"""The reference people's own local ancestry, each judged by the marker model without their fold of the panel.

Phase plays no part, so its errors do none either.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from admixlab.ancestry.blocks import make_blocks
from admixlab.ancestry.markers import information
from admixlab.ancestry.smoothing import smooth
from admixlab.ancestry.starting import reference_frequencies
from admixlab.core.evidence import MarkerEvidence, x_ploidy
from admixlab.core.genome import X, chromosome_slices, even_grid
from admixlab.core.study import MISSING, References, Study
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, Integers, Mask, spread
from admixlab.stats.centring import centred
from admixlab.stats.ld import unlinked

FOLDS = 8
GENERATIONS = 8.0
CELL_CM = 0.5
CLOSEST_CM, MOST_MARKERS = 0.1, 12_000
MAX_LD, NEIGHBOURS, LD_PEOPLE = 0.1, 6, 400
_TRIED = (0, 0.05, 0.4)  # foreign parts; only those who fit some better than none are looked at closely
_STEPS = 3  # of EM, for a person's proportions


@dataclass(frozen=True, eq=False)
class OwnAncestry:
    """
    proportions: [person, ancestry]. pure: [cell, person], the probability of only their label's ancestry.
    gain: [person], the log-likelihood of those proportions over that of being unadmixed.
    """

    proportions: Floats
    pure: Floats
    gain: Floats


@dataclass(frozen=True, eq=False)
class Sample:
    """Informative, unlinked markers of the reference people. `labels` are positions of ancestries."""

    evidence: MarkerEvidence
    labels: Integers
    cells: pd.DataFrame

    @classmethod
    def of(cls, study: Study, references: References, labels: Integers) -> "Sample":
        rows, score = _best_in_each_stretch(study)
        genotypes = references.genotypes.counts(rows)
        kept = unlinked(linked_neighbours(genotypes, labels), np.argsort(-score, kind="stable"))
        loci = study.markers.iloc[rows[kept]].reset_index(drop=True)
        evidence = MarkerEvidence(
            loci, genotypes[kept], study.reference_counts[rows[kept]], x_ploidy(references.people)
        )
        return cls(evidence, labels, even_grid(loci, CELL_CM))

    def own_ancestry(self, trusted: Mask) -> OwnAncestry:
        """Frequencies come from the `trusted` genotypes [marker, person]."""
        people, k = len(self.labels), self.evidence.reference_counts.shape[1]
        folds = np.empty(people, int)
        folds[np.argsort(self.labels, kind="stable")] = np.arange(people) % FOLDS
        members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        counts = [self._counts(trusted, fold) for fold in members]
        others = [reference_frequencies(np.sum(counts, axis=0) - own) for own in counts]
        found = OwnAncestry(
            np.empty((people, k)), np.empty((len(self.cells), people), np.float32), np.empty(people)
        )
        list(parallel.imap(partial(self._fill, found), members, others, local=True))
        return found

    def _counts(self, trusted: Mask, people: Integers) -> Floats:
        """[marker, ancestry, 2]. A male's X counts twice, which changes no frequency on average."""
        genotypes = self.evidence.genotypes[:, people]
        called = trusted[:, people] & (genotypes != MISSING)
        members = np.eye(self.evidence.reference_counts.shape[1], dtype=np.float32)[self.labels[people]]
        counted = (genotypes * called) @ members
        return np.stack([counted, 2 * called @ members - counted], axis=2)

    def _fill(self, found: OwnAncestry, people: Integers, frequencies: Floats) -> None:
        k = frequencies.shape[1]
        unadmixed = np.eye(k)[self.labels[people]]
        found.proportions[people], found.pure[:, people] = unadmixed, 1
        pure, *mixed = self._log_likelihoods(
            people, [(1 - part) * unadmixed + part / k for part in _TRIED], frequencies
        )
        found.gain[people] = np.max(mixed, axis=0) - pure
        if not (doubted := found.gain[people] > 0).any():
            return
        people, pure, proportions = people[doubted], pure[doubted], 0.7 * unadmixed[doubted] + 0.3 / k
        evidence, autosomal = self._of(people), (self.cells["chrom"] != X).to_numpy()
        for _ in range(_STEPS):
            one, two = smooth(
                evidence, proportions, np.full(len(people), GENERATIONS), self.cells, frequencies
            ).swapaxes(0, 1)
            proportions = ((one / 2 + two) @ (autosomal / autosomal.sum()).astype(np.float32)).T.astype(float)
        own, haploid = (
            (self.labels[people], np.arange(len(people))),
            np.outer(evidence.x_ploidy == 1, ~autosomal),
        )
        found.pure[:, people], found.proportions[people] = (
            np.where(haploid, one[own], two[own]).T,
            proportions,
        )
        found.gain[people] = self._log_likelihoods(people, [proportions], frequencies)[0] - pure

    def _of(self, people: Integers) -> MarkerEvidence:
        return replace(
            self.evidence,
            genotypes=self.evidence.genotypes[:, people],
            x_ploidy=self.evidence.x_ploidy[people],
        )

    def _log_likelihoods(self, people: Integers, tried: list[Floats], frequencies: Floats) -> list[Floats]:
        """On the autosomes, under each of these proportions."""
        blocks = [block for block in make_blocks(self._of(people), frequencies.shape[1]) if not block.on_x]
        table, parents = (
            blocks[0].table(frequencies),
            [np.insert(each, len(each.T), GENERATIONS, axis=1) for each in tried],
        )
        return [
            np.concatenate([block.log_likelihood(table, each[block.people, None]) for block in blocks])
            for each in parents
        ]


def stretches(study: Study, most: int) -> Integers:
    """Each marker's stretch of the genome, of which there are about `most` or fewer."""
    cm, chromosomes = study.markers["cm"].to_numpy(), chromosome_slices(study.markers).values()
    width = max(CLOSEST_CM, sum(np.ptp(cm[rows]) for rows in chromosomes) / most)
    opens = np.diff(cm // width, prepend=-1) != 0
    opens[[rows.start for rows in chromosomes]] = True
    return opens.cumsum()


def _best_in_each_stretch(study: Study) -> tuple[Integers, Floats]:
    """Rows of the study's markers, and their information."""
    counts = study.reference_counts
    score = information(reference_frequencies(counts)) * (counts.sum(axis=2) > 0).all(axis=1)
    rows = pd.Series(score).groupby(stretches(study, MOST_MARKERS)).idxmax().to_numpy()
    return rows, score[rows]


def linked_neighbours(genotypes: Array, labels: Integers) -> list[Integers]:
    """For each marker, the neighbours that it is in LD with inside ancestries."""
    people = spread(len(labels), LD_PEOPLE)
    values = np.hstack(
        [centred(genotypes[:, people[labels[people] == k]])[0] for k in np.unique(labels[people])]
    )
    values /= np.linalg.norm(values, axis=1, keepdims=True).clip(1e-6)
    linked = np.zeros((len(values), 2 * NEIGHBOURS + 1), bool)
    for lag in range(1, min(NEIGHBOURS + 1, len(values))):
        strong = np.vecdot(values[lag:], values[:-lag]) ** 2 > MAX_LD + 4 / len(people)
        linked[:-lag, NEIGHBOURS + lag] = linked[lag:, NEIGHBOURS - lag] = strong
    markers, offsets = np.nonzero(linked)
    return np.split(markers + offsets - NEIGHBOURS, np.searchsorted(markers, np.arange(1, len(values))))
