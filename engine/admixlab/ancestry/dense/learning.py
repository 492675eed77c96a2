"""Choosing how to read the genotypes by how well that recovers mosaics of held-out reference people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from admixlab.ancestry.accuracy import implied_r2
from admixlab.ancestry.haplotypes.scoring import Copying
from admixlab.ancestry.references.mosaics import PEOPLE, Mosaics
from admixlab.ancestry.references.targets import Targets
from admixlab.ancestry.references.weighting import Weighting
from admixlab.ancestry.smoothing import smooth
from admixlab.ancestry.windows.scoring import Windows
from admixlab.core.evidence import HaplotypeEvidence, WindowEvidence
from admixlab.runtime.arrays import Array, Floats, spread

Reader = Windows | Copying
DenseEvidence = WindowEvidence | HaplotypeEvidence
Scored = TypeVar("Scored", "Trial", "Mixture")

SCALES = tuple(1.2 * 1.3**step for step in range(1, -17, -1))
FIRST_SCALE = SCALES[4]
# Haplotypes and windows read the same SNPs, so together each counts for less.
MIXTURES = ((0.85, 0.25), (0.7, 0.45), (0.5, 0.6), (0.35, 0.75), (0.2, 0.9), (0.05, 1.0))
NOISE = 0.01  # a smaller gain in the Brier score is not told from chance
_JUDGED_LOCI = 600
BALANCED, _BALANCING_ROUNDS, _STEPS = 0.004, 2, (2, 4, 8, 16, 32, 64)


@dataclass(frozen=True, eq=False)
class Judge:
    """Compares the posterior of some evidence with the mosaics' truth, at a sample of the `markers`."""

    mosaics: Mosaics
    markers: pd.DataFrame
    phase_errors: float

    def brier_scores(self, evidence: DenseEvidence) -> Floats:
        """Each mosaic's: half the squared error of P(0, 1 and 2 copies). It rewards calibration too."""
        posterior = self._posterior(evidence)
        one, two = posterior[:, 0] - (self._copies == 1), posterior[:, 1] - (self._copies == 2)
        return np.mean(one * one + two * two + one * two, axis=(0, 2))

    def accuracy(self, evidence: DenseEvidence) -> tuple[Floats, Floats]:
        """For each ancestry: r2 of its copies with the truth, and its error over the error implied.

        The truth is at the markers; what is implied is at the evidence's own loci, as in a run.
        """
        one, two = self._posterior(evidence).swapaxes(0, 1)
        own = evidence.loci.iloc[spread(len(evidence.loci), _JUDGED_LOCI)].reset_index(drop=True)
        k, implied = len(one), np.array([implied_r2(*each) for each in self._posterior(evidence, own)])
        covariance = np.cov([*(one + 2 * two).reshape(k, -1), *self._copies.reshape(k, -1)])
        variances = covariance.diagonal().clip(1e-12)
        r2 = covariance.diagonal(k) ** 2 / (variances[:k] * variances[k:])
        return r2, (1 - r2 + 1e-3) / (1 - implied + 1e-3)

    def shortfall(self, evidence: DenseEvidence) -> tuple[Floats, Floats]:
        """What is true less what is called, and which way offsets would close that.

        Each is [2, ancestry]: for its proportion, and for the part of that which is in single copies.
        """
        one, two = self._posterior(evidence).swapaxes(0, 1)
        dosage = one + 2 * two
        doubt = np.array([each.mean(axis=(1, 2)) for each in (one + 4 * two - dosage**2, one - one**2)])
        errors = self._copies - dosage, (self._copies == 1) - one
        shortfall = np.array([each.mean(axis=(1, 2), dtype=float) for each in errors]) / 2
        # An offset moves the log odds of a doubtful stretch in proportion to its length.
        direction = shortfall / np.maximum(doubt / 2, 1e-3) * np.sqrt(self.mosaics.generations) / 100
        direction[0] -= direction[0].mean()
        direction[1] /= 2  # a single copy of one ancestry goes with one of another
        return shortfall, direction

    @cached_property
    def _loci(self) -> pd.DataFrame:
        return self.markers.iloc[:: -(-len(self.markers) // _JUDGED_LOCI)].reset_index(drop=True)

    @cached_property
    def _copies(self) -> Array:
        return self.mosaics.copies(self._loci)

    def _posterior(self, evidence: DenseEvidence, loci: pd.DataFrame | None = None) -> Floats:
        at = self._loci if loci is None else loci
        return smooth(evidence, self.mosaics.proportions, np.full(PEOPLE, self.mosaics.generations), at)


@dataclass(frozen=True, eq=False)
class Trial:
    """The mosaics' `evidence`, from the `logs` that a `reader` gave."""

    reader: Reader
    logs: Floats
    weighting: Weighting
    evidence: DenseEvidence
    brier_scores: Floats

    @property
    def brier_score(self) -> float:
        return float(self.brier_scores.mean())

    def clearly_beats(self, other: "Trial") -> bool:
        """Where calls are good, a few wrong tracts make most of the score, and a gain is often chance."""
        gains = other.brier_scores - self.brier_scores
        return bool(gains.mean() > max(NOISE * other.brier_score, 2 * gains.std() / np.sqrt(len(gains))))


@dataclass(frozen=True, eq=False)
class Mixture:
    """`weights` multiply the scales of haplotypes and of windows."""

    weights: tuple[float, float]
    evidence: DenseEvidence
    brier_score: float


def learn(
    judge: Judge, targets: Targets, reader: Reader, scale: float = FIRST_SCALE, tune: bool = True
) -> Trial:
    """The best weighting. To `tune` is first to vary the reader's settings, each with its best scale."""
    best = _best_scale(judge, targets, reader, scale)
    for name, ladder in reader.LADDERS.items() if tune else []:
        tuned = descend(partial(_vary, judge, targets, best, name), ladder, getattr(best.reader, name), best)
        if tuned.clearly_beats(best):
            best = tuned
    return _balanced(judge, best)


def mix(judge: Judge, haplotypes: Trial, windows: Trial) -> Mixture:
    def mixture(weights: tuple[float, float]) -> Mixture:
        codes, pairs = (
            trial.weighting.times(weight).codes(trial.logs, trial.reader.covered_cm)
            for trial, weight in zip((haplotypes, windows), weights, strict=True)
        )
        evidence = replace(cast(HaplotypeEvidence, haplotypes.evidence), codes=codes, windows=pairs)
        return Mixture(weights, evidence, float(judge.brier_scores(evidence).mean()))

    return descend(mixture, MIXTURES, MIXTURES[2], mixture(MIXTURES[2]))


def descend(fit: Callable[[Any], Scored], ladder: Sequence[Any], start: Any, first: Scored) -> Scored:
    """Step along the ladder, one way or else the other, for as long as the fit improves."""
    best, at = first, ladder.index(start)
    for values in (ladder[at + 1 :], ladder[:at][::-1]):
        for candidate in map(fit, values):
            if candidate.brier_score >= best.brier_score:
                break
            best = candidate
        if best is not first:
            break
    return best


def _vary(judge: Judge, targets: Targets, trial: Trial, name: str, value: Any) -> Trial:
    return _best_scale(judge, targets, replace(trial.reader, **{name: value}), trial.weighting.scale)


def _best_scale(judge: Judge, targets: Targets, reader: Reader, start: float) -> Trial:
    logs = reader.scores(targets)

    def trial(scale: float) -> Trial:
        return _trial(judge, reader, logs, Weighting(scale))

    return descend(trial, SCALES, start, trial(start))


def _balanced(judge: Judge, first: Trial) -> Trial:
    """With offsets under which each ancestry is called as often as it is there, if that helps."""
    best = first
    for _ in range(_BALANCING_ROUNDS):
        shortfall, direction = judge.shortfall(best.evidence)
        if isinstance(best.reader, Copying):  # single haplotypes have no pairs to balance
            shortfall[1] = direction[1] = 0
        if np.abs(shortfall).max() < BALANCED:
            break
        step = partial(_shifted, judge, best, direction)
        best = min(
            best, descend(step, _STEPS, _STEPS[2], step(_STEPS[2])), key=lambda trial: trial.brier_score
        )
    return best if best.brier_score < (1 - NOISE / 2) * first.brier_score else first


def _shifted(judge: Judge, trial: Trial, direction: Floats, length: float) -> Trial:
    return _trial(judge, trial.reader, trial.logs, trial.weighting.shifted(length * direction))


def _trial(judge: Judge, reader: Reader, logs: Floats, weighting: Weighting) -> Trial:
    evidence = reader.evidence(
        weighting.codes(logs, reader.covered_cm), judge.mosaics.targets.x_ploidy, judge.phase_errors
    )
    return Trial(reader, logs, weighting, evidence, judge.brier_scores(evidence))
