import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import admixlab as al
from admixlab.core.study import MISSING


def all_counts(genotypes, study):
    return genotypes.counts(np.arange(len(study.markers)))


def loci(chrom, *cm):
    return pd.DataFrame({"chrom": chrom, "cm": np.array(cm, float)})


def cheap(**settings):
    return al.simulate(**{"markers": 50, "causal": 1, "references": 0} | settings)


def test_defaults_are_the_papers():
    simulation = al.simulate(people=2000)
    study, truth = simulation.study, simulation.truth
    assert len(study.markers) == 2154
    assert study.markers.groupby("chrom")["cm"].max().sum() == pytest.approx(3546, abs=3)
    assert np.abs(np.diff(truth.frequencies)).mean() == pytest.approx(0.57, abs=0.01)
    assert truth.shares["A"].agg(["mean", "std"]).tolist() == pytest.approx([0.2, 0.12], abs=0.01)
    assert truth.people["generations"].agg(["mean", "std"]).tolist() == pytest.approx([6, 2], abs=0.15)
    assert study.people.index.is_monotonic_increasing
    assert study.people["status"].sum() == 1000


@pytest.mark.parametrize("tau", [30, 300])
def test_references_differ_from_the_ancestors_by_sampling_and_tau(tau):
    simulation = al.simulate(people=2, tau=tau, markers=8000)
    study, true = simulation.study, simulation.truth.frequencies
    observed = study.reference_counts[..., 0] / 200
    assert ((observed - true) ** 2).mean() / (observed * (1 - observed)).mean() == pytest.approx(
        1 / 200 + 1 / (tau + 1), rel=0.06
    )
    first = (study.references.people["ancestry"] == "A").to_numpy()
    counted = all_counts(study.references.genotypes, study)[:, first].sum(axis=1)
    assert np.array_equal(counted, study.reference_counts[:, 0, 0])


def test_ancestry_decays_with_the_generations():
    truth = cheap(people=20_000, chromosomes=2, share_sd=0, generations=8, generations_sd=0).truth
    copies = truth.copies(pd.concat([loci("1", 276, 266, 286), loci("2", 0)]), "A")
    expected = [1, np.exp(-0.8), np.exp(-0.8), 0]
    assert np.corrcoef(copies.T)[0] == pytest.approx(expected, abs=0.025)
    assert np.bincount(copies[:, 0]) / 20_000 == pytest.approx([0.64, 0.32, 0.04], abs=0.01)


def test_genotypes_follow_the_local_ancestry_with_five_ancestries():
    simulation = cheap(people=6000, ancestries=list("VWXYZ"), chromosomes=1, markers=40)
    study, truth = simulation.study, simulation.truth
    copies = np.stack([truth.copies(study.markers, name) for name in "VWXYZ"], axis=-1)
    assert (copies.sum(axis=-1) == 2).all()
    counts = all_counts(study.genotypes, study)
    fitted = [np.linalg.lstsq(copies[:, marker], counts[marker])[0] for marker in range(40)]
    assert np.abs(fitted - truth.frequencies).max() < 0.05


def state_shares(truth, people, where):
    return np.bincount(truth.copies(where, "A", np.flatnonzero(people))[:, 0], minlength=3) / people.sum()


@pytest.mark.parametrize(("risks", "psi"), [("2", [1, 2, 4]), ("1:6", [1, 1, 6]), ("0.5", [1, 0.5, 0.25])])
def test_cases_and_unaffected_controls_at_a_risk_locus(risks, psi):
    simulation = cheap(
        people=30_000, chromosomes=1, share_sd=0, risk_loci=[f"1:50:{risks}"], risk_prevalence=0.15
    )
    case = (simulation.traits["status"] == 1).to_numpy()
    prior = np.array([0.64, 0.32, 0.04])
    penetrance = 0.15 * np.array(psi) / (prior @ psi)
    at = loci("1", 50)
    assert state_shares(simulation.truth, case, at) == pytest.approx(prior * penetrance / 0.15, abs=0.012)
    assert state_shares(simulation.truth, ~case, at) == pytest.approx(
        prior * (1 - penetrance) / 0.85, abs=0.012
    )


def test_linked_risk_loci_match_weighting_a_population():
    common = {"people": 30_000, "chromosomes": 1, "share_sd": 0, "generations_sd": 0}
    at = loci("1", 50, 55, 70)
    population = cheap(**common, seed=2).truth.copies(at, "A")
    weights = 2.0 ** population[:, 0] * 1.5 ** population[:, 1]
    cases = cheap(**common, cases=30_000, risk_loci=["1:50:2", "1:55:1.5"]).truth.copies(at, "A")
    assert cases.mean(axis=0) == pytest.approx(np.average(population, axis=0, weights=weights), abs=0.025)


