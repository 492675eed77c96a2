"""A trait fitted without any locus, and the whitening that leaves its residuals independent and alike."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy import special

from admixlab.mapping.excess import PEOPLE_PER_BLOCK
from admixlab.mapping.relatives import Families
from admixlab.runtime.arrays import Floats, Integers, slices

UNEQUAL_VARIANCE_P = 1e-3
NEWTON_STEPS = 50


@dataclass(frozen=True)
class Block:
    """Rows of a model that are transformed together: scaled, then `decorrelated` if some are relatives."""

    rows: Integers
    scale: Floats
    decorrelated: Floats | None = None

    def whiten(self, values: Floats) -> Floats:
        scaled = values * self.scale[:, None].astype(values.dtype)
        return scaled if self.decorrelated is None else self.decorrelated.astype(values.dtype) @ scaled


@dataclass(frozen=True, eq=False)
class NullModel:
    """`design` spans the covariates and `basis` the whitened ones. `residual` is whitened too.

    `chance` is each person's fitted chance of being a case; a quantitative trait has none.
    `familial` is the part of the residual variance that follows the kinship.
    """

    people: Integers
    design: Floats
    blocks: list[Block]
    basis: Floats
    residual: Floats
    chance: Floats | None
    unequal_variance: bool
    familial: float | None

    @property
    def df(self) -> int:
        return len(self.people) - self.basis.shape[1]

    def contributions(self, copies: Floats) -> Floats:
        """Each person's part of the z of one locus, with no polygenic background."""
        adjusted = _less_fit(_whiten(self.blocks, copies[:, None].astype(float))[:, 0], self.basis)
        spread = 1 if self.chance is not None else np.linalg.norm(self.residual) / np.sqrt(self.df)
        return adjusted * self.residual / (np.linalg.norm(adjusted) * spread + 1e-12)

    def shares_design_with(self, other: "NullModel") -> bool:
        """Whether one pass over local ancestry serves both."""
        plain = all(m.chance is None and not m.unequal_variance and not m.familial for m in (self, other))
        return plain and np.array_equal(self.people, other.people) and np.array_equal(self.basis, other.basis)


def fit_null_model(
    people: Integers, y: Floats, binary: bool, shares: Floats, covariates: Floats, families: Families | None
) -> NullModel:
    design = span(np.column_stack([np.ones(len(y)), shares, covariates]))
    chance = variance = None
    if binary:
        chance = logistic_fit(y, design)
        scale = np.sqrt(chance * (1 - chance))
        response = (y - chance) / scale**2
    else:
        response = _less_fit(y, design)
        variance = _variance_by_share(response, shares)
        scale = np.ones(len(y)) if variance is None else variance**-0.5
    blocks = [Block(np.arange(len(y))[rows], scale[rows]) for rows in slices(len(y), PEOPLE_PER_BLOCK)]
    familial = None
    if families is not None:
        familial = families.fit(_less_fit(response * scale, span(design * scale[:, None])))
        if familial:
            blocks = [Block(rows, scale[rows], matrix) for rows, matrix in families.decorrelation(familial)]
    basis = span(_whiten(blocks, design))
    residual = _less_fit(_whiten(blocks, response[:, None])[:, 0], basis)
    return NullModel(people, design, blocks, basis, residual, chance, variance is not None, familial)


def span(columns: Floats) -> Floats:
    """An orthonormal basis. Shares add up to one only to rounding, hence the loose tolerance."""
    return scipy.linalg.orth(columns / (np.linalg.norm(columns, axis=0) + 1e-12), rcond=1e-5)


def _less_fit(values: Floats, basis: Floats) -> Floats:
    return values - basis @ (basis.T @ values)


def _whiten(blocks: list[Block], values: Floats) -> Floats:
    whitened = np.empty_like(values)
    for block in blocks:
        whitened[block.rows] = block.whiten(values[block.rows])
    return whitened


def logistic_fit(y: Floats, design: Floats) -> Floats:
    """Fitted chances. A covariate that separates cases from controls only takes its people's weight away."""
    odds = np.full(len(y), special.logit(y.mean()))
    for _ in range(NEWTON_STEPS):
        chance = special.expit(odds.clip(-18, 18))
        curvature = design.T @ (design * (chance * (1 - chance))[:, None])
        step = design @ np.linalg.solve(curvature, design.T @ (y - chance))
        largest = np.abs(step).max()
        if largest < 1e-8:
            break
        odds += step / max(largest / 3, 1)
    return chance


def _variance_by_share(residual: Floats, shares: Floats) -> Floats | None:
    """Each person's relative residual variance, if it clearly depends on their shares.

    Local ancestry varies most in the most admixed people. If the trait does too, tests are inflated.
    """
    squares = residual**2 / np.mean(residual**2)
    terms = span(np.column_stack([np.ones(len(shares)), shares, (shares**2).sum(axis=1)]))
    explained = np.sum((terms.T @ (squares - 1)) ** 2) / (squares.var() + 1e-12)
    if not special.chdtrc(terms.shape[1] - 1, explained) < UNEQUAL_VARIANCE_P:
        return None
    log_variance = np.zeros(len(squares))
    for _ in range(NEWTON_STEPS):
        step = terms @ (terms.T @ (squares / np.exp(log_variance) - 1))
        log_variance += step / max(np.abs(step).max(), 1) / 2
    return np.exp(log_variance).clip(0.05, 20)
