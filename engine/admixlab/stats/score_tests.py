"""Score tests of a block of predictors: t and F tests for a normal trait, and a saddlepoint for any other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats, Integers, Mask, slices
from admixlab.stats.glm import NullModel
from admixlab.stats.linear import residuals, span
from admixlab.stats.normal import TINY, p_from_z
from admixlab.stats.products import Products, Read
from admixlab.stats.saddlepoint import saddlepoint

LEAST_VARIATION = 1e-4  # of a locus, after covariates and relative to before; below it there is no test
SADDLEPOINT_Z = 2.0
SADDLEPOINT_CELLS = 500_000
LARGEST_PREDICTOR = 2.0  # copies
NEGLIGIBLE_LOG_P = 0.1


@dataclass(frozen=True)
class Scores:
    """`score` [predictor, locus], `information` [predictor, predictor, locus], residual `squares` [locus]."""

    score: Floats
    information: Floats
    squares: Floats

    @classmethod
    def plain(cls, products: Products, trait: int, model: NullModel) -> "Scores":
        """With no polygenic effect."""
        squares = np.full(len(products.raw), model.residual @ model.residual)
        return cls(products.scores[trait].copy(), products.information.copy(), squares)

    def inflated(self, factor: Floats) -> "Scores":
        """The same effects, with `factor` [locus] times their variance."""
        return Scores(self.score / factor, self.information / factor, self.squares)


@dataclass(frozen=True)
class ScoreTests:
    """One trait's tests. `read` is that of `products`; only the loci far in a tail are read again.

    Outside the loci `wanted`, tails are not corrected.
    """

    read: Read
    model: NullModel
    products: Products
    scores: Scores
    wanted: Mask | bool = True

    def of(self, weights: Floats) -> dict[str, Floats]:
        """`beta`, `se`, `z` and `p` of this combination of each locus's predictors; NaN if it is constant."""
        beta, se, z = self._test(np.broadcast_to(weights[:, None], self.scores.score.shape))
        linear = self.model.probability is None
        p = 2 * special.stdtr(self.model.df - 1, -np.abs(z)) if linear else p_from_z(z)
        return {"beta": beta, "se": se, "z": z, "p": p.clip(TINY)}

    def joint_p(self) -> Floats:
        """The joint statistic is the square of the z of the best combination of predictors."""
        weights = joint_effects(self.scores.score, self.scores.information, self.products.raw)
        *_, z = self._test(weights / (np.linalg.norm(weights, axis=0) + TINY))
        tested, left = len(weights), self.model.df - len(weights)
        if self.model.probability is not None:
            return special.chdtrc(tested, z**2).clip(TINY)
        return special.fdtrc(tested, left, z**2 / (self.model.df - 1) * left / tested).clip(TINY)

    def correlations(self, combinations: Floats) -> Floats:
        """[combination, combination, locus], of the z of each row of `combinations`."""
        covariance = np.einsum("ja,abl,kb->jkl", combinations, self.scores.information, combinations)
        spread = np.sqrt(np.einsum("jjl->jl", covariance).clip(1e-30))
        return (covariance / spread / spread[:, None]).clip(-1, 1)

    def _test(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """The effect with its standard error, and z, for a combination [predictor, locus]."""
        plain = np.einsum("al,abl,bl->l", weights, self.products.information, weights)
        information = np.einsum("al,abl,bl->l", weights, self.scores.information, weights)
        varies = (plain > LEAST_VARIATION * self.products.raw + 1e-6) & (information > 0)
        information = np.where(varies, information, np.nan)
        beta = (weights * self.scores.score).sum(axis=0) / information
        if self.model.probability is None:
            squares = np.maximum(self.scores.squares - beta**2 * information, 1e-9 * self.scores.squares)
            se = np.sqrt(squares / (self.model.df - 1) / information)
            if self.model.normal:
                return beta, se, beta / se
            t = self._for_any_trait(weights, beta / se, plain)
            return beta, np.where(np.abs(t) < np.abs(beta / se), beta / np.where(t, t, 1), se), t
        se = information**-0.5
        z = beta / se
        far = np.flatnonzero((np.abs(z) > SADDLEPOINT_Z) & self.wanted)
        z[far], factor = self._for_few_cases(far, weights, z)
        beta[far] *= factor
        se[far] = beta[far] / z[far]
        return beta, se, z

    def _for_any_trait(self, weights: Floats, t: Floats, information: Floats) -> Floats:
        """`t`, lowered until its p holds for this residual. Polygenes enter through `t` alone."""
        from admixlab.stats.permutation import permutation_z

        model, df = self.model, self.model.df - 1
        z = t * np.sqrt((df + 1) / (df + t**2))  # with the null model's variance, which no pairing changes
        # Edgeworth's terms, were one person's predictor as far out as it can be. Large cohorts need little.
        largest = LARGEST_PREDICTOR * max(block.scale.max() for block in model.blocks)
        leverage = largest / np.sqrt(information.clip(1e-12))
        skewness, kurtosis = model.shape
        error = (skewness * leverage * z**3) ** 2 / 72 + kurtosis * leverage**2 * z**4 / 24
        far = np.flatnonzero((np.abs(z) > SADDLEPOINT_Z) & (error > NEGLIGIBLE_LOG_P) & self.wanted)
        parts = self._in_blocks(
            permutation_z,
            far,
            weights,
            lambda values, loci: (model.adjusted(values), model.residual, z[loci]),
        )
        corrected = np.abs(np.hstack([np.zeros(0), *parts]))
        # The t whose p is that of this normal deviate; beyond the smallest p, the deviate is a safe stand-in.
        tail = special.ndtr(-corrected)
        lowered = np.where(tail > 1e-150, -special.stdtrit(df, tail.clip(1e-150)), corrected)
        t = t.copy()
        t[far] = np.sign(t[far]) * np.minimum(np.abs(t[far]), lowered)
        return t

    def _for_few_cases(self, far: Integers, weights: Floats, z: Floats) -> Floats:
        """Relatives and polygenes enter through `z` alone; the skew is that of unrelated people."""
        probability = self.model.probability
        assert probability is not None
        scale = np.sqrt(probability * (1 - probability))[:, None]
        basis = span(self.model.design * scale)
        parts = self._in_blocks(
            saddlepoint,
            far,
            weights,
            lambda values, loci: (residuals(values * scale, basis) / scale, probability, z[loci]),
        )
        return np.hstack([np.zeros((2, 0)), *parts])

    def _in_blocks(
        self,
        function: Callable[..., Any],
        loci: Integers,
        weights: Floats,
        arguments: Callable[[Floats, Integers], tuple[Floats, ...]],
    ) -> list[Any]:
        """`function` of the `arguments` made from some loci's combined predictor [person, locus]."""
        people = self.model.people

        def read(block: slice) -> tuple[Floats, ...]:
            values = self.read(people, loci[block])
            return arguments(np.einsum("pal,al->pl", values, weights[:, loci[block]]), loci[block])

        blocks = slices(len(loci), SADDLEPOINT_CELLS // len(people) + 8)
        return list(parallel.imap(function, blocks, read=read))


def joint_effects(score: Floats, information: Floats, raw: Floats) -> Floats:
    """[predictor, ...]: the solution at each locus. A predictor that does not vary gets no effect."""
    ridge = np.multiply.outer(1e-6 * raw + 1e-9, np.eye(len(score)))
    matrices = np.moveaxis(information, (0, 1), (-2, -1)) + ridge
    return np.moveaxis(np.linalg.solve(matrices, np.moveaxis(score, 0, -1)[..., None])[..., 0], -1, 0)


def chi_square(score: Floats, information: Floats, raw: Floats) -> Floats:
    return (score * joint_effects(score, information, raw)).sum(axis=0).clip(0)
