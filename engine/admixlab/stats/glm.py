"""Linear and logistic null models, and the whitening that leaves their residuals independent and alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from admixlab.runtime.arrays import Floats, Integers, slices
from admixlab.stats.linear import residuals, span
from admixlab.stats.lmm.families import PEOPLE_PER_BLOCK, Families

UNEQUAL_VARIANCE_P = 1e-3
NOT_NORMAL_P = 0.05
NEWTON_STEPS = 50


@dataclass(frozen=True)
class RowBlock:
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

    `probability` is each person's fitted probability of being a case, and `status` whether they are one.
    A quantitative trait has neither.
    `familial` is the part of the residual variance that follows the kinship.
    With `uneven_predictors`, how much a person's predictors vary goes with the residual.
    """

    people: Integers
    design: Floats
    blocks: list[RowBlock]
    basis: Floats
    residual: Floats
    probability: Floats | None
    unequal_variance: bool
    familial: float | None
    uneven_predictors: bool = False
    status: Floats | None = None

    @property
    def df(self) -> int:
        return len(self.people) - self.basis.shape[1]

    @cached_property
    def shape(self) -> tuple[float, float]:
        """The skewness and excess kurtosis of the residual."""
        standard = (self.residual - self.residual.mean()) / (self.residual.std() + 1e-300)
        return float(np.mean(standard**3)), float(np.mean(standard**4) - 3)

    @property
    def normal(self) -> bool:
        """Whether a quantitative trait's residual passes for normal, by Jarque and Bera's test."""
        skewness, kurtosis = self.shape
        statistic = len(self.people) * (skewness**2 / 6 + max(kurtosis, 0) ** 2 / 24)
        return self.probability is None and special.chdtrc(2, statistic) > NOT_NORMAL_P

    def adjusted(self, predictors: Floats) -> Floats:
        """[person, column], whitened and with the covariates regressed out, as `residual` is."""
        return residuals(_whiten(self.blocks, predictors), self.basis)

    def contributions(self, predictor: Floats) -> Floats:
        """Each person's part of the z of one predictor, with no polygenic effect."""
        adjusted = self.adjusted(predictor[:, None].astype(float))[:, 0]
        spread = 1 if self.probability is not None else np.linalg.norm(self.residual) / np.sqrt(self.df)
        return adjusted * self.residual / (np.linalg.norm(adjusted) * spread + 1e-12)

    def shares_design_with(self, other: "NullModel") -> bool:
        """Whether one pass over the predictors serves both."""
        plain = all(
            m.probability is None and not m.unequal_variance and not m.familial for m in (self, other)
        )
        return plain and np.array_equal(self.people, other.people) and np.array_equal(self.basis, other.basis)


def fit_null_model(
    people: Integers,
    y: Floats,
    binary: bool,
    covariates: Floats,
    variance_terms: Floats | None = None,
    families: Families | None = None,
) -> NullModel:
    """`people` says whose each row is. A quantitative trait's variance may depend on `variance_terms`."""
    design = span(np.column_stack([np.ones(len(y)), covariates]))
    probability = variance = None
    if binary:
        probability = logistic_fit(y, design)
        scale = np.sqrt(probability * (1 - probability))
        response = (y - probability) / scale**2
    else:
        response = residuals(y, design)
        variance = None if variance_terms is None else _fitted_variance(response, variance_terms)
        scale = np.ones(len(y)) if variance is None else variance**-0.5
    blocks = [RowBlock(np.arange(len(y))[rows], scale[rows]) for rows in slices(len(y), PEOPLE_PER_BLOCK)]
    familial = None
    if families is not None:
        familial = families.fit(residuals(response * scale, span(design * scale[:, None])))
        if familial:
            blocks = [
                RowBlock(rows, scale[rows], matrix) for rows, matrix in families.decorrelation(familial)
            ]
    basis = span(_whiten(blocks, design))
    residual = residuals(_whiten(blocks, response[:, None])[:, 0], basis)
    weighted, status = variance is not None, y if binary else None
    return NullModel(people, design, blocks, basis, residual, probability, weighted, familial, status=status)


def sharing_a_design(models: list[list[NullModel]]) -> list[list[int]]:
    """Groups of traits that one pass serves. Each trait has a model for each part of the genome."""
    groups: list[list[int]] = []
    for index, own in enumerate(models):
        alike = (each for each in groups if all(map(NullModel.shares_design_with, models[each[0]], own)))
        if (group := next(alike, None)) is None:
            groups.append([index])
        else:
            group.append(index)
    return groups


def _whiten(blocks: list[RowBlock], values: Floats) -> Floats:
    whitened = np.empty_like(values)
    for block in blocks:
        whitened[block.rows] = block.whiten(values[block.rows])
    return whitened


def logistic_fit(y: Floats, design: Floats) -> Floats:
    """Fitted probabilities. A covariate that separates the groups only gives its people no weight."""
    odds = np.full(len(y), special.logit(y.mean()))
    for _ in range(NEWTON_STEPS):
        probability = special.expit(odds.clip(-18, 18))
        curvature = design.T @ (design * (probability * (1 - probability))[:, None])
        step = design @ np.linalg.solve(curvature, design.T @ (y - probability))
        largest = np.abs(step).max()
        if largest < 1e-8:
            break
        odds += step / max(largest / 3, 1)
    return probability


def _fitted_variance(residual: Floats, terms: Floats) -> Floats | None:
    """Each person's relative residual variance, log-linear in `terms`, if it clearly depends on them."""
    squares = residual**2 / np.mean(residual**2)
    terms = span(np.column_stack([np.ones(len(terms)), terms]))
    explained = np.sum((terms.T @ (squares - 1)) ** 2) / (squares.var() + 1e-12)
    if not special.chdtrc(terms.shape[1] - 1, explained) < UNEQUAL_VARIANCE_P:
        return None
    log_variance = np.zeros(len(squares))
    for _ in range(NEWTON_STEPS):
        step = terms @ (terms.T @ (squares / np.exp(log_variance) - 1))
        log_variance += step / max(np.abs(step).max(), 1) / 2
    return np.exp(log_variance).clip(0.05, 20)
