from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import admixlab as al
from admixlab.design.trials import Trials


def test_a_runs_information_is_its_squared_correlation_with_the_truth(simulation, run):
    rated = al.information(run)
    true = simulation.truth.copies(rated, "A") - 2 * simulation.truth.shares[["A"]].to_numpy()
    inferred = run.grid.dosage(0) - 2 * simulation.truth.shares[["A"]].to_numpy()
    assert rated["information"].mean() == pytest.approx(
        np.corrcoef(true.flat, inferred.flat)[0, 1] ** 2, abs=0.03
    )
    assert rated["mean_share"].to_numpy() == pytest.approx(run.grid.dosage(0).mean(axis=0) / 2, abs=1e-5)
    assert al.information(simulation.true_run())["information"].min() == 1
    expected = al.information(simulation.study)["information"]
    assert expected.mean() == pytest.approx(rated["information"].mean(), abs=0.04)
    assert expected.corr(rated["information"]) > 0.7


def test_a_lone_markers_information_is_its_r2_and_decays_with_distance():
    study = al.simulate(people=2, markers=2, chromosomes=1, references=0).study
    study = replace(study, reference_counts=np.array([[[10**6, 0], [0, 10**6]]] * 2))
    content = al.information(study, share=0.5, generations=5).set_index("cm")["information"]
    assert content[[0, 5, 20]].tolist() == pytest.approx(np.exp([0, -0.5, -2]), abs=0.005)


@pytest.mark.parametrize("ancestries", [["A", "B"], ["A", "B", "C"]])
def test_the_chosen_panel_beats_the_largest_differences_and_even_spacing(ancestries):
    study = al.simulate(
        design="unselected", people=2, markers=3000, chromosomes=2, ancestries=ancestries
    ).study
    ids, spread = study.markers["id"], np.ptp(study.reference_counts[..., 0], axis=1)
    rivals = [
        study.without(ids[~ids.index.isin(rows)]) for rows in (spread.argsort()[-150:], range(0, 3000, 20))
    ]
    share = 1 / len(ancestries)
    chosen = al.choose_panel(study, 150, share=share)
    assert len(chosen.markers) == 150
    ours, *theirs = (
        np.mean([al.information(panel, of=name, share=share)["information"] for name in ancestries])
        for panel in [chosen, *rivals]
    )
    assert ours > max(theirs)


def test_a_marker_and_its_copy_are_not_both_chosen():
    study = al.simulate(people=2, markers=60, chromosomes=1).study
    rows = np.repeat(np.arange(60), 2)
    values = study.references.genotypes
    doubled = replace(
        study,
        markers=study.markers.iloc[rows].assign(id=[f"d{n}" for n in range(120)]).reset_index(drop=True),
        reference_counts=study.reference_counts[rows],
        references=replace(study.references, genotypes=replace(values, values=values.values[rows])),
    )
    assert al.choose_panel(doubled, 40).markers["bp"].is_unique
    with pytest.raises(al.InputError, match="free of LD"):
        al.choose_panel(doubled, 100)


def test_simulated_power_finds_a_strong_locus_and_no_other():
    panel = al.simulate(people=2, markers=400, chromosomes=3).study
    settings = {"cases": 200, "controls": 50, "replicates": 4}
    strong, null = (al.simulate_power(panel, risk=risk, **settings) for risk in (3, 1))
    assert (strong.power, null.power) == (1, 0)
    assert strong.table["lod"].min() > 5
    assert strong.information == pytest.approx(al.information(panel)["information"].median(), abs=0.01)
    assert strong.table.equals(al.simulate_power(panel, risk=3, threads=1, **settings).table)


def test_the_interval_of_the_power_is_the_exact_binomial_one():
    for found in (0, 12, 20):
        trials = Trials(pd.DataFrame({"found": [1] * found + [0] * (20 - found)}), "1:1", 1)
        assert trials.interval == pytest.approx(binomtest(found, 20).proportion_ci())
