"""Choosing the windows and their scale by how well they recover mosaics of held-out reference people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from admixlab import progress
from admixlab.ancestry.evidence import WindowEvidence, encode_likelihoods
from admixlab.ancestry.smoothing import smooth
from admixlab.ancestry.windows.matching import WIDEST
from admixlab.ancestry.windows.panel import REDUNDANT_R2, Panel
from admixlab.ancestry.windows.scoring import Grid, Group, Recipe, make_grid, score
from admixlab.arrays import Array, Floats, Integers, slices
from admixlab.genome import chromosome_slices
from admixlab.study import MISSING, Genotypes

MOSAICS = 96
GENERATIONS = 7
WRONG_ALLELES = 0.001
_CONCENTRATION = 10  # of the mosaics' shares, which are equal on average
_SAMPLE_CM, _SAMPLE_MARKERS = 200, 8000

# The fields of a Recipe. The search starts at _START and moves one step at a time.
_LADDERS = ((2, 4, 6, 10, WIDEST), (2.0, 0.3, 0.05), (REDUNDANT_R2, 0.6, 0.35, 0.2), (0.01, 0.03, 0.08))
_START = (3, 0, 0, 0)
_SCALES = (1.3 / 1.22 ** np.arange(24)).tolist()


@dataclass(frozen=True)
class Lesson:
    """`scale` multiplies the log-likelihoods, since windows share what they know.

    r2: [ancestry], between inferred and true copies at the mosaics' markers.
    confusion: [ancestry, ancestry], the correlation of errors in the copies of each; -1 when two trade places.
    """

    recipe: Recipe
    scale: float
    r2: Floats
    confusion: Floats


def learn(panel: Panel, donors: Integers, cohort: Genotypes, rng: np.random.Generator) -> Lesson:
    """Minimise the Brier score, which rewards both accuracy and calibration."""
    mosaics = _make_mosaics(panel, donors, cohort, rng)
    fits: dict[tuple[int, ...], tuple[float, Recipe, int, Floats]] = {}

    def loss(steps: tuple[int, ...]) -> float:
        recipe = Recipe(*(ladder[step] for ladder, step in zip(_LADDERS, steps, strict=True)))  # type: ignore[arg-type]
        log_likelihoods = mosaics.score(panel, recipe)
        posterior = cache(lambda at: mosaics.posterior(log_likelihoods * _SCALES[at[0]]))
        start = min(fits.values(), key=lambda fit: fit[0])[2] if fits else 3
        at, brier = _descend(lambda at: mosaics.brier(posterior(at)), (start,), [len(_SCALES)])
        fits[steps] = brier, recipe, at[0], posterior(at)
        progress.report("Learning windows", len(fits), len(fits) + len(_LADDERS))
        return brier

    best, _ = _descend(loss, _START, [len(ladder) for ladder in _LADDERS])
    progress.report("Learning windows", len(fits), len(fits))
    _, recipe, step, posterior = fits[best]
    return Lesson(recipe, _SCALES[step], *mosaics.accuracy(posterior))


def _descend(
    loss: Callable[[tuple[int, ...]], float], best: tuple[int, ...], sizes: Sequence[int]
) -> tuple[tuple[int, ...], float]:
    """Walk along each axis in turn for as long as the loss falls."""
    loss = cache(loss)
    for axis, size in enumerate(sizes):
        for direction in (1, -1):
            while 0 <= best[axis] + direction < size:
                step = (*best[:axis], best[axis] + direction, *best[axis + 1 :])
                if loss(best) <= loss(step):
                    break
                best = step
    return best, loss(best)


@dataclass(frozen=True)
class _Mosaics:
    """genotypes: [marker, person]. copies: [ancestry, person, cell]. weights: [cell], its share of markers."""

    grid: Grid
    donors: Integers
    genotypes: Array
    shares: Floats
    copies: Array
    weights: Floats

    def score(self, panel: Panel, recipe: Recipe) -> Floats:
        def read(markers: Integers) -> Array:
            return self.genotypes[np.searchsorted(self.grid.markers, markers)]

        return score(panel, self.grid, recipe, read, [Group(slice(None), self.donors, np.full(MOSAICS, 2))])

    def posterior(self, log_likelihoods: Floats) -> Floats:
        evidence = WindowEvidence(self.grid.loci, encode_likelihoods(log_likelihoods), np.full(MOSAICS, 2))
        return smooth(evidence, self.shares, np.full(MOSAICS, float(GENERATIONS)), self.grid.loci)

    def brier(self, posterior: Floats) -> float:
        one, two = posterior[:, 0] - (self.copies == 1), posterior[:, 1] - (self.copies == 2)
        return float(((one * one + two * two + one * two) @ self.weights).mean())

    def accuracy(self, posterior: Floats) -> tuple[Floats, Floats]:
        k = len(posterior)
        dosage, copies = (posterior[:, 0] + 2 * posterior[:, 1]).reshape(k, -1), self.copies.reshape(k, -1)
        covariance = np.cov([*dosage, *copies, *(dosage - copies)], aweights=np.tile(self.weights, MOSAICS))
        spread = np.sqrt(covariance.diagonal()).clip(1e-9)
        correlation = covariance / np.outer(spread, spread)
        return correlation.diagonal(k)[:k] ** 2, correlation[2 * k :, 2 * k :]


def _make_mosaics(panel: Panel, donors: Integers, cohort: Genotypes, rng: np.random.Generator) -> _Mosaics:
    """Each has one donor of each ancestry, so that a stretch of one ancestry needs no phase to be right."""
    grid, k = make_grid(panel, _sample(panel)), panel.ancestries
    table = panel.markers.iloc[grid.markers]
    shares = rng.dirichlet(np.full(k, _CONCENTRATION / k), MOSAICS).clip(0.01)
    shares /= shares.sum(axis=1, keepdims=True)
    # Chromosomes are laid end to end, so far apart that ancestry is drawn afresh on each.
    cm = np.diff(table["cm"].to_numpy(), prepend=0)
    cm[[rows.start for rows in chromosome_slices(table).values()]] = 100
    cm = cm.cumsum()
    middles = (
        np.searchsorted(grid.cells, grid.loci.index)
        + np.searchsorted(grid.cells, grid.loci.index, "right")
        - 1
    ) // 2
    chosen = np.column_stack([rng.choice(donors[panel.ancestry[donors] == a], MOSAICS) for a in range(k)])
    haplotypes = np.ascontiguousarray(
        panel.haplotypes(grid.markers)[:, (2 * donors[:, None] + [0, 1]).ravel()].T
    )
    genotypes, copies = np.zeros((MOSAICS, len(cm)), np.int8), np.zeros((k, MOSAICS, len(middles)), np.int8)
    for person, side in np.ndindex(MOSAICS, 2):
        switches = np.sort(rng.uniform(0, cm[-1], rng.poisson(GENERATIONS * cm[-1] / 100)))
        lengths = np.diff(np.r_[0, np.searchsorted(cm, switches), len(cm)])
        ancestry = np.repeat(rng.choice(k, len(lengths), p=shares[person]), lengths)
        own = haplotypes[2 * np.searchsorted(donors, chosen[person]) + side]
        alleles = own[ancestry, np.arange(len(cm))]
        alleles[rng.integers(len(cm), size=int(WRONG_ALLELES * len(cm)))] ^= 1
        genotypes[person] += alleles
        copies[ancestry[middles], person, np.arange(len(middles))] += 1
    genotypes = np.ascontiguousarray(genotypes.T)
    _copy_missing(cohort, table["row"].to_numpy(), genotypes)
    return _Mosaics(
        grid, donors, genotypes, shares, copies, (np.bincount(grid.cells) / len(cm)).astype(np.float32)
    )


def _sample(panel: Panel) -> Integers:
    """The panel's markers on its first few chromosomes."""
    cm, length = panel.markers["cm"].to_numpy(), 0.0
    for rows in chromosome_slices(panel.markers).values():
        length += np.ptp(cm[rows])
        if length >= _SAMPLE_CM and rows.stop >= _SAMPLE_MARKERS:
            break
    return np.arange(rows.stop)


def _copy_missing(cohort: Genotypes, rows: Integers, genotypes: Array) -> None:
    """Give each mosaic the missing calls of someone in the cohort."""
    for block in slices(len(rows), 1024):
        counts = cohort.counts(rows[block])
        people = np.arange(MOSAICS) * counts.shape[1] // MOSAICS
        genotypes[block][counts[:, people] == MISSING] = MISSING
