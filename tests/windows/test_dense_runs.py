"""Whole runs on dense data. validation/validate_dense.py has the long versions."""

import numpy as np
import pytest

import admixlab as al
from tests.support import dense_keys as keys
from tests.support.dense_accuracy import against_key, against_truth, typed_h2_ratio

QUICK = {"chains": 1, "burn_in": 20, "draws": 30}


@pytest.fixture(scope="module")
def dense():
    return al.simulate(design="dense", people=400, markers=12_000, chromosomes=1, references=200)


@pytest.fixture(scope="module")
def dense_run(dense):
    return al.infer(keys.with_fewer_references(dense.study, 60), **QUICK)


def test_the_default_takes_haplotypes_and_beats_markers(dense, dense_run):
    markers = al.infer(keys.with_fewer_references(dense.study, 60), evidence="markers", **QUICK)
    assert (dense_run.details["evidence"], markers.details["evidence"]) == ("haplotypes", "markers")
    assert against_truth(dense_run, dense, "A")[0] > against_truth(markers, dense, "A")[0]


def test_more_references_are_more_accurate(dense, dense_run):
    assert (
        against_truth(al.infer(dense.study, **QUICK), dense, "A")[0] > against_truth(dense_run, dense, "A")[0]
    )


def test_probabilities_are_calibrated_and_no_locus_is_far_off(dense, dense_run):
    copies = dense.truth.copies(dense_run.grid.loci, "A")
    chances, happened = dense_run.grid.probabilities(0), copies[..., None] == np.arange(3)
    doubtful = (chances > 0.6) & (chances < 0.95)
    assert happened[doubtful].mean() == pytest.approx(chances[doubtful].mean(), abs=0.03)
    assert abs((dense_run.grid.dosage(0) - copies).mean(axis=0)).max() < 0.05


def test_generations_are_recovered(dense, dense_run):
    truth = dense.truth.people["generations"].mean()
    assert dense_run.people["generations"].mean() == pytest.approx(truth, rel=0.15)


def test_typed_causal_variants_barely_raise_heritability(dense, dense_run):
    # So few people on one chromosome give 1.07 to 1.2, by the seed. The validation has a whole cohort.
    assert typed_h2_ratio(dense.study, dense_run, dense.true_run(), 2)[0] == pytest.approx(1, abs=0.25)


def test_the_real_example_looks_like_the_admixed_americans():
    study = al.real_example()
    assert (len(study.people), study.ancestries) == (347, ("AFR", "EUR", "EAS"))
    study = study.without(markers=study.markers["id"][~study.markers["chrom"].isin(["1", "2"])])
    run = al.infer(study, **QUICK)
    # Least squares on allele frequencies is an independent estimate of each person's shares.
    frequencies = study.reference_counts[..., 0] / study.reference_counts.sum(axis=2)
    fitted = np.linalg.lstsq(2 * frequencies, study.genotypes.counts(np.arange(len(study.markers))))[0]
    assert np.corrcoef(fitted, run.shares.T).diagonal(3).min() > 0.85
    assert run.shares.mean().sort_values().index.tolist() == ["AFR", "EAS", "EUR"]
    assert "stand in for Native Americans" in run.notes[0]


@pytest.mark.parametrize(
    ("name", "key", "target"), [("mosaic", "mosaic.truth", 0.977), ("asw", "asw.key", 0.94)]
)
def test_hapmap_cohorts_match_their_keys(data, name, key, target):
    study = keys.read_chr2(data, name)
    assert against_key(al.infer(study, **QUICK), study.markers, data / f"chr2/{key}.tsv")[0] >= target


@pytest.mark.parametrize("seed", [1, 3])
def test_generations_are_recovered_from_a_tenth_of_the_snps(data, seed):
    simulation = keys.donor_mosaics(data, people=256, shares=[0.8])
    ids = simulation.study.markers["id"]
    run = al.infer(simulation.study.without(markers=ids[ids.index % 10 != 3]), seed=seed, **QUICK)
    truth = simulation.truth.people["generations"].mean()
    assert run.people["generations"].mean() == pytest.approx(truth, rel=0.15)


def test_exome_snps_with_unphased_references_match_their_key(data):
    study = keys.read_kg3(data, "ASW", keys.KG3_TWO)
    assert against_key(al.infer(study, **QUICK), study.markers, data / "kg3/key.tracts.ASW.tsv")[0] >= 0.74
