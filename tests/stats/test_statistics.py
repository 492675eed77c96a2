"""The shared statistics against dense formulas, on data that are no ancestry."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from admixlab.stats.glm import fit_null_model
from admixlab.stats.ld import unlinked
from admixlab.stats.lmm.families import FAMILIAL_PARTS, Families
from admixlab.stats.lmm.reml import Rotated
from admixlab.stats.polygenic import PolygenicModel
from admixlab.stats.pooling import pool
from admixlab.stats.products import accumulate
from admixlab.stats.score_tests import Scores, ScoreTests

PEOPLE = 200


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def reader(values):
    return lambda people, loci: values[people][..., loci].astype(np.float32)


def score_tests(values, y, covariates, binary=False):
    model = fit_null_model(np.arange(len(y)), y, binary, covariates)
    products = accumulate(reader(values), [model])
    return ScoreTests(reader(values), model, products, Scores.plain(products, 0, model))


def projection(covariance, design):
    inverse = np.linalg.inv(covariance)
    fixed = design.T @ inverse @ design
    determinants = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(fixed)[1]
    return inverse - inverse @ design @ np.linalg.solve(fixed, design.T @ inverse), determinants


def test_any_block_of_predictors_gets_the_t_and_f_tests(rng):
    values, (y, age) = rng.binomial(2, 0.3, (PEOPLE, 3, 5)), rng.normal(size=(2, PEOPLE))
    tests = score_tests(values, y, age)

    def squares(*columns):
        return np.linalg.lstsq(np.column_stack([np.ones(PEOPLE), age, *columns]), y)[1][0]

    for found, tested in [
        (tests.joint_p(), values),
        (tests.of(np.ones(3))["p"], values.sum(1, keepdims=True)),
    ]:
        df, full = tested.shape[1], np.array([squares(tested[..., locus]) for locus in range(5)])
        f = (squares() - full) / df / (full / (PEOPLE - 2 - df))
        assert found == pytest.approx(stats.f.sf(f, df, PEOPLE - 2 - df), rel=1e-3)


def test_logistic_tails_hold_with_few_cases_and_rare_predictors(rng):
    values, y = rng.binomial(2, 0.03, (500, 1, 6000)), (np.arange(500) < 10) * 1.0
    tests = score_tests(values, y, np.empty((500, 0)), binary=True)
    plain = tests.scores.score[0] / np.sqrt(tests.scores.information[0, 0])
    assert np.mean(tests.of(np.ones(1))["p"] < 0.001) < 0.002 < np.mean(2 * stats.norm.sf(abs(plain)) < 0.001)


@pytest.mark.parametrize("unit_scale", [False, True])
def test_the_rotated_likelihood_is_the_dense_one(rng, unit_scale):
    columns, data = rng.normal(size=(40, 25)) / 5, rng.normal(size=(40, 3))
    values, vectors = np.linalg.eigh(columns @ columns.T)

    def dense(h):
        matrix, determinants = projection(h * columns @ columns.T + (1 - h) * np.eye(40), data[:, :2])
        squares = data[:, 2] @ matrix @ data[:, 2]
        return -(determinants + (squares if unit_scale else 38 * np.log(squares))) / 2

    h, rotated = (
        np.array([0, 0.3, 0.9]),
        Rotated(vectors.T @ data, values, np.ones(40), np.ones(40), unit_scale),
    )
    assert rotated.log_likelihood(h) == pytest.approx([dense(each) for each in h])


def test_the_familial_part_maximises_the_dense_likelihood(rng):
    ids, family = pd.Index(range(60)), np.arange(60) // 3
    kinship = (np.equal.outer(family, family) + np.eye(60)) / 2
    first, second = np.nonzero(kinship)
    y = rng.normal(size=20)[family] * 0.7 + rng.normal(size=60)

    def deviance(h):
        covariance = h * kinship + (1 - h) * np.eye(60)
        return np.linalg.slogdet(covariance)[1] + 60 * np.log(y @ np.linalg.solve(covariance, y))

    found = Families.among(ids, pd.DataFrame({0: first, 1: second, 2: kinship[first, second]})).fit(y)
    assert 0 < found == min(FAMILIAL_PARTS, key=deviance) < 0.98


@pytest.mark.parametrize("loci", [60, 400], ids=["more people than loci", "more loci than people"])
def test_the_polygenic_ratio_is_dense_reml(rng, loci):
    values = rng.normal(size=(PEOPLE, 1, loci))
    y = values[:, 0] @ rng.normal(size=loci) / loci**0.5 + rng.normal(size=PEOPLE)
    model = fit_null_model(np.arange(PEOPLE), y, False, np.empty((PEOPLE, 0)))
    mixed = PolygenicModel(accumulate(reader(values), [model], np.arange(loci)), [slice(0, loci)])

    def deviance(ratio):
        matrix, determinants = projection(
            np.eye(PEOPLE) + ratio * values[:, 0] @ values[:, 0].T, model.design
        )
        return determinants + (PEOPLE - 1) * np.log(y @ matrix @ y)

    ratio = mixed.fit(0, model, p_threshold=1e-30)
    assert deviance(ratio) < min(deviance(ratio * 1.2), deviance(ratio / 1.2))


def test_pooling_leaves_out_what_is_missing():
    values = np.array([[0.1, 0.4, np.nan], [0.5, np.nan, np.nan], [0.9, np.nan, np.nan]])
    pooled = pd.DataFrame(pool(values, np.full((3, 3), 0.1)))[["value", "se", "cohorts", "q", "tau2"]]
    expected = [
        [0.5, 0.1 / 3**0.5, 3, 32, 0.15],
        [0.4, 0.1, 1, np.nan, np.nan],
        [np.nan] * 2 + [0] + [np.nan] * 2,
    ]
    np.testing.assert_allclose(pooled, expected)


def test_pruning_keeps_a_marker_whose_only_link_was_dropped():
    chain = [np.array([1]), np.array([0, 2]), np.array([1])]
    assert unlinked(chain, [0, 1, 2]).tolist() == [True, False, True]
    assert unlinked(chain, [1, 0, 2]).tolist() == [False, True, False]
