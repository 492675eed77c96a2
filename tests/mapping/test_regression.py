"""Regression against dense textbook formulas, and against known truth."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import admixlab as al
from admixlab.core.genome import chromosome_slices
from admixlab.mapping.excess import Excess
from admixlab.mapping.regression import read_contrasts, segment_starts
from admixlab.stats.glm import fit_null_model
from admixlab.stats.polygenic import PolygenicModel
from admixlab.stats.products import accumulate
from admixlab.stats.saddlepoint import saddlepoint

QUICK = {"simulations": 0, "polygenic": "none"}


def true_run(**settings):
    return al.simulate(**{"people": 600, "cases": 0, "markers": 44, "chromosomes": 3} | settings).true_run()


@pytest.fixture(scope="module")
def cohort():
    return true_run(x=True)


def noise(run, seed=0):
    return pd.Series(np.random.default_rng(seed).normal(size=len(run.people)), run.people.index)


def least_squares(y, *columns):
    """The last column's effect and standard error, the residual squares, and their degrees of freedom."""
    design = np.column_stack([np.ones(len(y)), *columns])
    beta = np.linalg.lstsq(design, y)[0]
    squares, df = np.sum((y - design @ beta) ** 2), len(y) - design.shape[1]
    return beta[-1], np.sqrt(squares / df * np.linalg.inv(design.T @ design)[-1, -1]), squares, df


def test_linear_scan_is_least_squares_with_the_x_share_on_x(cohort):
    age, dosage = noise(cohort, 1), cohort.grid.dosage(0)
    y = noise(cohort) + age + 0.3 * dosage[:, 50]
    table = al.scan(cohort, y, age.to_frame("age"), **QUICK).table
    ploidy, x_copies = cohort.grid.x_ploidy, dosage[:, table.chrom == "X"].mean(axis=1)
    for locus in (0, 50, 400, len(table) - 20):
        on_x = [ploidy, x_copies] if table.chrom[locus] == "X" else []
        beta, se, _, df = least_squares(y, cohort.shares["A"], age, *on_x, dosage[:, locus])
        expected = [beta, se, beta / se, 2 * stats.t.sf(abs(beta / se), df)]
        np.testing.assert_allclose(table.loc[locus, ["beta", "se", "z", "p"]].astype(float), expected, 1e-3)
    assert table.chrom.iloc[-20] == "X"
    assert table.lod.isna().all()


def test_logistic_scan_is_close_to_maximum_likelihood(cohort):
    dosage, share = cohort.grid.dosage(0)[:, 100], cohort.shares["A"]
    y = (np.random.default_rng(2).logistic(size=600) < 1.0 * dosage - 2) * 1.0
    row = al.scan(cohort, pd.Series(y, share.index), **QUICK).table.loc[100]

    def fit(*columns):
        design = np.column_stack([np.ones(600), *columns])
        start = np.zeros(design.shape[1])
        return optimize.minimize(lambda b: np.logaddexp(0, design @ b).sum() - y @ design @ b, start)

    full, null = fit(share, dosage), fit(share)
    assert row.beta == pytest.approx(full.x[-1], abs=row.se / 2)
    assert row.z == pytest.approx(np.sqrt(2 * (null.fun - full.fun)), rel=0.03)


def test_saddlepoint_matches_simulated_tails_where_the_normal_fails():
    random = np.random.default_rng(3)
    copies = random.binomial(2, 0.05, 500) + random.normal(0, 0.2, 500)
    copies -= copies.mean()
    chance, z = np.full(500, 0.02), 3.8
    cases = random.binomial(500, 0.02, 400_000)
    scores = np.bincount(np.repeat(np.arange(len(cases)), cases), random.choice(copies, cases.sum()))
    simulated = np.mean(np.abs(scores) > z * np.sqrt(0.02 * 0.98 * copies @ copies))
    corrected, _ = saddlepoint(copies[:, None], chance, np.array([z]))
    assert 2 * special.ndtr(-corrected[0]) == pytest.approx(simulated, rel=0.25)
    assert 2 * special.ndtr(-z) < simulated / 5


@pytest.mark.parametrize("other_chromosomes", [False, True])
def test_mixed_model_matches_dense_reml_and_generalised_least_squares(other_chromosomes):
    run = true_run(people=300)
    excess, people, loci = Excess(run), np.arange(300), slice(0, len(run.grid.loci))
    values = read_contrasts(excess, people, loci).astype(float)
    y = noise(run).to_numpy() + values[:, 0] @ np.random.default_rng(4).normal(0, 0.03, loci.stop)
    model = fit_null_model(people, y, False, excess.proportions)
    products = accumulate(partial(read_contrasts, excess), [model], segment_starts(excess, loci, 300))
    background = PolygenicModel(products, list(chromosome_slices(run.grid.loci).values()))
    segments = products.by_segment(values)

    def projection(ratio, columns):
        inverse = np.linalg.inv(np.eye(300) + ratio * columns @ columns.T)
        fixed = model.design.T @ inverse @ model.design
        determinant = np.linalg.slogdet(fixed)[1] - np.linalg.slogdet(inverse)[1]
        return inverse - inverse @ model.design @ np.linalg.solve(
            fixed, model.design.T @ inverse
        ), determinant

    def deviance(log_ratio):
        matrix, determinant = projection(np.exp(log_ratio), segments)
        return determinant + 298 * np.log(y @ matrix @ y)

    ratio = background.fit(0, model, p_threshold=1e-30)
    assert ratio == pytest.approx(np.exp(optimize.minimize_scalar(deviance, bounds=(-12, 0)).x), rel=0.07)
    scores = background.scores(0, model, ratio, other_chromosomes)
    elsewhere = run.grid.loci["chrom"].to_numpy()[products.starts] != "1"
    matrix, _ = projection(ratio, segments[:, elsewhere] if other_chromosomes else segments)
    tested = values[:, 0, 70]
    np.testing.assert_allclose(
        [scores.score[0, 70], scores.information[0, 0, 70], scores.squares[70]],
        [tested @ matrix @ y, tested @ matrix @ tested, y @ matrix @ y],
        rtol=2e-3,
    )


