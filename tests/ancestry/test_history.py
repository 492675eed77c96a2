"""Generations, unadmixed parents and sex bias, with default settings but for the length of the chains."""

import numpy as np
import pandas as pd
import pytest

import admixlab as al

QUICK = {"chains": 1, "draws": 50}
BIASED = {"x": True, "shares": [0.1, 0.5, 0.4], "female_shares": [0.12, 0.25, 0.63]}


@pytest.mark.parametrize("generations", [4, 100])
def test_generations_are_found_however_many(generations):
    design = {"people": 128, "markers": 2000, "chromosomes": 4}
    simulation = al.simulate(**design, generations=generations, generations_sd=generations / 5)
    mean, low, high = al.infer(simulation.study, **QUICK).mean_generations
    assert mean == pytest.approx(simulation.truth.people["generations"].mean(), rel=0.1)
    assert 0.8 * mean < low < mean < high < 1.2 * mean


def test_a_few_people_with_an_unadmixed_parent_get_their_generations():
    simulation = al.simulate(people=256, shares=[0.4], unadmixed_parents=0.03, seed=3)
    truth = simulation.truth.people
    few = truth[["parent1_A", "parent2_A"]].max(axis=1) == 1
    default, alike = (al.infer(simulation.study, **QUICK, **given) for given in ({}, {"parents": "same"}))
    assert few.sum() >= 4
    assert alike.people["generations"][few].mean() < 0.75 * truth["generations"][few].mean()
    assert default.people["generations"][few].mean() == pytest.approx(
        truth["generations"][few].mean(), rel=0.15
    )
    assert (default.people["unadmixed_parent"][few] == "A").mean() > 0.5
    more = al.infer(al.infer(simulation.study, chains=1, draws=48), draws=2)
    assert more.people.equals(default.people)


def test_a_cohort_without_them_keeps_three_states(run):
    assert run.global_ancestry.parents is None


def test_sex_bias_is_recovered_with_three_ancestries():
    simulation = al.simulate(people=400, markers=1200, chromosomes=3, **BIASED)
    # Intervals need the posterior's width, which a short chain understates.
    run, truth = al.infer(simulation.study, chains=2, draws=200), simulation.true_run().sex_bias
    table = run.sex_bias
    np.testing.assert_allclose(table["x"], truth["x"], atol=0.015)
    for name, true in [("female", BIASED["female_shares"]), ("male", [0.08, 0.75, 0.17])]:
        assert ((table[f"{name}_low"] < true) & (true < table[f"{name}_high"])).all()
    assert table["contrast_high"]["B"] < 0 < table["contrast_low"]["C"]
    assert "B on X less on the autosomes: -" in run.describe()


def test_the_intervals_of_known_tracts_cover_no_sex_bias():
    design = {"people": 80, "markers": 40, "chromosomes": 2, "x": True, "traits": 1, "causal": 1}
    rows = [al.simulate(**design, seed=seed).true_run().sex_bias.loc["A"] for seed in range(20)]
    assert sum(row["contrast_low"] < 0 < row["contrast_high"] for row in rows) >= 17


def test_people_without_calls_do_not_dilute_sex_bias(tmp_path):
    true_run = al.simulate(people=60, markers=60, chromosomes=2, **BIASED).true_run()
    tracts = pd.read_csv(al.export(true_run, tmp_path / "all", format="bed")[0], sep="\t", dtype=str)
    half = tracts["id"].isin(true_run.people.index[:30])
    runs = []
    for kept in (half, half | (tracts["#chrom"] != "X")):
        tracts[kept].to_csv(tmp_path / "some.tracts.bed", sep="\t", index=False)
        runs.append(al.import_calls(tmp_path / "some.tracts.bed"))
    assert [len(run.people) for run in runs] == [30, 60]
    pd.testing.assert_frame_equal(runs[0].sex_bias, runs[1].sex_bias)


@pytest.mark.parametrize("given", [{"female_shares": [0.5], "x": True}, {"female_shares": [0.3]}])
def test_impossible_sex_bias_is_refused(given):
    with pytest.raises(al.InputError, match=r"twice its mean|only on X"):
        al.simulate(people=10, markers=20, **given)
