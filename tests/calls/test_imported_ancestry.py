"""What import makes of calls: proportions, generations, X, and the stretches with no call."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from tests.support.call_files import RATE, edit, tracts_run


def test_no_call_is_carried_across_a_chromosome_end(tmp_path):
    run = tracts_run(
        tmp_path,
        "a A 1 1 9000000 X\na B 1 1 9000000 X\na A 2 5000000 9000000 Y\na B 2 5000000 9000000 Y\n"
        "b A 1 1 9000000 Y\nb B 1 1 9000000 Y\nb A 2 1 9000000 X\nb B 2 1 9000000 X\n",
    )
    on_second = run.local.dosage(1)[0, run.local.loci["chrom"] == "2"]
    assert on_second[-1] == 2
    assert 2 * run.shares.loc["a", "Y"] < on_second[0] < 2  # between the average and the first call
    assert (np.diff(on_second) >= 0).all()


def test_a_missing_chromosome_gets_the_persons_average_and_a_note(calls, tmp_path):
    paths = [
        calls.part("1").write("msp", tmp_path / "a"),
        calls.part("2", slice(3)).write("msp", tmp_path / "b"),
    ]
    run, person = al.import_calls(paths), calls.people[3]
    dosage = run.local.dosage(0)[run.people.index.get_loc(person), run.local.loci["chrom"] == "2"]
    np.testing.assert_allclose(dosage, 2 * run.shares.loc[person, "AFR"], atol=0.01)
    assert run.people.loc[person, "missing"] == pytest.approx(0.5, abs=0.02)
    assert person in run.notes[0]
    again = al.import_calls(al.export(run, tmp_path / "out", format="msp"))
    pd.testing.assert_series_equal(again.people["missing"], run.people["missing"], atol=0.03)


def test_flare_probabilities_are_preferred_to_its_calls(calls, tmp_path):
    path = replace(calls, labels=calls.labels * 0).write("flare", tmp_path / "in")
    edit(
        path,
        lambda old: old.replace("AN2\t", "AN2:ANP1:ANP2\t").replace(":0:0", ":0:0:0.6,0.4,0:.5,2e-1,0.3"),
    )
    run = al.import_calls(path, RATE)
    np.testing.assert_allclose(run.local.probabilities(1)[0, 5], [0.48, 0.44, 0.08], atol=0.004)
    np.testing.assert_allclose(run.shares.iloc[0], [0.55, 0.3, 0.15], atol=1e-6)


def test_one_haplotype_on_x_is_a_male(tmp_path):
    rows = [f"{name} {copy} 1 1 9000000 {label}" for name in "fm" for copy, label in ["AP", "BQ"]]
    rows += ["f A 23 1 5000000 Q", "f B 23 1 5000000 Q", "m A 23 1 5000000 Q", "m A Y 1 500 P"]
    run = tracts_run(tmp_path, "\n".join(rows))
    for each in (run, al.import_calls(al.export(run, tmp_path / "out", format="msp"))):
        assert each.local.dosage(1)[:, -1].tolist() == [2, 1]
        assert each.people["sex"].tolist() == ["U", "M"]
        assert each.shares["Q"].tolist() == [0.5, 0.5]
    assert run.summary["tracts dropped: not on an autosome or X"] == 1


def test_shares_and_generations_recover_the_truth(tmp_path):
    truth = al.simulate(people=300, markers=44, seed=2).truth
    truth.tracts().to_csv(tmp_path / "truth.csv", index=False)
    run = al.import_calls(tmp_path / "truth.csv")
    errors = [
        (run.people["generations"] - truth.people["generations"]) / run.people["generations_sd"],
        ((run.shares - truth.shares) / run.shares_sd).iloc[:, 0][run.shares.iloc[:, 0] > 0.02],
    ]
    for error in errors:
        assert abs(error.mean()) < 0.3
        assert 0.8 < error.std() < 1.3


def test_scan_and_heritability_work_on_imported_calls(simulation, tmp_path):
    exact = simulation.true_run()
    run = al.import_calls(al.export(exact, tmp_path / "out", format="msp", without_phase=True))
    peak = al.scan(run, simulation.traits["status"]).peaks.iloc[0]
    assert peak["chrom"] == "2"
    assert abs(peak["cm"] - 100) < 10
    # A simulation's proportions are parameters, not averages.
    exact = replace(exact, global_ancestry=run.global_ancestry)
    ours, theirs = (al.heritability(each, simulation.traits["trait"]) for each in (run, exact))
    assert ours.h2 is None
    assert ours.h2_local == pytest.approx(theirs.h2_local, abs=1e-3)


def test_phase_errors_are_not_switches(tmp_path):
    traded = "a A 1 1 50000000 P\na A 1 50000001 99000000 Q\na B 1 1 50100000 Q\na B 1 50100001 99000000 P\n"
    run = tracts_run(tmp_path, traded + "b A 1 1 99000000 P\nb B 1 1 99000000 Q\n")
    assert run.people["generations"].iloc[0] == pytest.approx(run.people["generations"].iloc[1], rel=1e-3)


@pytest.mark.parametrize(
    ("name", "summary", "tolerance"),
    [
        ("rfmix.msp.tsv", "rfmix.rfmix.Q", 0.001),
        ("rfmix.fb.tsv", "rfmix.rfmix.Q", 0.01),
        ("flare.anc.vcf.gz", "flare.global.anc.gz", 0.001),
    ],
)
def test_shares_agree_with_the_programs_own(name, summary, tolerance, data):
    run = al.import_calls(data / "calls" / name, data / "chr2/chr2.map")
    theirs = pd.read_csv(data / "calls" / summary, sep="\t", index_col=0, skiprows=int("rfmix" in name))
    np.testing.assert_allclose(run.shares, theirs.loc[run.people.index, run.shares.columns], atol=tolerance)
