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

FIRST_GENERATIONS = 8.0
ROUNDS = 4
_SECANTS, _FIRST_LENGTH = 3, 5.0
ALIKE = 1.2  # mosaics whose generations are within this factor of the cohort's will do
VISIBILITIES = (0.25, 4.0)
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
    weighting = Weighting(FIRST_SCALE, (0.0,) * k)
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
        like = _likeness(reader, weighting, pilot, like, visibility_of(trial.evidence, mosaics)[0])
        progress.report("Learning from the references", done, ROUNDS)
        if 1 / ALIKE < like.generations / mosaics.generations < ALIKE:
            break
    progress.report("Learning from the references", ROUNDS, ROUNDS)
    return Calibration(trial, judge, like)


def balanced_for_sampler(evidence: DenseEvidence, judge: Judge) -> DenseEvidence:
    """With offsets under which the sampler, too, sees each ancestry as often as it is there (by secants)."""
    if not isinstance(evidence, HaplotypeEvidence) or counts_tracts(evidence):
        return evidence
    offsets, length, last = np.zeros(evidence.codes.shape[2]), _FIRST_LENGTH, None
    for _ in range(_SECANTS):
        shortfall, direction = judge.shortfall(cast(WindowEvidence, for_sampler(evidence)))
        if np.abs(shortfall).max() < BALANCED:
            break
        if last is not None:
            length /= float(np.clip(1 - shortfall @ last / (last @ last), 0.4, 3))
        offsets, last = offsets + length * direction, shortfall
        evidence = replace(evidence, sampler_offsets=tuple(offsets.tolist()))
    return evidence


def visibility_of(evidence: DenseEvidence, mosaics: Mosaics) -> tuple[float, float]:
    """The generations that the sampler would give the mosaics, over their own; and the error of its log."""
    changes, expected = mosaics.changes()
    true = (changes + 1) / (expected + 1 / mosaics.generations)
    apparent, variance = likeliest_generations(for_sampler(evidence), mosaics.proportions, true)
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
