"""The locus-genome score: a Bayes factor for a disease locus, from the ancestry of cases (appendix C)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from admixlab.ancestry.expected_risk import person_log_factors
from admixlab.core.genome import chromosome_slices
from admixlab.mapping.bias import Bias, estimate_bias
from admixlab.mapping.excess import Excess, ExcessSums, case_control_t
from admixlab.mapping.peaks import LN10
from admixlab.mapping.risk_curves import RiskCurves
from admixlab.mapping.risks import RiskModels, log_risk_per_copy, multiplicative
from admixlab.runtime.arrays import Floats, Integers, Mask
from admixlab.stats.normal import Z95

LARGEST_LOG_RISK, RISK_POINTS = 4.0, 101


@dataclass(frozen=True)
class Lods:
    """Natural log Bayes factors, averaged over draws, for the risk `models`.

    adjusted, unadjusted: [locus, model], with and without the allowance for bias.
    jackknife: [draw, locus], the adjusted factor over all models, without each draw in turn.
    """

    models: RiskModels
    adjusted: Floats
    unadjusted: Floats
    jackknife: Floats

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "lod": log_mean(self.adjusted, self.models.weights) / LN10,
                "lod_se": _jackknife_error(self.jackknife) / LN10,
                "lod_unadjusted": log_mean(self.unadjusted, self.models.weights) / LN10,
            }
            | dict(zip(self.models.columns, self.adjusted.T / LN10, strict=True))
        )

    def genome_error(self, scored: Mask) -> float:
        """The Monte Carlo error of the genome-wide LOD over the loci `scored`."""
        return float(_jackknife_error(log_mean(self.jackknife[:, scored])) / LN10)


def of_any_ancestry(each: Sequence[Lods]) -> Lods:
    """The risk may be that of any one of the ancestries, all equally likely: their Bayes factors average."""
    parts = ("adjusted", "unadjusted", "jackknife")
    means = (log_mean(np.stack([getattr(lods, part) for lods in each], axis=-1)) for part in parts)
    return Lods(each[0].models, *means)


@dataclass(frozen=True, eq=False)
class LocusGenome:
    """What does not depend on the risk models is worked out once, and kept."""

    excess: Excess
    ancestry: int
    cases: Integers
    controls: Integers
    _curves: dict[tuple[object, ...], RiskCurves] = field(default_factory=dict)

    @cached_property
    def case_sums(self) -> ExcessSums:
        return self.excess.sums(self.ancestry, self.cases)

    @cached_property
    def control_sums(self) -> ExcessSums | None:
        return self.excess.sums(self.ancestry, self.controls) if len(self.controls) else None

    @cached_property
    def bias(self) -> Bias:
        retained = self._case_curves().retained
        return estimate_bias(self.excess, self.ancestry, self.case_sums, self.control_sums, retained)

    def table(self) -> pd.DataFrame:
        cases, controls = self.case_sums, self.control_sums
        columns = {"case_excess": cases.mean, "bias_sd": np.sqrt(self.bias.variance)}
        if controls is not None:
            columns["control_excess"] = controls.mean
            if min(cases.people, controls.people) > 1:
                columns["case_control_t"] = case_control_t(cases, controls)
        return pd.DataFrame(columns)

    def score(self, models: RiskModels, prevalence: float | None) -> Lods:
        return self._score(models, prevalence, slice(None), None, ())

    def without(
        self, lods: Lods, prevalence: float | None, chromosome: str, markers: tuple[str, ...]
    ) -> Lods:
        """`lods`, with one chromosome scored again without `markers`."""
        rows = chromosome_slices(self.excess.run.grid.loci)[chromosome]
        part = self._score(lods.models, prevalence, rows, chromosome, markers)
        adjusted, jackknife = lods.adjusted.copy(), lods.jackknife.copy()
        adjusted[rows], jackknife[:, rows] = part.adjusted, part.jackknife
        return Lods(lods.models, adjusted, lods.unadjusted, jackknife)

    def risk_at(self, locus: int) -> tuple[float, float, float]:
        """The most likely risk per copy and its 95% likelihood interval, allowing for bias."""
        bias = self.bias.at(locus)
        log_risks = np.linspace(-LARGEST_LOG_RISK, LARGEST_LOG_RISK, RISK_POINTS)
        for _ in range(2):  # the second grid spans the first one's interval
            factors = person_log_factors(
                self.excess.run, self.cases, self.ancestry, multiplicative(log_risks), locus
            )
            likelihood = factors.sum(axis=0)
            inside = log_risks[likelihood >= likelihood.max() - Z95**2 / 2 * bias.inflation * bias.retained]
            estimates = np.array([log_risks[likelihood.argmax()], inside[0], inside[-1]])
            step = log_risks[1] - log_risks[0]
            log_risks = np.linspace(inside[0] - step, inside[-1] + step, RISK_POINTS)
        # Fitting frequencies under the null has already absorbed the part of the effect that is not retained.
        risk, low, high = np.exp((estimates - bias.mean) / bias.retained)
        return risk, low, high

    def _case_curves(self, chromosome: str | None = None, markers: tuple[str, ...] = ()) -> RiskCurves:
        curves = RiskCurves(self.excess.run, self.cases, self.ancestry, chromosome, markers)
        return self._curves.setdefault((chromosome, markers), curves)

    def _score(
        self,
        models: RiskModels,
        prevalence: float | None,
        rows: slice,
        chromosome: str | None,
        markers: tuple[str, ...],
    ) -> Lods:
        bias, proportion = self.bias.at(rows), float(self.excess.proportions[:, self.ancestry].mean())
        factors = self._case_curves(chromosome, markers).log_factors(models.risks)
        unadjusted = _average_draws(factors)
        adjusted = bias.adjust(unadjusted, log_risk_per_copy(models.risks, proportion))
        if prevalence is not None and self.control_sums is not None:
            controls = RiskCurves(self.excess.run, self.controls, self.ancestry, chromosome, markers)
            risks = models.of_being_unaffected(proportion, prevalence)
            both = _average_draws(factors + controls.log_factors(risks))
            # The controls' own evidence needs the same allowance, with the two groups' roles exchanged.
            mirrored = estimate_bias(
                self.excess, self.ancestry, self.control_sums, self.case_sums, self.bias.retained
            )
            adjusted += mirrored.at(rows).adjust(both - unadjusted, log_risk_per_copy(risks, proportion))
            unadjusted = both
        return Lods(models, adjusted[0], unadjusted[0], log_mean(adjusted[1:], models.weights))


def log_mean(log_values: Floats, weights: Floats | None = None) -> Floats:
    """The log of the mean of the exponentials, along the last axis."""
    largest = log_values.max(axis=-1)
    values = np.exp(log_values - largest[..., None])
    return largest + np.log(values.mean(axis=-1) if weights is None else values @ weights)


def _average_draws(log_factors: Floats) -> Floats:
    """Along the first axis: the log of the mean factor, then of the mean without each draw."""
    draws = len(log_factors)
    if draws == 1:
        return np.repeat(log_factors, 2, axis=0)
    largest = log_factors.max(axis=0)
    factors = np.exp(log_factors - largest)
    total = factors.sum(axis=0)
    return largest + np.log(
        np.concatenate([[total / draws], np.maximum(total - factors, 1e-15) / (draws - 1)])
    )


def _jackknife_error(values: Floats) -> Floats:
    return values.std(axis=0) * np.sqrt(len(values) - 1)
