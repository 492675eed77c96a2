"""Making mosaics like the cohort, and measuring how many of their changes of ancestry are seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from admixlab.ancestry.dense.learning import BALANCED, FIRST_SCALE, DenseEvidence, Judge, Reader, Trial, learn
from admixlab.ancestry.haplotypes.sampled import counts_tracts, for_sampler
from admixlab.ancestry.pilot import (
    GENERATIONS,
    likeliest_generations,
    likeliest_phase_errors,
    rough_proportions,
)
from admixlab.ancestry.references.mosaics import Likeness, Mosaics
from admixlab.ancestry.references.targets import Targets
from admixlab.ancestry.references.weighting import Weighting
from admixlab.core.evidence import HaplotypeEvidence, WindowEvidence
from admixlab.runtime import progress
from admixlab.runtime.arrays import Floats

FIRST_GENERATIONS = 8.0
ROUNDS = 6
_SECANTS, _FIRST_LENGTH = 4, 5.0
ALIKE = 1.2  # mosaics whose generations are within this factor of the cohort's will do
VISIBILITIES = (0.25, 4.0)
LEAST_RESPONSE = 0.6  # of the log of the generations seen, to that of the true ones
# Real ancestors are not quite the references, which no mosaic shows: a floor, and a part of the correction.
LEAST_ERROR, ERROR_OF_CORRECTION = 0.03, 0.25


@dataclass(frozen=True, eq=False)
class Calibration:
    """The best `trial` by a `judge` whose mosaics are `like` the cohort."""

    trial: Trial
    judge: Judge
    like: Likeness


def calibrate(
    reader_for: Callable[[Reader, float], Reader],
    reader: Reader,
    pilot: Targets,
    mosaics_like: Callable[[Likeness], Mosaics],
) -> Calibration:
    """Estimate the history of a `pilot` sample of the cohort, learn on mosaics with that history, and repeat.

    `reader_for` suits a reader to so many generations.
    """
    k, pilot = reader.panel.ancestries, reader.prepared(pilot)
    weighting = Weighting(FIRST_SCALE)
    like = Likeness(np.full((len(pilot.x_ploidy), k), 1 / k), FIRST_GENERATIONS, 10.0)
    like = _likeness(reader, weighting, pilot, like, visibility=1.0)
    for done in range(1, ROUNDS + 1):
        mosaics, reader = mosaics_like(like), reader_for(reader, like.generations)
        judge, targets = (
            Judge(mosaics, reader.panel.markers, like.phase_errors),
            reader.prepared(mosaics.targets),
        )
        trial = learn(judge, targets, reader, weighting.scale, tune=done == 1)
        reader, weighting = trial.reader, trial.weighting
        # Proportions that are fitted to a short genome make it seem older, so the mosaics' are fitted too.
        fitted = rough_proportions(trial.evidence, mosaics.proportions, mosaics.generations)
        visibility = visibility_of(trial.evidence, mosaics, fitted)[0]
        like = _likeness(reader, weighting, pilot, like, visibility)
        # Where few changes are seen, more generations show as little more, so a gap is wider than it looks.
        gap = (like.generations / mosaics.generations) ** (1 / np.clip(visibility, LEAST_RESPONSE, 1))
        like = replace(like, generations=float(np.clip(mosaics.generations * gap, *GENERATIONS)))
        progress.report("Learning from the references", done, ROUNDS)
        if 1 / ALIKE < gap < ALIKE:
            break
    progress.report("Learning from the references", ROUNDS, ROUNDS)
    return Calibration(trial, judge, like)


def balanced_for_sampler(evidence: DenseEvidence, judge: Judge) -> DenseEvidence:
    """With offsets under which the sampler, too, sees each ancestry as often as it is there, and as often in
    a single copy (by secants)."""
    if not isinstance(evidence, HaplotypeEvidence) or counts_tracts(evidence):
        return evidence
    weighting, lengths, last = Weighting(1), np.full(2, _FIRST_LENGTH), np.zeros((2, evidence.codes.shape[2]))
    for _ in range(_SECANTS):
        shortfall, direction = judge.shortfall(cast(WindowEvidence, for_sampler(evidence)))
        unbalanced = np.abs(shortfall).max(axis=1) >= BALANCED
        if not unbalanced.any():
            break
        left = np.vecdot(shortfall, last) / np.vecdot(last, last).clip(1e-12)
        lengths /= (1 - left).clip(0.4, 3)
        weighting = weighting.shifted((lengths * unbalanced)[:, None] * direction)
        evidence = replace(evidence, sampler_offsets=weighting.offsets, mixed_offsets=weighting.mixed)
        last = shortfall * unbalanced[:, None]
    return evidence


def visibility_of(evidence: DenseEvidence, mosaics: Mosaics, proportions: Floats) -> tuple[float, float]:
    """The generations that the sampler would give the mosaics, over their own; and the error of its log."""
    changes, expected = mosaics.changes()
    true = (changes + 1) / (expected + 1 / mosaics.generations)
    apparent, variance = likeliest_generations(for_sampler(evidence), proportions, true)
    visibility = float(np.clip(apparent / true, *VISIBILITIES))
    noise = max(variance - 1 / (changes + 1), 0)  # the true count of changes is known
    return visibility, float(
        np.sqrt(noise + LEAST_ERROR**2 + (ERROR_OF_CORRECTION * np.log(visibility)) ** 2)
    )


def _likeness(
    reader: Reader, weighting: Weighting, pilot: Targets, last: Likeness, visibility: float
) -> Likeness:
    evidence = reader.evidence(reader.scores(pilot, weighting), pilot.x_ploidy, last.phase_errors)
    proportions = rough_proportions(evidence, last.proportions, last.generations)
    apparent = likeliest_generations(for_sampler(evidence), proportions, last.generations * visibility)[0]
    generations = float(np.clip(apparent / visibility, *GENERATIONS))
    if not isinstance(evidence, HaplotypeEvidence):
        return replace(last, proportions=proportions, generations=generations)
    return Likeness(proportions, generations, likeliest_phase_errors(evidence, proportions, generations))