def test_males_have_one_x_from_their_mother():
    simulation = cheap(people=8000, cases=8000, chromosomes=1, x=True, scenario=2, risk_loci=["X:20:3"])
    study, truth = simulation.study, simulation.truth
    male, on_x = (study.people["sex"] == "M").to_numpy(), (study.markers["chrom"] == "X").to_numpy()
    assert set(all_counts(study.genotypes, study)[on_x][:, male].ravel()) == {0, 2}
    near, far = truth.copies(loci("X", 20, 180), "A")[male].T
    share = truth.people["x_A"][male]
    assert far.max() == 1
    assert far.mean() == pytest.approx(share.mean(), abs=0.02)
    assert near.mean() == pytest.approx((3 * share / (1 + 2 * share)).mean(), abs=0.02)
    assert np.corrcoef(share, truth.people["parent1_A"][male])[0, 1] > 0.9


def test_scenarios():
    first, second, third = (cheap(people=10_000, chromosomes=1, scenario=n).truth for n in (1, 2, 3))
    assert first.people["parent1_A"].equals(first.people["parent2_A"])
    assert second.shares["A"].agg(["mean", "std"]).tolist() == pytest.approx([0.2, 0.12], abs=0.005)
    assert second.people["unadmixed_parent"].mean() == pytest.approx(0.19, abs=0.015)
    assert abs(second.people["parent1_A"].corr(second.people["parent2_A"])) < 0.04
    assert abs(third.people["parent1_generations"].corr(third.people["parent2_generations"])) < 0.04
    unadmixed = np.flatnonzero(second.people["parent1_A"] == 1)
    assert second.copies(loci("1", 10, 100, 200), "A", unadmixed).min() == 1


def test_missing_genotypes():
    study = cheap(missing=0.1).study
    assert (all_counts(study.genotypes, study) == MISSING).mean() == pytest.approx(0.1, abs=0.005)


@given(seed=st.integers(0, 2**32), people=st.integers(2, 30), ancestries=st.integers(2, 4), x=st.booleans())
def test_tracts_copies_and_the_true_run_agree(seed, people, ancestries, x):
    simulation = cheap(seed=seed, people=people, ancestries=list("ABCD"[:ancestries]), chromosomes=2, x=x)
    truth, run = simulation.truth, simulation.true_run(spacing=20)
    tracts, grid = truth.tracts(), run.local.loci
    inside = grid[(grid["cm"] > 0) & (grid["cm"] < 170)]
    pairs = tracts.merge(inside.reset_index(), on="chrom").query("start_cm <= cm < end_cm")
    for index, name in enumerate(run.ancestries):
        expected = np.zeros((people, len(grid)))
        own = pairs[pairs["ancestry"] == name]
        np.add.at(expected, (run.people.index.get_indexer(own["id"]), own["index"]), 1)
        assert np.array_equal(truth.copies(inside, name), expected[:, inside.index])
        assert run.local.dosage(index)[:, inside.index] == pytest.approx(expected[:, inside.index])


def test_a_seed_means_the_same_on_any_threads():
    one, two, other = (cheap(people=3000, threads=t, seed=s) for t, s in [(1, 1), (3, 1), (1, 2)])
    assert np.array_equal(one.study.genotypes.values, two.study.genotypes.values)
    assert one.traits.equals(two.traits)
    assert not one.traits.equals(other.traits)


def test_a_given_panel_keeps_its_markers_and_frequencies():
    panel = al.simulate(people=2, markers=300, ancestries=["AFR", "EUR"])
    again = al.simulate(panel.study, people=10, seed=2)
    assert again.study.markers.equals(panel.study.markers)
    assert again.study.ancestries == ("AFR", "EUR")
    with pytest.raises(al.InputError, match="settle `markers`"):
        al.simulate(panel.study, markers=100)
    assert np.abs(again.truth.frequencies - panel.truth.frequencies).mean() < 0.05


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        ({"cases": 2000}, "cases"),
        ({"risk_loci": ["8:131"]}, "risk_loci"),
        ({"risk_loci": ["8:x:2"]}, "risk_loci"),
        ({"risk_loci": ["8:131:0"]}, "risk_loci"),
        ({"risk_loci": ["8:900:2"]}, "risk_loci"),
        ({"risk_loci": ["X:10:2"]}, "risk_loci"),
        ({"risk_loci": ["8:10:9"], "risk_prevalence": 0.5}, "risk_prevalence"),
        ({"risk_ancestry": "Q"}, "risk_ancestry"),
        ({"shares": [0.7, 0.7]}, "shares"),
        ({"shares": [0.01]}, "share_sd"),
        ({"shares": [0.2, 0.8], "ancestries": list("ABC")}, "ancestries"),
        ({"markers": 10}, "markers"),
        ({"design": "mosaic"}, "design"),
        ({"case_share": 0.5}, "case_share"),
    ],
)
def test_bad_settings_are_named(settings, field):
    with pytest.raises(al.InputError) as caught:
        cheap(**settings)
    assert caught.value.field == field
