"""Flawed references. validation/validate_references.py has the versions on real haplotypes."""

from dataclasses import replace

import numpy as np
import pytest

import admixlab as al
from admixlab.ancestry.references.cleaning import MASKED, MISLABELLED, RELATED, cleaned
from admixlab.ancestry.references.panel import FOR_HAPLOTYPES, make_panel
from admixlab.core.study import MISSING
from tests.support import dense_keys as keys
from tests.support.dense_accuracy import against_truth
from tests.support.spoilt_references import clean_and_spoilt, fstc_of, with_references

QUICK = {"chains": 1, "burn_in": 15, "draws": 20}


@pytest.fixture(scope="module")
def simulation():
    return al.simulate(
        design="dense",
        people=64,
        markers=12_000,
        chromosomes=2,
        references=80,
        shares=[0.3, 0.3, 0.4],
        phased=True,
    )


@pytest.fixture(scope="module")
def references(simulation):
    return clean_and_spoilt(simulation.study, 40)


def test_clean_references_are_left_alone(references):
    assert cleaned(references[0]) is references[0]
    panel = al.simulate(people=2, x=True).study
    assert cleaned(panel) is panel


def test_the_mislabelled_are_named_and_the_admixed_masked(references):
    clean, spoilt, wrong = references
    mended = cleaned(spoilt)
    report = mended.references.report
    assert list(report.query("ancestry == 'C'").index) == list(wrong)
    assert (report.loc[wrong, "action"] == MISLABELLED).all() and (
        report.loc[wrong, "proportion_B"] > 0.9
    ).all()
    assert not mended.references.people.index.isin(wrong).any()
    assert report[report["action"] == MASKED]["proportion_B"].mean() == pytest.approx(0.24, abs=0.04)
    assert set(report["ancestry"]) == {"A", "C"}
    assert fstc_of(spoilt.reference_counts) < 0.8 * fstc_of(clean.reference_counts)
    assert fstc_of(mended.reference_counts) == pytest.approx(fstc_of(clean.reference_counts), rel=0.1)


@pytest.mark.parametrize("evidence", ["markers", "windows", "haplotypes"])
def test_results_refer_to_the_unadmixed_sources(simulation, references, evidence):
    clean, mended = (
        al.infer(study, evidence=evidence, **QUICK) for study in (references[0], cleaned(references[1]))
    )
    np.testing.assert_allclose(mended.shares.mean(), clean.shares.mean(), atol=0.015)
    assert against_truth(mended, simulation, "A")[0] > against_truth(clean, simulation, "A")[0] - 0.025


def test_one_of_two_relatives_is_set_aside(references):
    study = references[0]
    values = study.references.genotypes.values.copy()
    values[:, 1, 0], values[:, 50] = values[:, 0, 0], values[:, 51]  # a child, and a duplicate
    mended = cleaned(with_references(study, study.references.people, values))
    report, ids = mended.references.report, study.references.people.index
    assert (report["action"] == RELATED).all()
    assert {frozenset(pair) for pair in report["relative"].items()} == {
        frozenset(ids[:2]),
        frozenset(ids[50:52]),
    }


def test_a_masked_tract_is_filled_from_the_same_fold(references):
    study = references[0]
    values = study.references.genotypes.values.copy()
    values[:3000, 6] = MISSING
    study = with_references(study, study.references.people, values)
    members, folds = list(np.arange(120).reshape(3, -1)), [np.arange(fold, 120, 5) for fold in range(5)]
    panel = make_panel(study, study.references, members, FOR_HAPLOTYPES, folds).before(3000)
    pairs = panel.haplotypes(slice(None)).reshape(len(panel.markers), -1, 2)
    assert np.flatnonzero((pairs == pairs[:, [6]]).all(axis=(0, 2))).tolist() == [1, 6]


def test_two_labels_for_one_population_cannot_pass_for_admixture(references):
    people = references[0].references.people.assign(ancestry=np.repeat(["A", "B", "C"], [20, 20, 80]))
    values = references[0].references.genotypes.values
    study = with_references(references[0], people.iloc[:80], values[:, :80])
    assert cleaned(study) is study


def test_europeans_labelled_yoruba_are_found_among_real_exomes(data):
    study = keys.read_kg3(data, "ASW", keys.KG3_TWO)
    assert cleaned(study) is study
    people = study.references.people
    wrong = people.index[people["ancestry"] == "EUR"][:15]
    labelled = people.assign(ancestry=people["ancestry"].mask(people.index.isin(wrong), "AFR"))
    report = cleaned(replace(study, references=replace(study.references, people=labelled))).references.report
    assert list(report.index) == list(wrong)
