"""Mosaics of held-out reference people, whose known ancestry measures a choice of windows."""

from dataclasses import dataclass

import numpy as np

from admixlab.ancestry.smoothing import log_likelihood, smooth
from admixlab.ancestry.windows.panel import Panel
from admixlab.ancestry.windows.scoring import LONGEST_GAP_CM, Grid, Group, Recipe, make_grid, score
from admixlab.core.evidence import WindowEvidence, encode_likelihoods
from admixlab.core.genome import chromosome_slices
from admixlab.core.study import MISSING, Genotypes
from admixlab.core.tracts import Genome, draw_ancestry, draw_starts
from admixlab.runtime.arrays import Array, Floats, Integers, slices

PEOPLE = 96
GENERATIONS = 7.0
WRONG_ALLELES = 0.001
_DONORS = 12  # of each ancestry, if there are so many; with fewer, learning fits their quirks
_CONCENTRATION = 10  # of the proportions, which are equal on average
_SAMPLE_CM, _SAMPLE_MARKERS = 200, 8000
_DIPLOID = np.full(PEOPLE, 2, np.int8)


@dataclass(frozen=True)
class Mosaics:
    """
    groups: the mosaics of each fold of donors, which is left out while they are scored.
    genotypes: [marker, person], at the panel's first markers.
    copies: the truth, [ancestry, person, cell].
    weights: [cell], its fraction of the markers.
    """

    panel: Panel
    groups: list[Group]
    grid: Grid
    genotypes: Array
    proportions: Floats
    copies: Array
    weights: Floats

    def log_likelihoods(self, recipe: Recipe) -> Floats:
        return score(self.panel, self.grid, recipe, self.genotypes.__getitem__, self.groups)

    def posterior(self, log_likelihoods: Floats) -> Floats:
        evidence = self._evidence(log_likelihoods)
        return smooth(evidence, self.proportions, np.full(PEOPLE, GENERATIONS), self.grid.loci)

    def pull_on_generations(self, log_likelihoods: Floats) -> float:
        """The slope of the likelihood at the true generations. Zero means no bias."""
        evidence = self._evidence(log_likelihoods)
        more, fewer = (
            log_likelihood(evidence, self.proportions, np.full(PEOPLE, GENERATIONS * 1.1**way))
            for way in (1, -1)
        )
        return float((more - fewer).sum())

    def brier_score(self, posterior: Floats) -> float:
        """Half the squared error of P(0, 1 and 2 copies). It rewards both accuracy and calibration."""
        one, two = posterior[:, 0] - (self.copies == 1), posterior[:, 1] - (self.copies == 2)
        return float(np.vecdot(one * one + two * two + one * two, self.weights).mean())

    def accuracy(self, posterior: Floats) -> tuple[Floats, Integers]:
        """For each ancestry: r2 of its copies with the truth, and the ancestry it is most mistaken for."""
        k = len(posterior)
        dosage, copies = (posterior[:, 0] + 2 * posterior[:, 1]).reshape(k, -1), self.copies.reshape(k, -1)
        covariance = np.cov([*dosage, *copies, *(dosage - copies)], aweights=np.tile(self.weights, PEOPLE))
        variances = covariance.diagonal().clip(1e-12)
        r2 = covariance.diagonal(k)[:k] ** 2 / (variances[:k] * variances[k : 2 * k])
        return r2, covariance[2 * k :, 2 * k :].argmin(axis=1)

    def _evidence(self, log_likelihoods: Floats) -> WindowEvidence:
        return WindowEvidence(self.grid.loci, encode_likelihoods(log_likelihoods), _DIPLOID)


def make_mosaics(panel: Panel, folds: list[Integers], cohort: Genotypes, rng: np.random.Generator) -> Mosaics:
    """Each has one donor of each ancestry, so that a stretch of one ancestry needs no phase to be right."""
    markers, k = panel.markers.iloc[: _sample_size(panel)], panel.ancestries
    grid, genome = make_grid(markers), Genome(markers)
    proportions = rng.dirichlet(np.full(k, _CONCENTRATION / k), PEOPLE) * (1 - 0.01 * k) + 0.01
    starts = draw_starts(genome, np.full((2 * PEOPLE, 2), GENERATIONS), rng)
    tracts = draw_ancestry(genome, starts, proportions.repeat(4, axis=0).reshape(-1, 2, k), rng)
    groups = _groups(panel, folds)
    chosen = np.hstack([_draw_donors(panel, group, rng) for group in groups])
    columns = 2 * np.repeat(chosen, 2, axis=1) + np.arange(2 * PEOPLE) % 2  # [ancestry, haplotype]
    # A donor's haplotypes change places at random across long gaps. Phasing there has only ancestry to go
    # by, and makes one haplotype too typical of it and the other too little.
    runs = np.cumsum(abs(np.diff(markers["cm"].to_numpy(), prepend=0)) > LONGEST_GAP_CM)
    swaps = rng.integers(2, size=(runs[-1] + 1, PEOPLE), dtype=np.int8).repeat(2, axis=1)
    genotypes = np.empty((len(markers), PEOPLE), np.int8)
    for block in slices(len(markers), 1024):
        sources = (
            columns[tracts.at(genome.marker_places[block]).T, np.arange(2 * PEOPLE)] ^ swaps[runs[block]]
        )
        alleles = np.take_along_axis(panel.haplotypes(block), sources, axis=1)
        alleles ^= rng.random(alleles.shape, np.float32) < WRONG_ALLELES
        # Each mosaic lacks the calls that someone in the cohort lacks.
        calls = cohort.counts(markers["row"].to_numpy()[block])
        missing = calls[:, np.arange(PEOPLE) * calls.shape[1] // PEOPLE] == MISSING
        genotypes[block] = np.where(missing, MISSING, alleles[:, ::2] + alleles[:, 1::2])
    truth = tracts.at(genome.places(grid.loci)).reshape(PEOPLE, 2, -1)
    copies = np.stack([(truth == ancestry).sum(axis=1, dtype=np.int8) for ancestry in range(k)])
    weights = np.bincount(grid.cells).astype(np.float32) / len(markers)
    return Mosaics(panel, groups, grid, genotypes, proportions, copies, weights)


def _groups(panel: Panel, folds: list[Integers]) -> list[Group]:
    """The mosaics, shared among as many folds as it takes to have enough donors."""
    used = folds[: -(-_DONORS // np.bincount(panel.ancestry[folds[0]]).min())]
    parts = np.array_split(np.arange(PEOPLE), len(used))
    return [Group(part, fold, _DIPLOID[part]) for part, fold in zip(parts, used, strict=True)]


def _draw_donors(panel: Panel, group: Group, rng: np.random.Generator) -> list[Integers]:
    """For each ancestry, a donor for each of the group's mosaics."""
    sources = panel.ancestry[group.left_out]
    return [rng.choice(group.left_out[sources == k], len(group.x_ploidy)) for k in range(panel.ancestries)]


def _sample_size(panel: Panel) -> int:
    """The number of markers on the first few chromosomes."""
    cm, length = panel.markers["cm"].to_numpy(), 0.0
    for rows in chromosome_slices(panel.markers).values():
        length += np.ptp(cm[rows])
        if length >= _SAMPLE_CM and rows.stop >= _SAMPLE_MARKERS:
            return rows.stop
    return len(cm)
