import numpy as np
import pytest

import admixlab as al


@pytest.fixture(scope="module")
def cohort():
    return al.simulate(people=8000, markers=60, chromosomes=1, shares=[0.3], generations=2, generations_sd=0)


def test_genetic_values_explain_h2(cohort):
    traits = cohort.draw_traits(h2=0.7, traits=5, seed=2)
    assert (traits.table.corrwith(traits.genetic) ** 2).tolist() == pytest.approx([0.7] * 5, abs=0.02)
    assert not traits.variants["typed"].any()


def test_local_ancestry_explains_what_equation_12_says(cohort):
    traits = cohort.draw_traits(traits=400, causal=300, h2=1, fst=0.3)
    copies = cohort.true_run(spacing=2).local.dosage(0)
    basis = np.linalg.qr(copies - copies.mean(axis=0))[0]
    explained = ((basis.T @ traits.genetic.to_numpy()) ** 2).sum(axis=0).mean() / 8000
    by_chance = copies.shape[1] / 8000 * (1 - explained)
    assert explained - by_chance == pytest.approx(2 * traits.fstc * 0.3 * 0.7, rel=0.1)


def test_typed_causal_variants_are_the_markers(cohort):
    counts = cohort.study.genotypes.counts(np.arange(60)).T
    genetic = cohort.draw_traits(typed=True, causal=20).genetic["trait"]
    effects, residual = np.linalg.lstsq(counts - counts.mean(axis=0), genetic)[:2]
    assert residual < 1e-6
    assert (np.abs(effects) > 1e-5).sum() == 20


def test_noise_grows_with_the_share(cohort):
    traits = cohort.draw_traits(noise_ratio=5, traits=20)
    squares = ((traits.table - traits.genetic) ** 2).mean(axis=1)
    slope, intercept = np.polyfit(cohort.truth.shares["A"], squares, 1)
    assert (intercept + slope) / intercept == pytest.approx(5, rel=0.1)
    assert squares.mean() == pytest.approx(0.5, rel=0.02)


def test_ascertained_cases_have_the_liability_of_theory(cohort):
    traits = cohort.draw_traits(prevalence=0.05, case_share=0.5, traits=20)
    assert traits.table["trait1"].value_counts().tolist() == [400, 400]
    in_cases = traits.genetic[traits.table == 1].mean().mean()
    assert in_cases == pytest.approx(0.5 * 2.063, rel=0.05)  # h2 times the mean of the normal's top 5%


def test_zaitlens_first_design_has_independent_loci_that_are_the_markers():
    simulation = al.simulate(design="zaitlen1", people=1500, markers=200, causal=20, share_sd=0, fst=0.3)
    run = simulation.true_run()
    assert run.grid.loci["cm"].tolist() == simulation.study.markers["cm"].tolist()
    assert abs(np.diagonal(np.corrcoef(run.grid.dosage(0).T), 1).mean()) < 0.01
    assert simulation.draw_traits(causal=200).fstc == pytest.approx(0.279, abs=0.06)


def test_zaitlens_second_design_hides_the_uncommon_variants():
    simulation = al.simulate(design="zaitlen2", people=50, markers=3000, causal=3000, uncommon=0.25)
    assert np.abs(simulation.truth.frequencies - 0.5).max() < 0.451
    classes = simulation.draw_traits().variants.groupby(["uncommon", "typed"])
    assert classes["weight"].sum().to_dict() == pytest.approx({(False, True): 0.75, (True, False): 0.25})
    common, uncommon = classes["fstc"].mean()
    assert uncommon > 1.3 * common
    assert simulation.truth.fstc == pytest.approx(0.75 * common + 0.25 * uncommon)


def test_balanced_chromosomes_explain_variance_in_proportion_to_length():
    simulation = al.simulate(people=2000, markers=20, chromosomes=4, shares=[0.45], share_sd=0, causal=1)
    run = simulation.true_run(spacing=5)
    copies = run.local.dosage(0)[:, run.local.loci["chrom"] == "1"]
    basis = np.linalg.qr(copies - copies.mean(axis=0))[0]
    plain, balanced = (
        ((basis.T @ simulation.draw_traits(traits=40, causal=400, fst=0.7, balanced=b).genetic) ** 2).sum()
        for b in (False, True)
    )
    assert balanced.std() < plain.std() / 2
    assert balanced.mean() == pytest.approx(plain.mean(), rel=0.25)
