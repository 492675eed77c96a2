from dataclasses import replace

import numpy as np
import pytest

import admixlab as al
from admixlab.ancestry.dense.density import is_dense
from admixlab.ancestry.dense.prepare import dense_evidence
from admixlab.ancestry.references.mosaics import Likeness, make_mosaics
from admixlab.ancestry.references.panel import FOR_WINDOWS, make_panel
from admixlab.ancestry.smoothing import smooth
from admixlab.ancestry.windows import scoring
from admixlab.core.settings.infer import InferSettings
from admixlab.core.study import MISSING, GenotypeArray, References


def simulate(**settings):
    defaults = {"design": "dense", "people": 60, "markers": 6000, "chromosomes": 1, "references": 40}
    return al.simulate(**defaults | settings)


def prepare(study):
    return dense_evidence(study, InferSettings(), by_haplotype=False)


def dosages(evidence, shares):
    posterior = smooth(evidence, shares, np.full(len(shares), 6.0), evidence.loci)
    return posterior[:, 0] + 2 * posterior[:, 1]


def accuracy(simulation, prepared, people=slice(None), chrom="1"):
    """r2 for each ancestry, under the true shares."""
    loci, truth = prepared.cohort.loci, simulation.truth
    on = (loci["chrom"] == chrom).to_numpy()
    return np.array(
        [
            np.corrcoef(dosage[people][:, on].ravel(), truth.copies(loci, k)[people][:, on].ravel())[0, 1]
            ** 2
            for k, dosage in enumerate(dosages(prepared.cohort, truth.shares.to_numpy()))
        ]
    )


def with_references(study, values):
    return replace(study, references=References(study.references.people, GenotypeArray(values)))


@pytest.fixture(scope="module")
def dense():
    return simulate(shares=[0.5])


@pytest.fixture(scope="module")
def prepared(dense):
    return prepare(dense.study)


def test_the_expected_accuracy_is_what_the_cohort_gets(dense, prepared):
    r2 = accuracy(dense, prepared)
    assert r2.min() > 0.9
    assert list(prepared.tuning.expected_r2.values()) == pytest.approx(r2, abs=0.03)


@pytest.mark.parametrize("phased", [True, False])
def test_references_may_be_unphased_and_incomplete(dense, prepared, phased):
    values = dense.study.references.genotypes.values.copy()
    values[np.random.default_rng(1).random(values.shape[:2]) < 0.05] = MISSING
    values = values if phased else GenotypeArray(values).counts(np.arange(len(values)))
    result = prepare(with_references(dense.study, values))
    assert result.tuning.windows["phased_references"] == phased
    assert accuracy(dense, result).min() > accuracy(dense, prepared).min() - 0.025


@pytest.mark.parametrize(("missing", "wrong", "loss"), [(0.05, 0.01, 0.025), (0.6, 0, 0.15)])
def test_missing_and_wrong_genotypes_are_tolerated(dense, prepared, missing, wrong, loss):
    values, rng = dense.study.genotypes.values.copy(), np.random.default_rng(1)
    values = np.where(
        rng.random(values.shape) < wrong, rng.integers(3, size=values.shape, dtype=np.int8), values
    )
    values[rng.random(values.shape) < missing] = MISSING
    result = prepare(replace(dense.study, genotypes=GenotypeArray(values)))
    assert accuracy(dense, result).min() > accuracy(dense, prepared).min() - loss
    assert result.tuning.expected_r2["A"] == pytest.approx(accuracy(dense, result)[0], abs=0.05)


def test_five_ancestries():
    simulation = simulate(shares=[0.2] * 5, people=40)
    assert accuracy(simulation, prepare(simulation.study)).min() > 0.85


def test_a_male_x_is_read_as_one_copy():
    simulation = simulate(x=True, markers=9000, shares=[0.5])
    male, result = (simulation.study.people["sex"] == "M").to_numpy(), prepare(simulation.study)
    assert accuracy(simulation, result, male, "X").min() > 0.92
    assert accuracy(simulation, result, ~male, "X").min() > 0.88


