"""The LOD against appendix C written out, and against planted loci."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import admixlab as al
from admixlab.ancestry.bayes_factors import log_bayes_factors
from admixlab.core.provenance import Provenance
from tests.support.runs import with_proportions

QUICK = {"simulations": 0, "polygenic": "none"}


def simulate(**settings):
    return al.simulate(**{"people": 800, "markers": 44, "chromosomes": 4} | settings)


def plain_lod(run, people, risks):
    """Equations C2 and C3 on the autosomes."""
    share = run.shares["A"].to_numpy()[people]
    prior = np.column_stack([(1 - share) ** 2, 2 * share * (1 - share), share**2])
    posterior = run.grid.probabilities(0, np.flatnonzero(people))
    return np.log10(posterior @ np.array(risks, float)).sum(axis=0) - np.log10(prior @ risks).sum()


@pytest.fixture(scope="module")
def planted():
    return simulate(risk_loci=["2:100:2"]).true_run()


@pytest.fixture(scope="module")
def inferred():
    simulation = simulate(people=600, markers=250, chromosomes=2, risk_loci=["2:100:2.5"])
    return al.infer(simulation.study, chains=2, burn_in=10, draws=15)


@pytest.mark.parametrize(
    "models",
    [
        {"risk": [0.5, 2], "risk_two": [0.25, 4], "risk_weights": [1, 1]},
        {"risk": [1.15, 3], "risk_two": [1.15**2, 9], "risk_weights": [1, 3]},
        {"risk": [1, 8], "risk_two": [4, 8], "risk_weights": [2, 1]},
    ],
    ids=["nodes", "interpolated", "recessive and dominant"],
)
def test_the_unadjusted_lod_is_the_papers(planted, models):
    scan = al.scan(planted, **models, **QUICK)
    cases = (planted.people.status == 1).to_numpy()
    lods = [
        plain_lod(planted, cases, [1, *pair]) for pair in zip(models["risk"], models["risk_two"], strict=True)
    ]
    expected = np.log10(np.average(10.0 ** np.array(lods), axis=0, weights=models["risk_weights"]))
    np.testing.assert_allclose(scan.table.lod_unadjusted, expected, atol=0.02)
    assert scan.genome_lod_unadjusted == pytest.approx(np.log10(np.mean(10**expected)), abs=0.02)


def test_factors_are_averaged_over_draws(inferred):
    cases = np.flatnonzero(inferred.people.status == 1)
    factors = log_bayes_factors(inferred, cases, 0, np.array([[1, 1.7, 1.7**2]]))[..., 0]
    scan = al.scan(inferred, risk=1.7, **QUICK)
    expected = (special.logsumexp(factors, axis=0) - np.log(len(factors))) / np.log(10)
    np.testing.assert_allclose(scan.table.lod_unadjusted, expected, atol=0.01)
    assert 0.01 < scan.genome_lod_se < 1


def test_case_control_t_is_welchs(planted):
    excess = planted.grid.dosage(0) - 2 * planted.shares[["A"]].to_numpy()
    cases = planted.people.status == 1
    expected = stats.ttest_ind(excess[cases], excess[~cases], equal_var=False).statistic
    np.testing.assert_allclose(al.scan(planted, **QUICK).table.case_control_t, expected, atol=1e-3)


def test_a_planted_locus_is_one_peak_with_its_risk_and_leave_one_out_score(inferred):
    scan = al.scan(inferred)
    (peak,) = scan.peaks.itertuples()
    assert peak.chrom == "2"
    assert peak.start_cm <= 100 <= peak.end_cm and peak.start_bp <= peak.bp <= peak.end_bp
    assert peak.risk_low < 2.5 < peak.risk_high
    assert 2 < peak.lod_without_marker < peak.lod
    assert peak.p < peak.p_without_marker < 0.01
    assert scan.drivers(peak.chrom, peak.cm).dosage.iloc[0] > 1.5


def test_new_risks_and_thread_counts_give_the_same_as_a_new_scan(inferred):
    again = al.scan(inferred, threads=1).with_risks(risk=[1.8, 3])
    pd.testing.assert_frame_equal(
        again.table, al.scan(inferred, risk=[1.8, 3], threads=2).table, check_exact=True
    )


def test_a_parameter_files_risks_are_the_default(planted):
    assert list(al.scan(replace(planted, provenance=Provenance(risks=(3.0,))), **QUICK).risk_weights) == [
        "lod_risk_3"
    ]


def test_cases_alone_get_a_lod_and_no_regression(planted):
    scan = al.scan(planted, planted.people.status[planted.people.status == 1])
    assert scan.genome_lod > 2 and scan.peaks.found_by[0] == "lod"
    assert scan.table.p.isna().all() and scan.inflation is None
    assert scan.drivers("2", 100).lod.is_monotonic_decreasing


def test_counting_the_other_ancestry_mirrors_the_scan(planted):
    first, second = al.scan(planted, risk=2, **QUICK), al.scan(planted, risk=0.5, ancestry="B", **QUICK)
    np.testing.assert_allclose(first.table.lod, second.table.lod, atol=0.01)
    np.testing.assert_allclose(first.table.z, -second.table.z, atol=0.01)


def test_a_recessive_locus_favours_the_recessive_model():
    run = simulate(risk_loci=["3:80:1:6"]).true_run()
    recessive = al.scan(run, risk=1, risk_two=6, **QUICK)
    assert abs(recessive.peaks.cm[0] - 80) <= 5
    assert recessive.genome_lod > al.scan(run, **QUICK).genome_lod + 2


def test_unaffected_controls_add_evidence_for_a_common_disease():
    run = simulate(risk_loci=["2:100:1.7"], risk_prevalence=0.4).true_run()
    scan = al.scan(run, risk=1.7, prevalence=0.4, **QUICK)
    cases, share = (run.people.status == 1).to_numpy(), run.shares["A"].mean()
    risks = 1.7 ** np.arange(3)
    unaffected = 1 - 0.4 * risks / (1 + 0.7 * share) ** 2
    expected = plain_lod(run, cases, risks) + plain_lod(run, ~cases, unaffected)
    np.testing.assert_allclose(scan.table.lod_unadjusted, expected, atol=0.02)
    assert scan.genome_lod > scan.with_risks(prevalence=None).genome_lod + 1


def test_x_is_judged_against_its_own_share():
    null = simulate(people=2000, chromosomes=2, x=True).true_run()
    shifted = with_proportions(null, null.shares + np.array([0.1, -0.1]))
    on_x = null.grid.loci.chrom == "X"
    scores = [al.scan(run, **QUICK).table.lod_unadjusted[on_x] for run in (null, shifted)]
    np.testing.assert_allclose(*scores)
    assert scores[0].median() < 0
    peaks = al.scan(simulate(people=2000, chromosomes=2, x=True, risk_loci=["X:60:2"]).true_run()).peaks
    assert list(peaks.chrom) == ["X"] and abs(peaks.cm[0] - 60) <= 5


def test_the_panels_planted_locus_is_found(data):
    scan = al.scan(al.infer(al.read_study(data / "panel/study.geno"), chains=2, burn_in=20, draws=40))
    assert scan.genome_lod > 2
    assert scan.peaks.chrom[0] == "8" and abs(scan.peaks.cm[0] - 83.65) <= 5
