from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import admixlab as al
from admixlab.ancestry.misfit import misfit
from admixlab.checks.duplicates import best_copies, find_duplicates
from admixlab.cli import main
from admixlab.core.study import MISSING, GenotypeArray
from tests.support.faults import with_faults


@pytest.fixture(scope="module")
def clean():
    return al.simulate(people=600, x=True, missing=0.02, risk_loci=["8:84:4"], seed=5)


def genotypes_of(study):
    return study.genotypes.counts(np.arange(len(study.markers))).copy()


def by_check(result):
    return {name: set(flags["id"]) for name, flags in result.flags.groupby("check")}


def test_a_clean_study_with_a_strong_peak_raises_no_flag(clean):
    result = al.check(clean.study)
    assert result.flags.empty
    assert (result.counts["tested"].drop("leave1out") > 500).all()
    assert result.markers["linkage"].median() == pytest.approx(1, abs=0.1)


def test_planted_faults_are_found_and_excluded(clean):
    study, planted = with_faults(clean.study, seed=1, among=300)
    result = al.check(study)
    assert by_check(result) == planted
    assert result.markers.loc[list(planted["freqcheck"]), "swapped"].all()
    assert al.check(result.cleaned(study)).flags.empty
    pd.testing.assert_frame_equal(al.check(study, threads=1).markers, result.markers)


def test_missing_genotypes_and_unknown_sex(clean):
    study, genotypes = clean.study, genotypes_of(clean.study)
    genotypes[::3, 0] = genotypes[:, 1] = genotypes[7, ::4] = genotypes[8] = MISSING
    result = al.check(replace(study, genotypes=GenotypeArray(genotypes), people=study.people.assign(sex="U")))
    people, markers = study.people.index, study.markers["id"]
    assert by_check(result) == {"missing people": set(people[:2]), "missing markers": set(markers[7:9])}
    assert (result.people["sex_from_x"] == study.people["sex"]).mean() > 0.98
    assert "look male" in result.describe()


def test_a_person_from_elsewhere_fits_no_reference(clean):
    genotypes, rng = genotypes_of(clean.study), np.random.default_rng(0)
    genotypes[:, 4] = rng.binomial(2, rng.random(len(genotypes)))
    fit = misfit(replace(clean.study, genotypes=GenotypeArray(genotypes)), clean.truth.shares.to_numpy())
    assert np.flatnonzero(fit.flagged).tolist() == [4]


def test_alleles_rare_in_every_reference_show_a_further_ancestry(simulation):
    study, rng = simulation.study, np.random.default_rng(0)
    carried = rng.binomial(400, 0.004, study.reference_counts.shape[:2])
    counts = np.stack([400 - carried, carried], axis=2)
    rates = np.where(np.arange(len(study.people)) == 9, 0.04, 0.004)
    genotypes = GenotypeArray(rng.binomial(2, 1 - rates, (len(counts), len(rates))).astype(np.int8))
    fit = misfit(
        replace(study, genotypes=genotypes, reference_counts=counts), simulation.truth.shares.to_numpy()
    )
    assert np.flatnonzero(fit.flagged).tolist() == [9]
    assert not fit.notes


@settings(max_examples=8)
@given(st.integers(0, 1000), st.integers(6, 300))
def test_duplicates_match_comparing_every_pair(seed, people):
    rng = np.random.default_rng(seed)
    genotypes = rng.binomial(2, 0.4, (500, people)).astype(np.int8)
    genotypes[:, [1, 2, 4]] = genotypes[:, [0, 0, 3]]
    genotypes[:250, 5] = genotypes[:250, 3]  # as alike as a sibling
    genotypes[rng.random(genotypes.shape) < 0.08] = MISSING
    called = (genotypes != MISSING).T.astype(float)
    same = sum(alike @ alike.T for alike in ((genotypes == value).T.astype(float) for value in range(3)))
    identical, missing = same == called @ called.T, 1 - called.mean(axis=1)
    expected = np.where(identical, missing, np.inf).argmin(axis=1)
    np.testing.assert_array_equal(best_copies(find_duplicates(genotypes), missing), expected)


