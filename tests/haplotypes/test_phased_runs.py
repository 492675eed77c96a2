"""Whole runs with haplotype evidence. validation/validate_haplotypes.py has the long versions."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.ancestry.preparation import evidence_kind
from admixlab.ancestry.smoothing import log_likelihood, smooth
from admixlab.core.evidence import HaplotypeEvidence
from admixlab.core.genome import nearest_loci
from admixlab.core.settings.infer import InferSettings
from admixlab.core.study import MISSING, GenotypeArray
from admixlab.simulation.files import write_simulation
from tests.support import dense_keys as keys
from tests.support.dense_accuracy import against_truth, haplotype_accuracy
from tests.support.phased_sources import coalescent, hapmap, mosaics, without_phase

QUICK = {"chains": 1, "burn_in": 15, "draws": 25}


def simulate(**settings):
    usual = {"people": 64, "markers": 9000, "chromosomes": 1, "references": 50, "shares": [0.3, 0.3, 0.4]}
    return al.simulate(design="dense", phased=True, **usual | settings)


@pytest.fixture(scope="module")
def phased():
    return simulate(x=True, markers=14_000)


@pytest.fixture(scope="module")
def phased_run(phased):
    return al.infer(phased.study, **QUICK)


def test_weak_evidence_on_a_short_genome_makes_people_neither_unlike_nor_old():
    """All have the same proportions. Too few mixed pairs would pass for a spread of them, and for age."""
    source = coalescent("close", 150, 3000, ancestries=2, megabases=10)
    simulation = mosaics(replace(source, markers=source.markers.eval("cm = 3 * cm")), 50, shares=[0.4, 0.6])
    run = al.infer(simulation.study, chains=2, draws=40)
    assert run.shares["A"].std() < 0.08
    assert run.mean_generations.low < 12 < run.mean_generations.high


def test_phase_errors_match_the_dense_transition_matrix():
    rng, k, cm = np.random.default_rng(0), 3, np.cumsum(np.full(30, 0.7))
    codes, proportions = rng.integers(130, 256, (30, 2, k, 1), np.uint8), np.array([0.2, 0.5, 0.3])
    codes[:, :, 0] = 255
    loci = pd.DataFrame({"chrom": "1", "bp": np.arange(30), "cm": cm})
    evidence = HaplotypeEvidence(loci, codes, np.array([2]), 1.0, 9.0, phase_errors=40.0)
    stay, error = np.exp(-9 * 0.007), (1 - np.exp(-2 * 40 * 0.007)) / 2
    one = stay * np.eye(k) + (1 - stay) * proportions
    traded = np.eye(k * k)[np.arange(k * k).reshape(k, k).T.ravel()]
    step = np.kron(one, one) @ ((1 - error) * np.eye(k * k) + error * traded)
    seen = [(np.rint(np.outer(*locus[..., 0] / 255) * 255).ravel() / 255) ** 4 for locus in codes]
    alpha, beta = [np.kron(proportions, proportions) * seen[0]], [np.ones(k * k)]
    for ahead, behind in zip(seen[1:], seen[:0:-1], strict=True):
        alpha.append(alpha[-1] @ step * ahead)
        beta.insert(0, step @ (behind * beta[0]))
    given = evidence, proportions[None], np.array([9.0])
    assert log_likelihood(*given)[0] == pytest.approx(np.log(alpha[-1].sum()), abs=1e-3)
    gamma = np.array(alpha) * beta / alpha[-1].sum()
    np.testing.assert_allclose(smooth(*given, loci)[:, 1, 0], gamma[:, :: k + 1].T, atol=1e-4)


def test_calls_follow_the_inputs_own_haplotypes(phased, phased_run):
    assert phased_run.details["evidence"] == "haplotypes"
    assert haplotype_accuracy(phased_run, phased) > 0.95
    assert phased_run.details["haplotypes"]["phase_errors"] <= 3


def test_tracts_probabilities_and_dosages_agree(phased, phased_run):
    run, male = phased_run, (phased_run.people["sex"] == "M").to_numpy()
    each, on_x = run.haplotypes.probabilities(), (run.local.loci["chrom"] == "X").to_numpy()
    np.testing.assert_allclose(each.sum(axis=0), [run.local.dosage(k) for k in range(3)], atol=0.01)
    assert not each[1][:, male][..., on_x].any()
    ends = run.tracts.groupby(["chrom", "id", "haplotype"], observed=True).agg(
        {"start_bp": "min", "end_bp": "max"}
    )
    assert len(ends) == 4 * len(male) - male.sum()
    for chrom, bp in phased.study.markers.groupby("chrom")["bp"]:
        assert (ends.loc[chrom] == [bp.min(), bp.max()]).all(axis=None)
    locus = len(on_x) // 3
    bp = run.local.loci["bp"].iloc[locus]
    called = run.tracts.query(f"chrom == '1' and start_bp <= {bp} <= end_bp")["ancestry"].cat.codes
    sure = each[..., locus].max(axis=1).T.ravel() > 0.9
    assert np.array_equal(called[sure], each[..., locus].argmax(axis=1).T.ravel()[sure])


def test_probabilities_by_haplotype_are_calibrated(phased, phased_run):
    loci = phased.study.markers.query("chrom == '1'").iloc[::5]
    stated = phased_run.haplotypes.probabilities(loci=nearest_loci(phased_run.haplotypes.loci, loci))
    happened = phased.truth.haplotype_ancestry(loci).swapaxes(0, 1)[:, None] == np.arange(3)[:, None, None]
    doubtful = (stated > 0.6) & (stated < 0.95)
    assert happened[doubtful].mean() == pytest.approx(stated[doubtful].mean(), abs=0.04)


def test_a_saved_run_continues_as_an_unbroken_one_on_any_threads(phased, phased_run, tmp_path):
    al.infer(phased.study, threads=1, **QUICK | {"draws": 10}).save(tmp_path / "run.nc")
    continued = al.infer(al.open_run(tmp_path / "run.nc"), draws=15)
    np.testing.assert_array_equal(continued.haplotypes.codes, phased_run.haplotypes.codes)
    pd.testing.assert_frame_equal(continued.tracts, phased_run.tracts)


def test_phase_errors_are_measured_and_cost_little():
    sound, spoilt = simulate(), simulate(phase_errors=0.5)
    runs = [al.infer(each.study, **QUICK) for each in (sound, spoilt)]
    assert 30 <= runs[1].details["haplotypes"]["phase_errors"] <= 100
    assert against_truth(runs[1], spoilt, "A")[0] > against_truth(runs[0], sound, "A")[0] - 0.03
    assert runs[1].people["generations"].mean() == pytest.approx(6, rel=0.2)


def test_wrong_and_missing_calls_are_tolerated_and_no_genotypes_give_no_calls(tmp_path):
    simulation = simulate(missing=0.1)
    values = simulation.study.genotypes.values.copy()
    values[(np.random.default_rng(0).random(values.shape) < 0.01) & (values < 2)] ^= 1
    values[:, 0] = MISSING
    run = al.infer(replace(simulation.study, genotypes=GenotypeArray(values)), **QUICK)
    assert haplotype_accuracy(run, simulation) > 0.93
    bed, msp = al.export(run, tmp_path / "calls", format=["bed", "msp"])
    assert set(pd.read_table(bed)["id"]) == set(run.people.index[1:])
    calls = pd.read_table(msp, skiprows=1).iloc[:, 6:]
    assert (calls == -1).all().tolist() == [True] * 2 + [False] * 126
    with pytest.raises(al.InputError, match=f"leave {run.people.index[0]} out"):
        al.export(run, tmp_path / "calls", format="lanc")


def test_an_unphased_cohort_is_phased_and_does_as_well_as_with_windows():
    simulation = without_phase(simulate())
    run, windows = (al.infer(simulation.study, evidence=kind, **QUICK) for kind in ("auto", "windows"))
    rows = np.flatnonzero(simulation.study.markers["id"].isin(run.snps.markers["id"]))
    np.testing.assert_array_equal(
        run.snps.phased.counts(np.arange(len(rows))), simulation.study.genotypes.counts(rows)
    )
    assert against_truth(run, simulation, "A")[0] > against_truth(windows, simulation, "A")[0] - 0.003


def test_a_sparse_unphased_cohort_does_as_well_as_with_windows(data):
    """Few heterozygotes show few phase errors, however poor the phase."""
    simulation = keys.donor_mosaics(data, keys.THREE, people=64)
    study = keys.thinned(simulation.study, 10)
    run, windows = (al.infer(study, evidence=kind, **QUICK) for kind in ("auto", "windows"))
    assert against_truth(run, simulation, "EUR")[0] > against_truth(windows, simulation, "EUR")[0] - 0.01


def test_twelve_ancestries():
    simulation = simulate(shares=[1 / 12] * 12, share_sd=0.06, references=30, people=40, markers=12_000)
    run = al.infer(simulation.study, **QUICK)
    assert haplotype_accuracy(run, simulation) > 0.85
    assert run.people["generations"].mean() == pytest.approx(6, rel=0.2)
    assert np.corrcoef(run.shares.to_numpy().ravel(), simulation.truth.shares.to_numpy().ravel())[0, 1] > 0.4
    with pytest.raises(al.InputError, match="windows takes 2 to 8 ancestries"):
        al.infer(simulation.study, evidence="windows")


def test_many_ancestries_are_read_and_take_haplotypes_however_few_the_references(tmp_path):
    simulation = simulate(people=2, markers=2000, references=10, shares=[1 / 16] * 16)
    files = write_simulation(simulation, tmp_path / "s", format="vcf", tracts=False)
    study = al.read_study(files["genotypes"], ref=files["ref"], labels=files["labels"], map=files["map"])
    assert len(study.ancestries) == 16
    assert evidence_kind(study, InferSettings()) == "haplotypes"


def test_haplotypes_need_phased_references(phased):
    with pytest.raises(al.InputError, match="need phased references"):
        al.infer(keys.unphased(phased.study), evidence="haplotypes")


def test_references_of_one_population_are_refused():
    with pytest.raises(al.InputError, match="A and B cannot be told apart"):
        al.infer(simulate(fst=0.001, shares=[0.5], markers=6000).study)


@pytest.mark.parametrize("evidence", ["haplotypes", "windows"])
def test_old_admixture_is_dated(evidence):
    run = al.infer(simulate(generations=60, markers=12_000).study, evidence=evidence, **QUICK)
    assert run.people["generations"].mean() == pytest.approx(60, rel=0.12)


def test_real_haplotypes_are_called_rightly(data):
    simulation = mosaics(hapmap(data, "continental"), 70, people=64)
    assert haplotype_accuracy(al.infer(simulation.study, **QUICK), simulation) > 0.97