def test_neither_threads_nor_task_size_change_the_evidence(dense, prepared, monkeypatch):
    monkeypatch.setattr(scoring, "_TASK_MARKERS", 333)
    with al.workers(3):
        again = prepare(dense.study)
    assert np.array_equal(again.cohort.codes, prepared.cohort.codes)
    assert np.array_equal(again.held_out.evidence.codes, prepared.held_out.evidence.codes)


def test_held_out_people_get_their_own_ancestry(prepared):
    own = prepared.held_out.ancestry
    assert np.bincount(own).tolist() == [40, 40]
    assert dosages(prepared.held_out.evidence, np.full((80, 2), 0.5))[own, np.arange(80)].mean() > 1.95


@pytest.mark.parametrize("phased", [True, False])
def test_held_out_people_do_not_recognise_themselves(phased):
    """The two ancestries are one population, so any accuracy would be a leak."""
    one_population = simulate(fst=0.001).study
    values = one_population.references.genotypes.values
    result = prepare(with_references(one_population, values if phased else values.sum(axis=2, dtype=np.int8)))
    own = result.held_out.ancestry
    assert dosages(result.held_out.evidence, np.full((80, 2), 0.5))[own, np.arange(80)].mean() < 1.1
    assert max(result.tuning.expected_r2.values()) < 0.5


def test_windows_are_the_default_only_for_dense_data_with_reference_people(dense):
    assert is_dense(dense.study)
    assert not is_dense(replace(dense.study, references=None))
    assert not is_dense(simulate(references=5).study)
    assert not is_dense(al.simulate(people=10).study)


def test_at_middling_density_windows_need_ld():
    assert is_dense(simulate(markers=4000).study)
    assert not is_dense(simulate(markers=4000, design="unselected").study)


def test_a_small_reference_needs_more_markers():
    assert not is_dense(simulate(markers=8000, references=10).study)
    assert is_dense(simulate(markers=16_000, references=10).study)


def test_a_small_reference_lends_everyone_to_the_mosaics_but_never_to_their_panel():
    study, rng = simulate(references=10).study, np.random.default_rng(1)
    panel = make_panel(study, study.references, [np.arange(10), np.arange(10, 20)], FOR_WINDOWS)
    folds, like = [np.arange(fold, 20, 5) for fold in range(5)], Likeness(np.full((1, 2), 0.5), 7, 0)
    targets = make_mosaics(panel, folds, False, study.genotypes, like, rng).targets
    assert sorted(np.concatenate([group.left_out for group in targets.groups])) == list(range(20))
    pairs = panel.haplotypes(slice(None)).reshape(len(panel.markers), -1, 2).sum(axis=2)
    genotypes = targets.genotypes.counts(panel.markers["row"].to_numpy())
    for group in targets.groups:
        same = (genotypes[:, group.people, None] == pairs[:, None]).mean(axis=0)
        assert np.isin(same.argmax(axis=1), group.left_out).mean() > 0.9


def test_windows_without_reference_people_are_refused(dense):
    with pytest.raises(al.InputError, match=r"A has 0.*evidence='markers'"):
        prepare(replace(dense.study, references=None))


def test_windows_without_a_varying_marker_are_refused(dense):
    with pytest.raises(al.InputError, match="No marker"):
        prepare(replace(dense.study, reference_counts=dense.study.reference_counts * [0, 1]))


@pytest.mark.parametrize("markers", [2, 40])
def test_very_few_markers_and_people_still_give_evidence(markers):
    result = prepare(simulate(markers=markers, people=2, references=5).study)
    assert all(0 <= r2 <= 1 for r2 in result.tuning.expected_r2.values())


def test_a_chromosome_that_the_references_lack_is_named():
    study = simulate(chromosomes=2, markers=600, people=2).study
    counts = study.reference_counts * (study.markers["chrom"] == "1").to_numpy()[:, None, None]
    assert "Chromosome 2 is left out" in prepare(replace(study, reference_counts=counts)).notes[-1]