def test_a_polygenic_trait_is_calibrated_by_default_and_a_large_locus_is_still_found():
    run = true_run(people=1500, chromosomes=6)
    dosage, random = run.grid.dosage(0), np.random.default_rng(5)
    genetic = dosage @ random.normal(0, 0.012, (dosage.shape[1], 12))
    traits = pd.DataFrame(genetic + random.normal(size=genetic.shape), run.people.index)

    def mean_square(scans):
        return np.mean([scan.table.z**2 for scan in scans.values()])

    assert mean_square(al.scan(run, traits, **QUICK)) > 1.8
    scans = al.scan(run, traits)
    assert 0.85 < mean_square(scans) < 1.1
    # The threshold must follow the decay of correlation that the scores really have.
    steps = np.concatenate([scan.table.groupby("chrom").z.diff().dropna() for scan in scans.values()])
    assert np.mean([scan.generations for scan in scans.values()]) == pytest.approx(
        50 * np.mean(steps**2), rel=0.1
    )
    scan = al.scan(run, noise(run) + 0.4 * dosage[:, 100])
    assert scan.peaks.start_cm[0] <= scan.table.cm[100] <= scan.peaks.end_cm[0]
    assert scan.polygenic < 0.02


def test_variance_that_grows_with_ancestry_does_not_inflate_tests():
    run = true_run(people=2000)
    traits = pd.concat([noise(run, seed) * (0.2 + 4 * run.shares["A"]) for seed in range(12)], axis=1)
    assert np.mean([scan.table.z**2 for scan in al.scan(run, traits, **QUICK).values()]) < 1.12


def test_many_traits_give_what_each_gives_alone(cohort):
    traits = pd.DataFrame({"a": noise(cohort), "b": noise(cohort, 1), "c": noise(cohort, 2)[50:]})
    for name, scan in al.scan(cohort, traits).items():
        np.testing.assert_allclose(scan.table.z, al.scan(cohort, traits[name]).table.z, atol=1e-3)


def test_three_ancestries_are_tested_each_against_the_rest_and_jointly():
    run = true_run(shares=[0.2, 0.3, 0.5], ancestries=["A", "B", "C"])
    dosages = [run.grid.dosage(k)[:, 200] for k in range(3)]
    y, shares = noise(run) + 0.5 * dosages[1], run.shares[["A", "B"]]
    scan = al.scan(run, y, ancestry="C", **QUICK)
    row = scan.table.loc[200]
    for name, dosage in zip("ABC", dosages, strict=True):
        beta, se, *_ = least_squares(y, shares, dosage)
        np.testing.assert_allclose([row[f"beta_{name}"], row[f"se_{name}"]], [beta, se], 1e-3)
    assert row.beta == row.beta_C
    *_, full, df = least_squares(y, shares, *dosages[:2])
    f = (least_squares(y, shares)[2] - full) / 2 / (full / df)
    assert row.p_joint == pytest.approx(stats.f.sf(f, 2, df), rel=0.01)
    assert scan.joint_peaks.start_cm[0] <= row.cm <= scan.joint_peaks.end_cm[0]


def test_two_loci_on_a_chromosome_are_two_peaks_and_conditioning_removes_one():
    run = true_run(people=2000)
    dosage, cm = run.grid.dosage(0), run.grid.loci["cm"]
    y = noise(run) + 1.0 * dosage[:, 60] + 0.5 * dosage[:, 160]
    np.testing.assert_allclose(al.scan(run, y).peaks.cm, cm[[60, 160]], atol=3)
    conditional = al.scan(run, y, condition=[f"chr1:{cm[60]}cM"])
    np.testing.assert_allclose(conditional.peaks.cm, [cm[160]], atol=3)
    assert conditional.table.p.isna().sum() == 1
    assert any("no p" in note for note in conditional.notes)


def test_drivers_add_up_to_z(cohort):
    scan = al.scan(cohort, noise(cohort) + 0.6 * cohort.grid.dosage(0)[:, 30], **QUICK)
    row = scan.table.loc[30]
    drivers = scan.drivers(row.chrom, row.cm)
    assert drivers.z.sum() == pytest.approx(row.z / np.sqrt(1 + row.z**2 / 600), rel=0.01)
    assert drivers.z.is_monotonic_decreasing
