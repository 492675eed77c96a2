"""Regression of traits on each variant's alleles by ancestry, given local ancestry and a null model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from admixlab.runtime import simd
from admixlab.runtime.arrays import Floats, Integers, Mask
from admixlab.stats.central_scores import LARGEST_Z, CentralScores
from admixlab.stats.glm import NullModel
from admixlab.stats.normal import TINY
from admixlab.stats.permutation import permutation_z
from admixlab.stats.rows import logistic_state, sparse_decorrelation
from admixlab.stats.saddlepoint import saddlepoint
from admixlab.stats.score_tests import NEGLIGIBLE_LOG_P
from admixlab.variants import regression_kernels as kernels
from admixlab.variants.alleles import AlleleBlock
from admixlab.variants.along import padded
from admixlab.variants.regression_kernels import (
    CHI_SQUARE,
    DF,
    EFFECT,
    GIVEN,
    SEPARATED,
    SQUARES,
    VARIANCE,
    Found,
    People,
)


@dataclass(frozen=True)
class Estimates:
    """One trait's results at some variants. `tests` is [variant, test, 4]: effect, s.e., p and separated."""

    totals: Floats
    people: Integers
    correlations: Floats
    tests: Floats


class _Regression:
    """Traits with one design, laid out for the people at `positions` in the run, who have this `ploidy`."""

    def __init__(
        self, models: Sequence[NullModel], positions: Integers, ploidy: Integers, count: int, least: float
    ) -> None:
        model = models[0]
        self.models, self.count, self.size = models, count, len(positions)
        self.places = np.searchsorted(positions, model.people)
        present, scale = self.rows(np.ones(len(model.people))), np.ones(len(model.people))
        if model.probability is None:
            for block in model.blocks:
                scale[block.rows] = block.scale
        bits = np.packbits(present > 0, axis=1, bitorder="little").view(np.uint32)[:, 0]
        # A man's one X counts twice, as if the second of a woman's were silenced.
        coding = self.rows(2 / ploidy[self.places])
        families = sparse_decorrelation(model, self.places)
        self.people = People(bits, coding, self.rows(scale), families, float(least))

    def rows(self, values: Floats) -> Floats:
        """From [..., the model's person] to lanes."""
        everyone = np.zeros((*values.shape[:-1], self.size))
        everyone[..., self.places] = values
        return padded(everyone)

    def blank(self, variants: int) -> Found:
        tests = np.zeros((variants, len(self.models), 3 * self.count, kernels.FIELDS))
        pairs = np.empty((variants, self.count, self.count))
        return Found(np.empty((variants, 2, self.count)), np.empty(variants, int), tests, pairs)

    @property
    def firsts(self) -> list[int]:
        """Where the steps of each test that is reported begin, among the kernels' tests."""
        return [*range(self.count + 2), 2 * self.count + 1]

    def added_up(self, steps: Floats) -> Floats:
        """[variant, test]"""
        return np.add.reduceat(steps, self.firsts, axis=1)

    def degrees(self, tests: Floats) -> Floats:
        df = self.added_up(tests[DF])
        return np.where(df > 0, df, np.nan)

    def estimates(self, found: Found, tests: Floats, scale: Floats | float, p: Floats) -> Estimates:
        """`scale` is that of the variances."""
        effect, variance, separated = tests[[EFFECT, VARIANCE, SEPARATED]][..., self.firsts]
        columns = np.stack([effect, np.sqrt((variance * scale).clip(0)), p.clip(TINY), separated], axis=2)
        columns[np.isnan(p), :2] = np.nan
        return Estimates(found.totals, found.people, found.correlations, columns)


