"""Ancestries whose reference is missing, distant or small, and the accuracy that a run states."""

from dataclasses import replace

import numpy as np
import pytest

import admixlab as al
from admixlab.ancestry.from_cohort.learning import called_by_markers
from admixlab.ancestry.from_cohort.noticing import survey
from admixlab.ancestry.from_cohort.tracts import spliced_references
from admixlab.ancestry.references.targets import Targets
from admixlab.ancestry.training import trained
from admixlab.cli import main
from admixlab.runtime.errors import InputError
from tests.support.dense_keys import KG3_THREE, read_kg3
from tests.support.poor_references import keeping, true_r2, with_small_reference, without_reference

SHORT = {"chains": 1, "burn_in": 10, "draws": 10}


@pytest.fixture(scope="module")
def panel():
    return al.simulate(people=120, markers=1500, chromosomes=6, shares=[0.5, 0.3, 0.2], seed=2)


def dense_cohort(people):
    settings = {"people": people, "markers": 5000, "chromosomes": 1, "references": 40, "share_sd": 0.05}
    return al.simulate(design="dense", shares=[0.4, 0.3, 0.3], seed=2, **settings)


@pytest.fixture(scope="module")
def dense():
    return dense_cohort(120)


def stated(run):
    return np.array(list(run.details["expected_r2"].values()))


@pytest.mark.parametrize("evidence", ["markers", "windows", "haplotypes"])
def test_a_missing_ancestry_stops_the_run(dense, evidence):
    with pytest.raises(InputError, match=r"ancestry with no reference.*missing_ancestry='learn'"):
        al.infer(without_reference(dense.study, "C"), evidence=evidence)


def test_complete_references_trip_nothing(panel, dense):
    for study in (panel.study, dense.study):
        found = survey(study)
        assert found.taken_for is None
        assert not found.stand_ins.any()


def test_a_rare_one_is_found_across_a_genome_and_a_rarer_one_is_noted():
    def lacking(proportion):
        shares = [0.5, 0.5 - proportion, proportion]
        settings = {"people": 128, "markers": 12_000, "chromosomes": 6, "references": 60}
        return without_reference(al.simulate(design="unselected", shares=shares, **settings).study, "C")

    assert survey(rare := lacking(0.1)).missing
    assert "expected_r2" not in al.infer(rare, missing_ancestry="learn", **SHORT).details
    run = al.infer(lacking(0.06), **SHORT)
    assert any("a rare or close ancestry has no reference" in note for note in run.notes)


def test_it_is_found_beside_a_reference_that_the_cohort_lacks():
    settings = {"people": 128, "markers": 12_000, "chromosomes": 6, "references": 60, "share_sd": 0}
    study = al.simulate(design="unselected", shares=[0.8, 0.0001, 0.1999], **settings).study
    found = survey(without_reference(study, "C"))
    assert found.missing or found.stand_ins[1]  # B may be taken to stand in for it


def test_a_few_founders_are_no_missing_ancestry():
    source = al.simulate(design="dense", people=2, markers=8000, chromosomes=1, references=50).study
    cohort = al.simulate(source, design="mosaic", references=40, people=200, generations=3).study
    assert survey(cohort).taken_for is None


def test_puerto_ricans_need_all_three_references(data):
    study = trained(read_kg3(data, "PUR", KG3_THREE | {"NAT": ["PEL"]}))
    assert survey(study).taken_for is None
    assert survey(without_reference(study, "AFR")).missing


def test_it_is_learnt_from_a_panel_of_markers(panel, tmp_path):
    run = al.infer(without_reference(panel.study, "C"), missing_ancestry="learn", **SHORT)
    assert run.ancestries == ("A", "B", "UNKNOWN")
    assert true_r2(run, panel) == pytest.approx(true_r2(al.infer(panel.study, **SHORT), panel), abs=0.04)
    assert stated(run) == pytest.approx(true_r2(run, panel), abs=0.04)
    run.save(tmp_path / "run.nc")
    continued = al.infer(al.open_run(tmp_path / "run.nc"), draws=2)
    assert sum("Accuracy to expect" in note for note in continued.notes) == 1
    with pytest.raises(InputError, match="learnt an ancestry"):
        al.merge([run, continued])


