"""The allowance for bias in local ancestry, which a case-only score would otherwise read as risk.

Bias at a locus acts as a shift b of the log risk, with or without a disease locus. With b normal and a
log Bayes factor that is about quadratic in the log risk, integrating b out moves the factor by b's mean and
divides it by the ratio of the score's real variance to the one that the model claims.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from admixlab.core.genome import X, chromosome_slices
from admixlab.core.run import GRID_CM
from admixlab.mapping.excess import Excess, ExcessSums
from admixlab.runtime.arrays import Floats

PEAK_DEVIATIONS = 4.0  # a locus this far out is a candidate peak, not part of the spread
MOST_PEAKS, LOCI_PER_PEAK = 10, 100
REGION_CM = 20.0  # two peaks are further apart than this
FAULT_DEVIATIONS = 3.0  # a sign of bias at one locus counts only beyond this
FLANK_LOCI, SMEAR_LOCI = 5, 2
FAULT_PRIOR, FAULT_SD = 0.02, 0.4  # of a gross bias at a locus, which only controls can show
NO_INFORMATION = 1e-6


@dataclass(frozen=True)
class Bias:
    """At each locus: the `mean` and `variance` of b, and the cases' `information` about a log risk.

    `retained` is the part of that information left once frequencies and proportions have been fitted.
    """

    mean: Floats
    variance: Floats
    information: Floats
    retained: Floats

    @property
    def inflation(self) -> Floats:
        return 1 + self.information * self.variance / self.retained

    def at(self, loci: int | slice) -> "Bias":
        return Bias(self.mean[loci], self.variance[loci], self.information[loci], self.retained[loci])

    def adjust(self, log_factors: Floats, log_risks: Floats) -> Floats:
        """Natural log Bayes factors [..., locus, model], given each model's log risk per copy."""
        return (log_factors - np.outer(self.information * self.mean, log_risks)) / self.inflation[:, None]

    def z(self, cases: ExcessSums) -> Floats:
        """For telling peaks apart. A strong locus raises its own information, which would flatten its top."""
        variance = np.minimum(self.information, np.median(self.information)) * self.retained * self.inflation
        return (cases.total - self.information * self.mean) / np.sqrt(variance)


def estimate_bias(
    excess: Excess, ancestry: int, cases: ExcessSums, controls: ExcessSums | None, retained: Floats
) -> Bias:
    """Size the bias from the spread along the genome and the held-out references; locate it by controls."""
    information = cases.squares + NO_INFORMATION
    z = cases.total / np.sqrt(information * retained)
    spread = max(_spread(excess, z, np.sqrt(information * retained)), 1)
    usual = (spread - 1) * retained / information
    faults = _narrow_fault(excess, z, spread) * retained / information
    if excess.run.held_out is not None:
        held_out = _held_out_fault(excess, ancestry) / (information / cases.people) ** 2
        faults = np.maximum(faults, held_out - usual)
    variance = usual + _with_neighbours(excess, faults)
    mean = np.zeros_like(variance)
    if controls is not None:
        # Controls that lean the other way show no bias: they are what a true locus leaves behind.
        shared = np.where(controls.total * cases.total > 0, controls.total, 0)
        mean, variance = _given_controls(variance, shared, controls.squares)
    return Bias(mean, variance, information, retained)