class Linear(_Regression):
    def __init__(
        self, models: Sequence[NullModel], positions: Integers, ploidy: Integers, count: int, least: float
    ) -> None:
        super().__init__(models, positions, ploidy, count, least)
        self.known = self.rows(np.vstack([models[0].basis.T, *(model.residual for model in models)]))
        self.squares = np.array([model.residual @ model.residual for model in models])
        self.central = [None if model.normal else CentralScores.of(model.residual) for model in models]
        self.tails = np.array([LARGEST_Z**2 / models[0].df if each else np.inf for each in self.central])

    def test(self, block: AlleleBlock) -> tuple[Found, Floats]:
        """And [variant, trait, test, 3]: the predictor's two moments, and any deviate from a saddlepoint."""
        found, rows = self.blank(len(block.totals)), simd.empty(2 * self.count, block.padded.shape[3])
        shape, given = found.tests.shape[:3], (block.padded, block.genotyped, self.people, self.known)
        tails, weights = np.zeros((*shape, 3)), np.empty((*shape, len(rows) + self.models[0].basis.shape[1]))
        kernels.linear_tests(*given, self.squares, self.tails, rows, found, tails, weights)
        r2 = found.tests[..., CHI_SQUARE] / found.tests[..., SQUARES]
        for trait in np.flatnonzero(r2.max(axis=(0, 2)) > self.tails).tolist():
            model = self.models[trait]
            z = _score_z(np.moveaxis(found.tests[:, trait], 2, 0), model)
            third, fourth = np.moveaxis(tails[:, trait, :, :2] * model.shape, 2, 0)
            error = (third * z**3) ** 2 / 72 + fourth * z**4 / 24  # Edgeworth's
            if len((far := np.nonzero((z > LARGEST_Z) & (error > NEGLIGIBLE_LOG_P)))[0]):
                values = kernels.adjusted_predictors(*given, rows, far[0].copy(), weights[:, trait][far])
                deviates = permutation_z(values.take(self.places, axis=1).T, model.residual, z[far])
                tails[:, trait, :, 2][far] = deviates
        return found, tails

    def finish(self, found: Found, tails: Floats) -> Iterator[Estimates]:
        for trait, (model, central) in enumerate(zip(self.models, self.central, strict=True)):
            tests = np.moveaxis(found.tests[:, trait], 2, 0)
            # The log of the factor by which the residual squares shrink. It adds up over steps.
            gains = -np.log1p(-(tests[CHI_SQUARE] / tests[SQUARES]).clip(max=1 - 1e-9))
            df = self.degrees(tests)
            left = model.df - tests[GIVEN][:, self.firsts] - df
            noise = (tests[SQUARES] * np.exp(-gains))[:, self.firsts] / left
            if central:
                z, (third, fourth, deviates) = _score_z(tests, model), np.moveaxis(tails[:, trait], 2, 0)
                gains *= np.where(
                    z > LARGEST_Z, 1, central.ratio(z, third, fourth - 3 / len(model.people)) ** 2
                )
                gains = np.where(
                    deviates, np.minimum(gains, deviates**2 / (model.df - tests[GIVEN] - 1.5)), gains
                )
            p = special.fdtrc(df, left, np.expm1(self.added_up(gains)) * left / df)
            yield self.estimates(found, tests, noise, p)


def _score_z(tests: Floats, model: NullModel) -> Floats:
    """With the variance under the null, which no pairing of alleles and people changes."""
    return np.sqrt(tests[CHI_SQUARE] / tests[SQUARES] * (model.df - tests[GIVEN]))


class Logistic(_Regression):
    def __init__(
        self, models: Sequence[NullModel], positions: Integers, ploidy: Integers, count: int, least: float
    ) -> None:
        super().__init__(models, positions, ploidy, count, least)
        model = models[0]
        assert model.probability is not None and model.status is not None
        self.design = self.rows(model.design.T * np.sqrt(len(model.people)))
        log_odds = special.logit(model.probability)
        self.trait = self.rows(np.array([model.status, np.ones(len(log_odds)), log_odds]))
        self.state = simd.empty(*self.trait.shape[:2])
        logistic_state(self.design, np.zeros(0), self.trait, self.state)

    def test(self, block: AlleleBlock) -> tuple[Found, Floats]:
        """And the histograms of the predictors that are far in a tail."""
        found, size = self.blank(len(block.totals)), len(self.design) + 2 * self.count
        rows, room = (simd.empty(each, block.padded.shape[3]) for each in (size, size + 4))
        rows[: len(self.design)] = self.design
        histograms = np.zeros((len(block.totals), 3 * self.count, 3, kernels.BINS))
        null = self.trait[2], *simd.empty(2, *self.trait.shape[:2])
        null[1][:], null[2][:] = self.trait, self.state
        kernels.logistic_tests(
            block.padded, block.genotyped, self.people, *null, rows, room, found, histograms
        )
        return found, histograms[_in_the_tail(found)]

    def finish(self, found: Found, histograms: Floats) -> Iterator[Estimates]:
        tests, far = np.moveaxis(found.tests[:, 0], 2, 0), _in_the_tail(found)
        chi_square = tests[CHI_SQUARE].copy()
        if len(histograms):
            # A bin's cases are taken as binomial, with their own mean and variance.
            cases, variance, weighted = histograms.transpose(1, 2, 0)
            probability = (1 - variance / (cases + TINY)).clip(1e-9, 1 - 1e-9)
            values, z = weighted / (variance + TINY), np.sqrt(chi_square[far])
            chi_square[far] = (
                saddlepoint(values, probability, z, cases / probability, given_cases=True)[0] ** 2
            )
        yield self.estimates(found, tests, 1, special.chdtrc(self.degrees(tests), self.added_up(chi_square)))


def _in_the_tail(found: Found) -> Mask:
    tests = found.tests[:, 0]
    return (tests[..., DF] > 0) & (tests[..., CHI_SQUARE] > kernels.TAIL_CHI_SQUARE)
