"""Quick, seeded versions of the validations: estimates against simulated truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import admixlab as al
from admixlab.design.power import h2_precision
from admixlab.h2.liability import liability_factor
from tests.support.redrawn_traits import Cohort, redrawn


def assert_unbiased(fits, truth, allowed=0.03):
    values = np.array([fit.value for fit in fits])
    assert values.mean() == pytest.approx(truth, abs=allowed + 2 * stats.sem(values))
    assert 0.9 <= np.mean([fit.low < truth < fit.high for fit in fits]) <= 0.99


@pytest.mark.parametrize("method", ["robust", "reml", "he"])
def test_first_design_of_the_paper(method):
    simulation = al.simulate(design="zaitlen1", people=1000, markers=200, causal=200, fst=0.3)
    assert_unbiased(Cohort.of(simulation.true_run()).fit_all(redrawn(simulation, 200), method), 0.8)


def test_only_plain_reml_reads_unequal_variance_as_heritability():
    simulation = al.simulate(people=500, cases=0, markers=44, chromosomes=8, share_sd=0.15, seed=2)
    cohort, traits = Cohort.of(simulation.true_run()), list(redrawn(simulation, 300, h2=0, noise_ratio=30))
    for method, expected in [("robust", False), ("he", False), ("reml", True)]:
        values = [fit.value for fit in cohort.fit_all(traits, method)]
        assert (abs(np.mean(values)) > 3 * stats.sem(values)) == expected


def test_inferred_ancestry_needs_no_correction(simulation, run):
    assert_unbiased(Cohort.of(run).fit_all(redrawn(simulation, 300, h2=0.8, fst=0.4)), 0.8, allowed=0.05)


def test_snp_heritability_falls_with_untyped_variants_and_h2_does_not():
    simulation = al.simulate(design="zaitlen2", people=800, markers=400, causal=400, chromosomes=3, fst=0.3)
    run, means = simulation.true_run(), []
    for alpha in (0, 1):
        traits = simulation.draw_traits(traits=60, uncommon=alpha)
        table = al.heritability(run, traits.table, snps=simulation.study, fstc=traits.fstc).table
        assert table["h2"].mean() == pytest.approx(0.8, abs=0.03 + 2 * table["h2"].sem())
        means.append(table["h2_snp"].mean())
    assert means[0] == pytest.approx(0.8, abs=0.03) and means[1] < 0.4


def test_liability_scale_with_oversampled_cases():
    simulation = al.simulate(people=20_000, cases=0, markers=44, chromosomes=3, fst=0.3, h2=0.6, seed=4)
    traits = simulation.draw_traits(traits=40, prevalence=0.01, case_share=0.5, causal=100)
    results = al.heritability(simulation.true_run(3), traits.table, prevalence=0.01, fstc=traits.fstc)
    values = results.table["h2_liability"]
    assert values.mean() == pytest.approx(0.6, abs=0.03 + 2 * values.sem())
    assert any("Haseman-Elston" in note for note in results["trait1"].notes)


def test_liability_factor_is_lees_without_covariates():
    status, density = np.repeat([1.0, 0], [300, 700]), stats.norm.pdf(stats.norm.isf(0.05))
    expected = (0.05 * 0.95 / density) ** 2 / (0.3 * 0.7)
    assert liability_factor(status, 0.05, np.empty((1000, 0))) == pytest.approx(expected)


def test_liability_factor_with_a_strong_covariate():
    """A small score explains a known share of the liability that the covariate leaves."""
    rng = np.random.default_rng(5)
    age, score, noise = rng.normal(size=(3, 1_000_000))
    status = age + 0.05**0.5 * score + 0.95**0.5 * noise > 2**0.5 * stats.norm.isf(0.05)
    people = np.concatenate([np.flatnonzero(status), np.flatnonzero(~status)[: status.sum()]])
    design = np.column_stack([np.ones(len(people)), age[people]])
    both = np.column_stack([status[people], score[people]])
    observed = np.corrcoef((both - design @ np.linalg.lstsq(design, both)[0]).T)[0, 1] ** 2
    assert observed * liability_factor(both[:, 0], 0.05, design[:, 1:]) == pytest.approx(0.05, rel=0.06)


def test_planned_error_is_the_spread_of_estimates():
    simulation = al.simulate(people=1000, cases=0, markers=44, h2=0.5, seed=6)
    traits = list(redrawn(simulation, 300))
    spread = np.std([fit.value for fit in Cohort.of(simulation.true_run(2)).fit_all(traits)])
    assert h2_precision(people=1000, fstc=traits[0][1], share_sd=0.12) == pytest.approx(spread, rel=0.15)


def test_three_ancestries_together_and_one_against_the_rest():
    simulation = al.simulate(
        design="unselected", people=800, cases=0, chromosomes=3, shares=[0.2, 0.3, 0.5], fst=0.4, h2=0.6
    )
    traits = simulation.draw_traits(traits=100, causal=2000)
    results = al.heritability(simulation.true_run(2), traits.table)
    assert results.table["h2"].mean() == pytest.approx(0.6, abs=0.05 + 2 * results.table["h2"].sem())
    results = al.heritability(simulation.true_run(2), traits.table, ancestry="A")
    assert results["trait1"].fixed_effects == ("share of A", "share of B")
    assert results["trait1"].fstc == pytest.approx(traits.fstc, rel=0.1)
    assert results.table["h2"].mean() == pytest.approx(0.6, abs=0.05 + 2 * results.table["h2"].sem())


def test_x_is_apart_from_the_autosomes(true_run):
    rng, on_x = np.random.default_rng(7), np.flatnonzero(true_run.grid.loci["chrom"] == "X")
    dosage, ploidy = true_run.grid.dosage(0, loci=on_x), true_run.grid.x_ploidy[:, None]
    theta = (dosage / ploidy).mean()
    standardised = (dosage - ploidy * theta) / np.sqrt(ploidy * theta * (1 - theta) * len(on_x))
    values = 0.1**0.5 * standardised @ rng.normal(size=(len(on_x), 100)) + 0.9**0.5 * rng.normal(
        size=(600, 100)
    )
    table = al.heritability(
        true_run,
        pd.DataFrame(values + ploidy, true_run.people.index),
        pd.Series(ploidy[:, 0], true_run.people.index, name="sex"),
    ).table
    assert table["h2_local_x"].mean() == pytest.approx(0.1, abs=0.02)
    assert table["h2_local"].mean() == pytest.approx(0, abs=0.01)
    assert table["theta_x"].iloc[0] == pytest.approx(theta, abs=1e-4)


def test_joint_fit_of_22_chromosomes_adds_up_to_the_genome():
    simulation = al.simulate(people=1500, cases=0, markers=44, fst=0.5, h2=0.8, shares=[0.4], seed=8)
    result = al.heritability(simulation.true_run(3), simulation.traits["trait"], fstc=0.6, joint=True)
    table = result.chromosomes
    assert len(table) == 22 and (table["h2_joint_se"] > 0).all()
    assert table["h2_joint"].sum() == pytest.approx(result.h2, abs=result.h2_se)
    assert table["h2_joint"].corr(table["h2"]) > 0.8


def test_haseman_elston_interval_on_one_chromosome_is_neither_vast_nor_lopsided():
    simulation = al.simulate(people=800, cases=0, markers=44, chromosomes=1, fst=0.3, h2=0.5, seed=9)
    fits = Cohort.of(simulation.true_run()).fit_all(redrawn(simulation, 400), "he")
    assert np.mean([fit.low > 0.5 for fit in fits]) < 0.05
    assert np.mean([fit.high < 0.5 for fit in fits]) < 0.05
    assert np.median([(fit.high - fit.value) / fit.se for fit in fits]) < 6
