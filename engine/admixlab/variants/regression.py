"""Regression of traits on each variant's alleles by ancestry, given local ancestry and a null model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from admixlab.runtime import simd
from admixlab.runtime.arrays import Floats, Integers, Mask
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
        tests = np.zeros((variants, len(self.models), self.count + 3, kernels.FIELDS))
        pairs = np.empty((variants, self.count, self.count))
        return Found(np.empty((variants, 2, self.count)), np.empty(variants, int), tests, pairs)


class Linear(_Regression):
    def __init__(
        self, models: Sequence[NullModel], positions: Integers, ploidy: Integers, count: int, least: float
    ) -> None:
        super().__init__(models, positions, ploidy, count, least)
        self.known = self.rows(np.vstack([models[0].basis.T, *(model.residual for model in models)]))
        self.squares = np.array([model.residual @ model.residual for model in models])
        self.shapes = np.array([(0.0, 0.0) if model.normal else model.shape for model in models])

    def test(self, block: AlleleBlock) -> tuple[Found, Floats]:
        """And, where a trait is too far from normal for F, the chi-square with the right tail."""
        found, rows = self.blank(len(block.totals)), simd.empty(2 * self.count, block.padded.shape[3])
        shape, given = found.tests.shape[:3], (block.padded, block.genotyped, self.people, self.known)
        moments, weights = (
            np.zeros((*shape, 2)),
            np.empty((*shape, len(rows) + self.models[0].basis.shape[1])),
        )
        kernels.linear_tests(*given, self.squares, self.shapes, rows, found, moments, weights)
        corrected = np.full(shape, np.inf)
        for trait in np.flatnonzero(moments[..., 1].any(axis=(0, 2))).tolist():
            tests, model = found.tests[:, trait], self.models[trait]
            z = np.sqrt(tests[..., CHI_SQUARE] / tests[..., SQUARES] * (model.df - tests[..., GIVEN]))
            third, fourth = np.moveaxis(moments[:, trait] * self.shapes[trait], 2, 0)
            far = np.nonzero((third * z**3) ** 2 / 72 + fourth * z**4 / 24 > NEGLIGIBLE_LOG_P)  # Edgeworth's
            if len(far[0]):
                values = kernels.adjusted_predictors(*given, rows, far[0].copy(), weights[:, trait][far])
                deviates = permutation_z(values.take(self.places, axis=1).T, model.residual, z[far])
                corrected[:, trait][far] = deviates**2
        return found, corrected

    def finish(self, found: Found, corrected: Floats) -> Iterator[Estimates]:
        for trait, model in enumerate(self.models):
            tests = np.moveaxis(found.tests[:, trait], 2, 0)
            df = np.where(tests[DF] > 0, tests[DF], np.nan)
            left = model.df - tests[GIVEN] - df
            noise = np.maximum(tests[SQUARES] - tests[CHI_SQUARE], 1e-9 * tests[SQUARES]) / left
            p = special.fdtrc(df, left, tests[CHI_SQUARE] / df / noise)
            far = np.isfinite(corrected[:, trait])
            p[far] = np.maximum(p[far], special.chdtrc(df[far], corrected[:, trait][far]))
            yield _estimates(found, tests, tests[VARIANCE] * noise, p)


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
        histograms = np.zeros((len(block.totals), self.count + 3, 3, kernels.BINS))
        kernels.logistic_tests(
            block.padded, block.genotyped, self.people, self.trait, self.state, rows, room, found, histograms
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
            chi_square[far] = saddlepoint(values, probability, z, cases / probability)[0] ** 2
        p = special.chdtrc(np.where(tests[DF] > 0, tests[DF], np.nan), chi_square)
        yield _estimates(found, tests, tests[VARIANCE], p)


def _in_the_tail(found: Found) -> Mask:
    tests = found.tests[:, 0]
    return (tests[..., DF] > 0) & (tests[..., CHI_SQUARE] > tests[..., DF] + kernels.TAIL_CHI_SQUARE)


def _estimates(found: Found, tests: Floats, variance: Floats, p: Floats) -> Estimates:
    columns = np.stack([tests[EFFECT], np.sqrt(variance.clip(0)), p.clip(TINY), tests[SEPARATED]], axis=2)
    columns[np.isnan(p), :2] = np.nan
    return Estimates(found.totals, found.people, found.correlations, columns)
