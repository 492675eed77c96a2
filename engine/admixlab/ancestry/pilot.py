"""Rough estimates of a cohort's history, by maximum likelihood, for use before the sampler has run."""

from dataclasses import replace

import numpy as np

from admixlab.ancestry.blocks import make_blocks
from admixlab.ancestry.smoothing import Parameters, log_likelihood, smooth
from admixlab.core.evidence import (
    HaplotypeEvidence,
    SampledEvidence,
    WindowEvidence,
)
from admixlab.core.genome import even_grid
from admixlab.runtime.arrays import Floats, spread

GENERATIONS = (1.0, 400.0)
PHASE_ERRORS = (0.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)  # per Morgan
_STEP, _PRIOR_SD = 0.25, 1.5  # in log generations; the prior is for when the data say nothing
_TRACTS_IN_PRIOR = 10
_PEOPLE = 128


def rough_proportions(
    evidence: WindowEvidence | HaplotypeEvidence, start: Floats, generations: float
) -> Floats:
    """Each person's mean ancestry, drawn toward the cohort's as far as they have few tracts."""
    loci = even_grid(evidence.loci, 1.0)
    copies = smooth(evidence, start, np.full(len(start), generations), loci).mean(axis=3)
    own = (copies[:, 0] + 2 * copies[:, 1]).T.astype(float)
    own /= own.sum(axis=1, keepdims=True)
    tracts = generations * len(loci) / 100
    return ((own * tracts + own.mean(axis=0) * _TRACTS_IN_PRIOR) / (tracts + _TRACTS_IN_PRIOR)).clip(1e-3)


def likeliest_generations(
    evidence: SampledEvidence, proportions: Floats, start: float, frequencies: Floats | None = None
) -> tuple[float, float]:
    """One value for everyone, on the autosomes, and the variance of its log."""
    blocks = [
        block
        for block in make_blocks(evidence, proportions.shape[1], spread(len(proportions), _PEOPLE))
        if not block.on_x
    ]
    tables = [block.table(frequencies) for block in blocks]

    def height(log: float) -> float:
        parents = Parameters.fixed(proportions, np.full(len(proportions), np.exp(log))).autosomes[0]
        each = (
            block.log_likelihood(table, parents[block.people])
            for block, table in zip(blocks, tables, strict=True)
        )
        return sum(values.sum() for values in each) - ((log - np.log(start)) / _PRIOR_SD) ** 2 / 2

    log, curvature = float(np.log(start)), _PRIOR_SD**-2
    for _ in range(8):
        below, here, above = (height(log + step) for step in (-_STEP, 0, _STEP))
        curvature = max((2 * here - below - above) / _STEP**2, _PRIOR_SD**-2)
        step = np.clip((above - below) / (2 * _STEP) / curvature, -1, 1)
        log = float(np.clip(log + step, *np.log(GENERATIONS)))
        if abs(step) < 0.05:
            break
    return float(np.exp(log)), 1 / curvature


def likeliest_phase_errors(evidence: HaplotypeEvidence, proportions: Floats, generations: float) -> float:
    best, top = 0.0, -np.inf
    for rate in PHASE_ERRORS:
        each = log_likelihood(
            replace(evidence, phase_errors=rate), proportions, np.full(len(proportions), generations)
        )
        if each.sum() <= top:
            break
        best, top = rate, each.sum()
    return best