def _spread(excess: Excess, z: Floats, sd: Floats) -> float:
    """The variance of `z` along the genome, less what true risk loci would add to it.

    A true locus lifts its neighbours by their correlation with it. A narrow artefact does not, so
    fitting that decay to it adds to the spread. Several loci would hide each other, so each is judged against
    the spread left without it, and one that stands out is accepted with all those before it.
    """
    loci, scale = excess.run.grid.loci, np.maximum(sd, np.median(sd))
    tops: list[int] = []
    shapes: list[Floats] = []
    residual, variance, free = z, np.ones(len(z)), np.ones(len(z), bool)
    spread = 1.0
    for _ in range(np.clip(len(z) // LOCI_PER_PEAK, 1, MOST_PEAKS)):
        top = int(np.abs(residual * free).argmax())
        if not free[top]:
            break
        height = abs(residual[top])
        decay, shift = effect_of_locus(loci, top, excess.generations)
        tops.append(top)
        shapes.append(decay - shift)
        free &= decay < correlation(np.array(REGION_CM), excess.generations)
        variance *= 1 - decay**2
        basis = np.column_stack(shapes)
        residual = z - basis @ np.linalg.lstsq(basis[tops], (z * sd)[tops])[0] / scale
        for part in (excess.on_x, ~excess.on_x):  # a prior damps the shift in inferred proportions
            residual[part] -= residual[part].mean() if part.any() else 0
        left = float(residual @ residual / max(variance.sum(), 1))
        if len(tops) == 1 or height**2 > PEAK_DEVIATIONS**2 * max(left, 1):
            spread = left
    return spread


def effect_of_locus(loci: pd.DataFrame, top: int, generations: float) -> tuple[Floats, Floats]:
    """At each locus, a unit effect at `top` on local ancestry, exp(-generations x Morgans), and on global.

    Global ancestry is a mean over X or over the autosomes, so a peak lowers the excess in the rest of them.
    """
    cm, on_x = loci["cm"].to_numpy(), (loci["chrom"] == X).to_numpy()
    decay = correlation(cm - cm[top], generations) * (loci["chrom"] == loci["chrom"].iloc[top]).to_numpy()
    own = on_x == on_x[top]
    return decay, own * min(decay.sum() / own.sum(), 0.5)


def _narrow_fault(excess: Excess, z: Floats, spread: float) -> Floats:
    """The square of the part of `z` that the flanking loci do not bear out, beyond chance.

    Tracts of ancestry are long, so a true excess reaches several cM to each side. One made by LD does not.
    """
    flanks, sides = np.zeros((2, len(z)))
    for rows in chromosome_slices(excess.run.grid.loci).values():
        left = np.arange(rows.start, rows.stop - FLANK_LOCI)
        for here, there in [(left, left + FLANK_LOCI), (left + FLANK_LOCI, left)]:
            flanks[here] += z[there]
            sides[here] += 1
    expected = correlation(np.array(FLANK_LOCI * GRID_CM), excess.generations)
    shortfall = np.maximum(sides * expected * np.abs(z) - np.sign(z) * flanks, 0)
    beyond_chance = np.maximum(shortfall**2 - FAULT_DEVIATIONS**2 * sides * spread * (1 - expected**2), 0)
    return beyond_chance / (np.maximum(sides, 1) * expected) ** 2


def _with_neighbours(excess: Excess, faults: Floats) -> Floats:
    """The HMM smears a fault over the loci beside it, where it is harder to see."""
    chrom, smeared = excess.run.grid.loci["chrom"].to_numpy(), faults.copy()
    for step in range(1, SMEAR_LOCI + 1):
        joined = chrom[step:] == chrom[:-step]
        smeared[step:] = np.maximum(smeared[step:], faults[:-step] * joined)
        smeared[:-step] = np.maximum(smeared[:-step], faults[step:] * joined)
    return smeared


def correlation(distance_cm: Floats, generations: float) -> Floats:
    """Of ancestry at two loci."""
    return np.exp(-generations * np.abs(distance_cm) / 100)


def _held_out_fault(excess: Excess, ancestry: int) -> Floats:
    """The squared bias in copies that unadmixed people show at each locus, beyond their sampling noise."""
    held_out = excess.run.held_out
    assert held_out is not None
    people = held_out["people"].to_numpy()
    weights = excess.proportions.mean(axis=0) * (people > 1)
    means = held_out["mean"].to_numpy()[:, ancestry]
    variances = held_out["variance"].to_numpy()[:, ancestry]
    bias = weights @ np.nan_to_num(means)
    for part in (excess.on_x, ~excess.on_x):
        bias[part] -= np.median(bias[part]) if part.any() else 0
    noise = (weights**2 / np.maximum(people, 1)) @ np.nan_to_num(variances)
    # A locus where nobody happened to be miscalled is not free of noise.
    return np.maximum(bias**2 - FAULT_DEVIATIONS**2 * np.maximum(noise, np.median(noise)), 0)


def _given_controls(variance: Floats, score: Floats, information: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of b, whose prior mixes the usual `variance` with rare gross faults."""
    prior = np.array([variance, variance + FAULT_SD**2])
    precision_gain = 1 + prior * information
    variances = prior / precision_gain
    means = variances * score
    evidence = (means * score - np.log(precision_gain)) / 2
    weights = special.softmax(evidence + np.log([[1 - FAULT_PRIOR], [FAULT_PRIOR]]), axis=0)
    mean = (weights * means).sum(axis=0)
    return mean, (weights * (variances + (means - mean) ** 2)).sum(axis=0)
