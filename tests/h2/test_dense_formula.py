"""Every shortcut in locus space, against people-by-people matrices."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import admixlab as al
from admixlab.stats.linear import orthonormal
from admixlab.stats.lmm.components import fit_jointly
from admixlab.stats.lmm.estimators import fit_variance
from admixlab.stats.lmm.low_rank import factorise
from admixlab.stats.lmm.spectrum import decompose


def dense_kinship(run, people, loci):
    dosage = run.grid.dosage(0).astype(float)[people][:, np.asarray(loci)]
    theta = run.shares.iloc[people, 0].mean()
    return (dosage - 2 * theta) @ (dosage - 2 * theta).T / (2 * theta * (1 - theta) * dosage.shape[1])


def projection(covariance, design):
    inverse = np.linalg.inv(covariance)
    return inverse - inverse @ design @ np.linalg.solve(design.T @ inverse @ design, design.T @ inverse)


def dense_profile(kinship, design, y):
    def log_likelihood(h):
        covariance = h * kinship + (1 - h) * np.eye(len(y))
        inverse = np.linalg.inv(covariance)
        determinants = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(design.T @ inverse @ design)[1]
        return (
            -(determinants + (len(y) - design.shape[1]) * np.log(y @ projection(covariance, design) @ y)) / 2
        )

    return log_likelihood


def dense_reml(kinship, design, y):
    profile = dense_profile(kinship, design, y)
    return optimize.minimize_scalar(lambda h: -profile(h), bounds=(0, 0.9), options={"xatol": 1e-6}).x


def problem(run, trait, people):
    covariates = pd.DataFrame({"age": np.random.default_rng(0).normal(size=len(trait))}, trait.index)
    y = (trait + covariates["age"]).iloc[people]
    return (
        y,
        covariates,
        np.column_stack([np.ones(len(y)), run.shares.iloc[people, 0], covariates.iloc[people]]),
    )


def off_diagonal(matrix):
    return matrix[~np.eye(len(matrix), dtype=bool)]


@pytest.mark.parametrize("spacing", [1, 8], ids=["more loci than people", "more people than loci"])
def test_reml_with_its_error_interval_and_test(cohort, trait, spacing):
    run, people = cohort.true_run(spacing), np.arange(0, 600, 2)
    y, covariates, design = problem(run, trait, people)
    fit = al.heritability(run, y, covariates, method="reml").local
    kinship, y = dense_kinship(run, people, run.grid.loci["chrom"] != "X"), y.to_numpy()
    assert fit.value == pytest.approx(dense_reml(kinship, design, y), abs=2e-5)
    profile = dense_profile(kinship, design, y)
    assert fit.lrt == pytest.approx(2 * (profile(fit.value) - profile(0)), abs=1e-3)
    for end in (fit.low, fit.high):
        assert 2 * (profile(fit.value) - profile(end)) == pytest.approx(3.8415, abs=0.01)

    p = projection(fit.value * kinship + (1 - fit.value) * np.eye(len(y)), design)
    scale = y @ p @ y / (len(y) - 3)
    working = np.column_stack([kinship @ p @ y, p @ y]) / scale
    gradient = np.array([1 - fit.value, -fit.value]) / scale
    assert fit.se == pytest.approx(
        np.sqrt(gradient @ np.linalg.inv(working.T @ p @ working / scale / 2) @ gradient), rel=1e-3
    )


def test_a_chromosome_is_fitted_with_its_own_kinship(true_run, trait):
    people = np.arange(300)
    y, covariates, design = problem(true_run, trait, people)
    best = al.heritability(true_run, y, covariates, method="reml").chromosomes.nlargest(1, "h2_local").iloc[0]
    kinship = dense_kinship(true_run, people, true_run.grid.loci["chrom"] == best["chrom"])
    assert best["h2_local"] == pytest.approx(dense_reml(kinship, design, y.to_numpy()), abs=2e-5)


def test_haseman_elston_is_the_regression_over_pairs(true_run, trait):
    people = np.arange(600)
    y, covariates, design = problem(true_run, trait, people)
    result = al.heritability(true_run, y, covariates, method="he")
    remove = projection(np.eye(600), design)
    kinship = remove @ dense_kinship(true_run, people, true_run.grid.loci["chrom"] != "X") @ remove
    residual = remove @ y.to_numpy()
    products = np.outer(residual, residual) / (residual @ residual / 597)
    # Taking out fixed effects correlates residuals, in proportion to `remove`.
    pairs = np.column_stack([off_diagonal(kinship), off_diagonal(remove)])
    slope = (pairs[:, 0] @ off_diagonal(products - remove)) / (pairs[:, 0] @ pairs[:, 0])
    assert result.h2_local == pytest.approx(slope, rel=0.01)
    bins = result.pair_bins()
    assert bins["pairs"].sum() == 600 * 599 // 2
    binned = np.polyfit(bins["kinship"], bins["product"], 1, w=1 / bins["product_se"])[0]
    assert binned == pytest.approx(slope, rel=0.15)


def random_parts(people, seed):
    rng = np.random.default_rng(seed)
    columns = (rng.normal(size=(people, 90)) * rng.uniform(0.5, 1.5, (people, 1)) / 90**0.5).astype(
        np.float32
    )
    groups = dict(zip("abc", np.split(np.arange(90), 3), strict=True))
    y = columns @ rng.normal(size=90) + rng.normal(size=people)
    return columns.astype(float), groups, factorise(lambda loci: columns[:, loci], groups, 0), y


@pytest.mark.parametrize("people", [80, 300])
def test_robust_estimate_has_no_diagonal_in_its_equation(people):
    """Each eigenvector's variance is the people's own squares, plus h times what pairs add."""
    columns, _, factors, y = random_parts(people, 1)
    data = orthonormal(np.empty((people, 0)), y)
    fit = fit_variance(decompose(factors), data, factors.project(data), "robust")
    kinship = columns @ columns.T
    values, vectors = np.linalg.eigh(kinship)

    def averages(per_person):
        found, null = per_person @ vectors**2, values < 1e-8
        return np.where(null, found[null].sum() / max(null.sum(), 1), found)

    own = np.diag(averages(people * data[:, -1] ** 2))
    pairs = np.diag(values - averages(kinship.diagonal()))

    def loss(h):
        return -dense_profile(own + h * pairs, vectors.T @ data[:, :1], vectors.T @ y)(1)

    assert fit.value == pytest.approx(optimize.minimize_scalar(loss, bounds=(0, 0.8)).x, abs=1e-3)


def test_pooling_minor_eigenvectors_hardly_changes_the_robust_estimate(monkeypatch):
    simulation = al.simulate(people=9000, cases=0, markers=44, chromosomes=3, h2=0.5, seed=2)
    traits = simulation.draw_traits(traits=4, noise_ratio=10).table
    pooled = al.heritability(simulation.true_run(), traits).table
    monkeypatch.setattr("admixlab.stats.lmm.spectrum.MANY_PEOPLE", 10_000)
    whole = al.heritability(simulation.true_run(), traits).table
    assert 0 < ((pooled["h2_local"] - whole["h2_local"]) / whole["h2_local_se"]).abs().max() < 0.02


def test_joint_fit_maximises_the_dense_likelihood():
    columns, groups, factors, y = random_parts(200, 2)
    y = (y - y.mean()) / y.std(ddof=1)
    kinships = np.array([*(columns[:, loci] @ columns[:, loci].T for loci in groups.values()), np.eye(200)])
    variances, errors = fit_jointly(factors, orthonormal(np.empty((200, 0)), y), "reml")

    best = np.full(4, 0.5)
    for _ in range(30):
        p = projection(np.tensordot(best, kinships, 1), np.ones((200, 1)))
        information = np.einsum("aij,bji->ab", p @ kinships, p @ kinships)
        best = np.linalg.solve(information, kinships @ p @ y @ p @ y)
    assert best.min() > 0
    assert variances == pytest.approx(best[:3], abs=1e-3)
    assert errors == pytest.approx(np.sqrt(2 * np.linalg.inv(information).diagonal()[:3]), rel=0.01)


def test_compression_changes_the_estimate_by_under_one_percent():
    simulation = al.simulate(people=3100, cases=0, markers=44, chromosomes=9, h2=0.8, seed=1)
    run, traits = simulation.true_run(), simulation.draw_traits(traits=5).table
    quick, exact = (al.heritability(run, traits, method="reml", exact=exact).table for exact in (False, True))
    assert not quick["h2_local"].equals(exact["h2_local"])
    assert quick["h2_local"].to_numpy() == pytest.approx(exact["h2_local"].to_numpy(), rel=0.01)
