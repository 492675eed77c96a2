"""SuSiE on more columns than memory holds: it is fitted on a few, until all the others have no claim."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats, Integers, slices
from admixlab.stats.glm import NullModel
from admixlab.stats.products import accumulate
from admixlab.stats.score_tests import Scores, ScoreTests
from admixlab.stats.susie import Prior, credible_set, fit_susie, single_effect

MOST_PASSES = 8
FEWEST_ADDED, MOST_ADDED, MOST_HELD = 300, 1000, 4000
NOTABLE = 0.3  # the probability of an effect whose columns are worth holding
UNCLAIMED = 0.01  # the part of such an effect that may lie on the columns that are not held
PEOPLE_PER_PRODUCT, COLUMNS_PER_BLOCK = 2048, 128


@dataclass(frozen=True)
class Columns:
    """`products` gives X'v [column, vector] from [person, vector], and `read` float32 [person, column].

    `scores` are the products with `weighted(model, model.residual)`. `information` may ignore relatives.
    """

    scores: Floats
    information: Floats
    products: Callable[[Floats], Floats]
    read: Callable[[Integers], Floats]


def weighted(model: NullModel, residuals: Floats) -> Floats:
    """[person, vector]: a raw column's product with these is the whitened column's with `residuals`."""
    vectors = np.empty_like(residuals)
    for block in model.blocks:
        own = residuals[block.rows]
        own = own if block.decorrelated is None else block.decorrelated.T @ own
        vectors[block.rows] = own * block.scale[:, None]
    return vectors


def screened_susie(model: NullModel, columns: Columns, prior: Prior, effects: int) -> Floats:
    """[effect, column]: the probability that each effect falls there.

    A quantitative trait's effects are in standard deviations of its residual, and a binary one's in log odds.
    """
    linear = model.probability is None
    spread = np.sqrt(model.residual @ model.residual / model.df) if linear else 1.0
    y, information = model.residual / spread, columns.information.copy()
    held, x = np.zeros(0, int), np.zeros((len(y), 0), np.float32)
    gram: Floats = np.zeros((0, 0))
    residuals, scores, variance = y[:, None], columns.scores[:, None] / spread, 1.0
    for passes in range(MOST_PASSES + 1):
        probability = np.array([single_effect(own, information, variance, prior)[0] for own in scores.T])
        added = _claimants(probability, held)[: MOST_HELD - len(held)]
        if not len(added) or passes == MOST_PASSES:
            break
        held, x = np.append(held, added), np.hstack([x, _adjusted(model, columns.read(added))])
        gram = _extended(gram, x)
        exact, rough = np.diag(gram), columns.information[held]
        information = columns.information * np.median(exact / rough)
        information[held] = exact
        fit = fit_susie(gram, y.astype(np.float32) @ x, prior.of(held), effects, model.df if linear else None)
        others = fit.mean.sum(axis=0) - fit.mean
        residuals, variance = y[:, None] - x @ others.T.astype(np.float32), fit.variance
        scores = columns.products(weighted(model, residuals))
    for effect in np.flatnonzero(probability.sum(axis=1) > NOTABLE):
        lead = probability[effect].argmax()
        values = columns.read(np.array([lead]))
        factor = _tail_factor(replace(model, residual=residuals[:, effect] * spread), values)
        present = single_effect(scores[:, effect] * factor, information, variance, prior)[0].sum()
        probability[effect] *= present / probability[effect].sum()
    # An effect that the data speak against would only spread its prior over the columns.
    return probability * (probability.sum(axis=1, keepdims=True) > 1 - prior.absent)


def _claimants(probability: Floats, held: Integers) -> Integers:
    """The columns to add. The best few hundred come too, which often spares a pass."""
    outside = probability.copy()
    outside[:, held] = 0
    totals = probability.sum(axis=1)
    wanting = np.flatnonzero((totals > NOTABLE) & (outside.sum(axis=1) > UNCLAIMED * totals))
    parts = [np.zeros(0, int)]
    for effect in wanting:
        needed = np.count_nonzero(outside[effect, credible_set(probability[effect], 1 - UNCLAIMED / 10)])
        best = np.argsort(-outside[effect], kind="stable")[: np.clip(needed, FEWEST_ADDED, MOST_ADDED)]
        parts.append(best[outside[effect, best] > 0])
    added = np.unique(np.concatenate(parts))
    return added[np.argsort(-outside[:, added].max(axis=0), kind="stable")]


def _adjusted(model: NullModel, values: Floats) -> Floats:
    """In place."""

    def adjust(block: slice) -> None:
        values[:, block] = model.adjusted(values[:, block])

    list(parallel.imap(adjust, slices(values.shape[1], COLUMNS_PER_BLOCK), local=True))
    return values


def _extended(gram: Floats, x: Floats) -> Floats:
    """X'X, of which `gram` is the first rows and columns."""
    known = len(gram)
    parts = parallel.imap(
        lambda rows: x[rows, known:].T @ x[rows], slices(len(x), PEOPLE_PER_PRODUCT), local=True
    )
    new = sum(parts, np.zeros((x.shape[1] - known, x.shape[1])))
    return np.block([[gram, new[:, :known].T], [new]])


def _tail_factor(model: NullModel, values: Floats) -> float:
    """How far a column's z must shrink for its p to hold with few cases, a rare allele or a skewed trait."""

    def read(people: Integers, _: object) -> Floats:
        return values[people, None]

    model = replace(model, people=np.arange(len(values)))
    products = accumulate(read, [model])
    scores = Scores.plain(products, 0, model)
    z = ScoreTests(read, model, products, scores).of(np.ones(1))["z"][0]
    square = scores.score.item() ** 2 / max(scores.information.item(), 1e-12)
    if model.probability is None:
        square *= (model.df - 1) / max(scores.squares.item() - square, 1e-9 * scores.squares.item())
    return float(min(abs(z) / np.sqrt(square), 1)) if np.isfinite(z) and square else 1.0