@pytest.mark.parametrize(
    "changes",
    [
        {"people": 2, "cases": 0},
        {"markers": 6, "chromosomes": 3},
        {"shares": [0.5, 0.3, 0.2], "ancestries": list("ABC")},
        {"generations": 40, "generations_sd": 5},
        {"design": "dense", "markers": 2000, "chromosomes": 1},
    ],
)
def test_unusual_clean_studies_raise_no_flag(changes):
    result = al.check(al.simulate(**{"people": 200, "markers": 600, "chromosomes": 4} | changes).study)
    assert result.flags.empty
    assert np.isfinite(result.markers[["frequency", "freq_p", "linkage"]].to_numpy()).all()


def test_without_references_the_map_is_still_checked(clean):
    study, planted = with_faults(clean.study, seed=2, among=300)
    result = al.check(replace(study, reference_counts=study.reference_counts * 0, references=None))
    # The planted ones lie far beyond the threshold, which one marker in this cohort meets by chance.
    flagged = result.markers.loc[list(by_check(result)["mapcheck"]), "map_p"]
    assert set(flagged.index[flagged < 1e-6]) == planted["mapcheck"]
    assert len(flagged) <= len(planted["mapcheck"]) + 1
    assert result.counts.loc["freqcheck", "tested"] == 0


def test_a_run_reports_its_peaks_without_their_best_marker(run, tmp_path, capsys):
    run.save(tmp_path / "run")
    assert main(["check", str(tmp_path / "run"), "--out", str(tmp_path / "x")]) == 0
    assert "stands without" in capsys.readouterr().out
    peaks = pd.read_csv(tmp_path / "x.leave1out.tsv", sep="\t")
    np.testing.assert_allclose(
        peaks["lod_without_marker"], al.scan(run).peaks["lod_without_marker"], rtol=1e-5
    )
    assert (tmp_path / "x.exclude.tsv").read_text() == "kind\tid\tcheck\treason\n"


def test_imported_calls_are_checked_for_missingness(calls, tmp_path):
    paths = [
        calls.part("1").write("msp", tmp_path / "a"),
        calls.part("2", slice(3)).write("msp", tmp_path / "b"),
    ]
    result = al.check(al.import_calls(paths))
    assert by_check(result) == {"missing people": {calls.people[3]}}
    assert "keeps no genotypes" in result.describe()


def test_command_writes_what_infer_excludes(tmp_path):
    prefix = str(tmp_path / "s")
    options = ["--people", "200", "--markers", "500", "--chromosomes", "3", "--format", "eigenstrat"]
    assert main(["simulate", *options, "--out", prefix]) == 0
    lines = (tmp_path / "s.geno").read_text().splitlines()
    lines[10] = lines[10].translate(str.maketrans("02", "20"))
    (tmp_path / "s.geno").write_text("".join(line[0] * 2 + line[2:] + "\n" for line in lines))
    assert main(["check", f"{prefix}.geno", "--out", prefix]) == 0
    study = al.read_study(f"{prefix}.geno", exclude=f"{prefix}.exclude.tsv")
    assert (len(study.people), len(study.markers)) == (199, 499)


def test_real_studies_are_clean_but_for_people_with_a_third_ancestry(data):
    assert al.check(al.read_study(data / "panel/study.geno")).flags.empty
    ancestry = {"AFR": ["YRI", "ESN"], "EUR": ["CEU", "GBR"]}
    study = al.read_study(
        data / "kg3/kg3.bed", labels=data / "kg3/labels.tsv", cohort="ASW", ancestry=ancestry, map="GRCh37"
    )
    result = al.check(study)
    assert result.flagged("person") == ["NA20274", "NA20299", "NA20314"]
    assert len(result.flagged("marker")) <= 2


@pytest.mark.parametrize("of_run", [False, True])
def test_a_saved_check_reopens_with_its_notes(of_run, simulation, run, tmp_path):
    study = with_faults(simulation.study, seed=1, among=300)[0]
    ids = pd.Index(["007", "NA", "=sum", *study.people.index[3:]], name="id")
    result = al.check(run if of_run else replace(study, people=study.people.set_axis(ids)))
    assert len(result.peaks) and result.notes if of_run else len(result.flags)
    paths = result.save(tmp_path / "qc")
    paths[0].write_text("kind\tid\tcheck\treason\n")
    again = al.open_result(tmp_path / "qc.check.json")
    assert again.describe() == result.describe()
    for name in ("flags", "counts", "people", "markers", "peaks"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(result, name), check_dtype=False)
