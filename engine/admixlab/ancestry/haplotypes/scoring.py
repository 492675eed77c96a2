"""Each haplotype's log-likelihood under each ancestry, summed onto a genetic grid."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
import pandas as pd

from admixlab.ancestry.haplotypes.copying import multiply_emissions
from admixlab.ancestry.haplotypes.phased import phased
from admixlab.ancestry.haplotypes.words import Words, word_centres, word_edges
from admixlab.ancestry.references.panel import Panel
from admixlab.ancestry.references.targets import Targets, cells_of
from admixlab.ancestry.references.weighting import Weighting
from admixlab.core.evidence import HaplotypeEvidence
from admixlab.core.genome import X, chromosome_slices
from admixlab.runtime import parallel, progress, simd
from admixlab.runtime.arrays import Array, Floats, Integers

# The copying model changes ancestry at this rate whatever the cohort's, which only the HMM knows.
CHANGES_PER_MORGAN = 10.0
TASK_PEOPLE = 8
# More references give longer matches, so words grow with the root of their number beyond these.
LONGEST_WORD_CM, FEW_REFERENCES = 0.04, 200
WORDS_PER_TRACT = 80
WORDS_PER_CELL = 3  # a large cohort's wide cells take words twice as long, which cost r2 about 0.002


@dataclass(frozen=True, eq=False)
class Copying:
    """Matches haplotypes with a `panel`, for a cohort of so many `generations`, in cells of `cell_cm`.

    jumps: how often, per Morgan, a haplotype starts to copy another reference of the same ancestry.
    """

    panel: Panel
    generations: float
    cell_cm: float
    jumps: float = 300

    LADDERS: ClassVar = {"jumps": (10, 30, 100, 300, 1000, 3000, 10_000)}

    @cached_property
    def width(self) -> int:
        """SNPs in a word: enough to be quick, and few enough to place the ends of short tracts."""
        fine = 100 / self.generations / WORDS_PER_TRACT
        growth = np.sqrt(max(np.bincount(self.panel.ancestry).mean() / FEW_REFERENCES, 1))
        snps = min(max(LONGEST_WORD_CM, self.cell_cm / WORDS_PER_CELL) * growth, fine) / self.panel.spacing_cm
        return int(np.clip(2 ** np.rint(np.log2(snps)), 8 if fine > LONGEST_WORD_CM else 4, 32))

    @property
    def loci(self) -> pd.DataFrame:
        return self._cells[1]

    @cached_property
    def covered_cm(self) -> Floats:
        return np.bincount(self._cells[0], self._cells[2]) * self.panel.spacing_cm

    def prepared(self, targets: Targets) -> Targets:
        return (
            targets if targets.genotypes.phased else replace(targets, genotypes=phased(self.panel, targets))
        )

    def evidence(self, codes: Array, x_ploidy: Array, phase_errors: float) -> HaplotypeEvidence:
        return HaplotypeEvidence(self.loci, codes, x_ploidy, self.cell_cm, self.generations, phase_errors)

    def scores(self, targets: Targets, weighting: Weighting | None = None, label: str = "") -> Array:
        """[cell, haplotype, ancestry, person]: log-likelihoods or, given their `weighting`, bytes."""
        panel, people = self.panel, len(targets.x_ploidy)
        out = np.empty((len(self.loci), 2, panel.ancestries, people), np.uint8 if weighting else np.float32)
        chromosomes, spans, first_word = chromosome_slices(panel.markers), chromosome_slices(self.loci), 0
        rows = panel.markers["row"].to_numpy()
        for done, (chrom, markers) in enumerate(chromosomes.items(), 1):
            words = Words.of(panel, markers, self.width)
            alleles, called = words.targets(lambda part: targets.genotypes.haplotypes(rows[part]), people)
            cells = self._cells[0][first_word : first_word + len(words.references)]
            first_word += len(cells)
            task = partial(
                _score,
                self.jumps,
                np.flatnonzero(np.diff(cells, prepend=-1)),
                self.covered_cm[spans[chrom]],
                weighting,
                words,
            )
            priors, blocks = panel.tasks(words.prior, targets, chrom == X, TASK_PEOPLE)
            own = priors, [alleles[block] for block in blocks], [called[block] for block in blocks]
            for block, values in zip(blocks, parallel.imap(task, *own, local=True), strict=True):
                out[spans[chrom], ..., block] = values
            if label:
                progress.report(label, done, len(chromosomes))
        return out

    @cached_property
    def _cells(self) -> tuple[Integers, pd.DataFrame, Integers]:
        """Each word's cell, the cells' loci, and each word's markers."""
        markers = self.panel.markers
        bp, cm = markers["bp"].to_numpy(), markers["cm"].to_numpy()
        starts = [
            rows.start + word_edges(cm[rows], self.width)[:-1] for rows in chromosome_slices(markers).values()
        ]
        edges = np.concatenate([*starts, [len(markers)]])
        centres = {
            "chrom": markers["chrom"].array[edges[:-1]],
            "bp": word_centres(bp, edges),
            "cm": word_centres(cm, edges),
        }
        return *cells_of(pd.DataFrame(centres), self.cell_cm), np.diff(edges)


def _score(
    jumps: float,
    cell_starts: Integers,
    covered_cm: Floats,
    weighting: Weighting | None,
    words: Words,
    prior: Floats,
    alleles: Array,
    called: Array,
) -> Array:
    """Each direction's emissions rest on the words that it has passed, so their mean favours neither end."""
    haplotypes, ancestries = 2 * len(alleles), len(words.groups) - 1
    model = words.references, words.groups, prior, words.jumps(jumps), words.jumps(CHANGES_PER_MORGAN)
    seen = [values.reshape(haplotypes, -1).astype(np.uint32) for values in (alleles, called)]
    emissions = np.ones((haplotypes, len(words.references), ancestries), np.float32)
    states = simd.empty(haplotypes, len(prior))
    for backward in (False, True):
        states[:] = 1
        totals = np.ones((haplotypes, ancestries), np.float32)
        multiply_emissions(*model, *seen, backward, states, totals, emissions)
    logs = np.add.reduceat(np.log(emissions), cell_starts, axis=1) / 2
    logs = np.ascontiguousarray(logs.reshape(len(alleles), 2, -1, ancestries).transpose(2, 1, 3, 0))
    return weighting.codes(logs, covered_cm) if weighting else logs