def test_it_is_learnt_from_dense_genotypes():
    dense = dense_cohort(200)  # whose tracts make nearly as many people as a reference has
    run = al.infer(without_reference(dense.study, "C"), missing_ancestry="learn", **SHORT)
    assert run.details["evidence"] != "markers"
    assert true_r2(run, dense) == pytest.approx(true_r2(al.infer(dense.study, **SHORT), dense), abs=0.05)
    assert run.shares.mean().to_numpy() == pytest.approx(dense.truth.shares.mean().to_numpy(), abs=0.03)


def test_the_command_names_its_own_flag(panel, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("admixlab.cli.infer.study_from", lambda _: without_reference(panel.study, "C"))
    assert main(["infer", "cohort.bed", "--out", str(tmp_path / "run.nc")]) != 0
    assert "--missing-ancestry learn" in capsys.readouterr().err


def test_no_accuracy_is_stated_if_it_is_ignored(panel):
    run = al.infer(without_reference(panel.study, "C"), missing_ancestry="ignore", **SHORT)
    assert "expected_r2" not in run.details
    assert any("ancestry with no reference" in note for note in run.notes)


def test_check_names_it_and_blames_no_marker(panel):
    result = al.check(without_reference(panel.study, "C"))
    assert any("ancestry with no reference" in note for note in result.notes)
    assert result.flags.empty


def test_a_distant_stand_in_is_neither_a_missing_ancestry_nor_a_fault():
    study = al.real_example()
    result = al.check(study)
    assert any("EAS is a distant stand-in" in note for note in result.notes)
    assert not any("no reference" in note for note in result.notes)
    assert result.counts.loc["misfit", "flagged"] <= 3
    assert result.counts.loc["freqcheck", "flagged"] <= 10


def test_nobody_is_matched_with_their_own_tracts(dense):
    called = called_by_markers(dense.study)
    spliced = spliced_references(dense.study, called, [0])
    groups = Targets.of_study(replace(dense.study, references=spliced)).groups
    assert [group.people.stop for group in groups] == [24, 48, 72, 96, 120]
    rows = np.arange(2000, 2400)
    haplotypes, cohort = spliced.genotypes.haplotypes(rows), dense.study.genotypes.counts(rows)
    # A haplotype's donor is never homozygous for the other allele.
    clashes = (2 * haplotypes[:, :, 0, None] + cohort[:, None] == 2) & (cohort[:, None] != 1)
    donors = clashes.sum(axis=0).argmin(axis=1)
    own = [group.people.start <= donors[k] < group.people.stop for group in groups for k in group.left_out]
    assert np.mean(own) > 0.7


def test_a_small_reference_is_filled_out_and_biases_no_proportion(dense):
    run = al.infer(with_small_reference(dense.study, "C", 10), evidence="windows", **SHORT)
    assert run.summary["reference people for C spliced from the cohort"] >= 15
    assert run.shares.mean().to_numpy() == pytest.approx(dense.truth.shares.mean().to_numpy(), abs=0.02)
    assert stated(run) == pytest.approx(true_r2(run, dense), abs=0.04)


def test_only_references_that_are_alike_are_to_be_merged():
    settings = {"design": "dense", "people": 60, "markers": 2000, "chromosomes": 1, "references": 40}
    alike, old = (
        al.infer(al.simulate(**settings, **cause).study, evidence="windows", **SHORT).notes
        for cause in ({"fst": 0.01}, {"generations": 100})
    )
    assert any("A and B are too alike" in note for note in alike)
    assert any("too few markers" in note for note in old)
    assert not any("too alike" in note for note in old)


def test_the_noise_of_close_references_does_not_pass_for_generations():
    settings = {"people": 128, "markers": 3000, "chromosomes": 2, "references": 60, "generations": 12}
    study = al.simulate(design="unselected", fst=0.03, shares=[0.2, 0.5, 0.3], **settings).study
    run = al.infer(study, chains=1, burn_in=30, draws=20)
    assert run.mean_generations.mean == pytest.approx(12, rel=0.25)


def test_check_says_what_cleaning_would_do(dense):
    people = dense.study.references.people.copy()
    people.iloc[0, people.columns.get_loc("ancestry")] = "B"
    study = replace(dense.study, references=replace(dense.study.references, people=people))
    notes = al.check(keeping(study, np.ones(len(people), bool))).notes
    assert any("set aside" in note and people.index[0] in note for note in notes)
