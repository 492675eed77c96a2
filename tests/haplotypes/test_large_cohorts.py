"""Cohorts that are called in blocks, given a sample. validation/validate_blocks.py has the long version."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr

import admixlab as al
from admixlab.ancestry.bayes_factors import log_bayes_factors
from admixlab.ancestry.calling import sample
from admixlab.ancestry.calling.recentring import recentred
from admixlab.ancestry.fit import Fit
from admixlab.core.global_ancestry import Admixture, GlobalAncestry
from admixlab.core.settings.infer import InferSettings
from admixlab.core.study import GenotypeArray
from admixlab.runtime import netcdf
from tests.support.batches import on_one_evidence
from tests.support.phased_sources import without_phase

QUICK = {"evidence": "haplotypes", "chains": 1, "burn_in": 15, "draws": 40}
SAMPLED = QUICK | {"max_sampled": 61}


@pytest.fixture(scope="module", autouse=True)
def small_blocks_on_disk():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sample, "BLOCK_PEOPLE", 50)
        patch.setattr(netcdf, "LARGEST_IN_MEMORY", 0)
        yield


@pytest.fixture(scope="module")
def cohort():
    """The first and the last person are twins."""
    sizes = {"people": 150, "markers": 3000, "chromosomes": 1, "references": 25}
    simulation = al.simulate(design="dense", phased=True, x=True, shares=[0.3, 0.3, 0.4], **sizes)
    simulation.study.genotypes.values[:, -1] = simulation.study.genotypes.values[:, 0]
    return simulation


@pytest.fixture(scope="module")
def learnt_once(cohort):
    return on_one_evidence(cohort.study)


@pytest.fixture(scope="module")
def runs(cohort, learnt_once):
    with learnt_once:
        return [al.infer(cohort.study, **each) for each in (QUICK, SAMPLED)]


def test_blocks_give_what_the_full_sampler_does(runs):
    full, run = runs
    assert (run.posterior.sizes["person"], full.posterior.sizes["person"]) == (61, 150)
    assert ((run.shares - full.shares) / full.shares_sd).std().max() < 0.35
    assert (run.shares_sd / full.shares_sd).mean().tolist() == pytest.approx([1] * 3, abs=0.1)
    assert run.mean_generations.mean == pytest.approx(full.mean_generations.mean, rel=0.03)
    assert np.abs(run.haplotypes.probabilities() - full.haplotypes.probabilities()).mean() < 0.003
    assert (_megabases(run) - _megabases(full)).abs().mean() < 0.02 * _megabases(full).mean()
    assert run.tracts.sort_values(["chrom", "id", "haplotype"], kind="stable").index.is_monotonic_increasing
    np.testing.assert_array_equal(run.snps.sampled_phase.codes, full.snps.sampled_phase.codes)
    assert run.kinship[["first", "second"]].to_numpy().tolist() == [run.people.index[[0, -1]].tolist()]


def _megabases(run):
    lengths = run.tracts.eval("mb = (end_bp - start_bp) / 1e6")
    return lengths.groupby(["id", "haplotype", "ancestry"], observed=False)["mb"].sum()


def test_the_run_is_saved_whole_and_refuses_to_go_on(runs, tmp_path):
    runs[1].save(tmp_path / "run.nc")
    opened = al.open_run(tmp_path / "run.nc")
    xr.testing.assert_equal(opened.posterior, runs[1].posterior)
    np.testing.assert_array_equal(opened.haplotypes.codes, runs[1].haplotypes.codes)
    assert opened.mean_generations == runs[1].mean_generations
    with xr.open_datatree(tmp_path / "run.nc") as tree:
        assert tree["posterior"].sizes["sampled_person"] == 61
    with pytest.raises(al.InputError, match="sample of its people"):
        al.infer(opened, draws=5)


def test_the_phase_of_every_block_is_kept(cohort, tmp_path):
    study = without_phase(cohort).study
    al.infer(study, **SAMPLED).save(tmp_path / "run.nc")
    snps = al.open_run(tmp_path / "run.nc").snps
    rows = np.flatnonzero(study.markers["id"].isin(snps.markers["id"]))
    np.testing.assert_array_equal(snps.phased.counts(np.arange(len(rows))), study.genotypes.counts(rows))


def test_a_scan_of_windows_counts_the_cases_outside_the_sample(cohort):
    study = without_phase(cohort).study
    run, risks = al.infer(study, **SAMPLED | {"evidence": "windows"}), np.array([[1, 1.5, 2.25]])
    others = np.flatnonzero(~run.people.index.isin(run.posterior["person"].to_numpy()))
    factors = log_bayes_factors(run, others, 0, risks, chromosomes=["1"])[0, :, 0]
    found = np.log(run.grid.probabilities(0, others) @ risks[0]).sum(axis=0)
    expected = 2 * np.log(1 + 0.5 * run.shares["A"].iloc[others]).sum()
    first = (run.grid.loci["chrom"] == "1").to_numpy()
    np.testing.assert_allclose(factors[first], (found - expected)[first], atol=0.01)


def test_a_stop_while_others_are_called_abandons_the_fit_and_leaves_no_file(cohort, learnt_once, tmp_path):
    class Stopping(Fit):
        def _note_progress(self, label, done, total):
            if label == "Calling ancestry" and done > 61:
                self.stop()
            super()._note_progress(label, done, total)

    fit = Stopping(cohort.study, checkpoint=tmp_path / "checkpoint", **SAMPLED)
    with learnt_once:
        fit.run_in_background()
    with pytest.raises(al.InputError, match="before everyone was called"):
        fit.result()
    assert (fit.status, fit.progress) == ("Stopped", pytest.approx(111 / 150))
    assert not list(tmp_path.glob(".*"))


def test_a_disk_that_is_too_small_is_refused_at_once(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    with pytest.raises(al.InputError, match=f"on disk.*Make room in {tmp_path}"):
        Fit(cohort.study, checkpoint=tmp_path / "checkpoint", **SAMPLED)


@pytest.mark.parametrize("phased", [False, True])
def test_the_parts_hold_everyones_genotypes_once(cohort, phased, tmp_path):
    values = np.random.default_rng(0).choice(np.int8([0, 1, 3]), (3000, 150, *[2] * phased))
    study = replace(cohort.study, genotypes=GenotypeArray(values))
    split, rows = sample.split(study, 21, 1, tmp_path), np.array([2999, 3, 4, 2000])
    parts = [split.sample.genotypes, *split.blocks]
    assert sorted(np.concatenate([part.people for part in parts])) == list(range(150))
    for part in [*parts, parts[-1].loaded()]:
        np.testing.assert_array_equal(part.counts(rows), study.genotypes.counts(rows)[:, part.people])
        if phased:
            np.testing.assert_array_equal(part.haplotypes(rows), values[rows][:, part.people])


def test_single_markers_are_never_sampled(cohort):
    assert sample.sample_size(cohort.study, InferSettings(max_sampled=20), "markers") == 150


def test_recentring_gives_the_normal_model_its_exact_answer():
    """The prior's variance is 1 and the likelihood's 4, so a posterior keeps 0.8 of the centre."""
    seen = 20 + np.sqrt(5) * np.random.default_rng(1).standard_normal(20_000)
    sampled, halves = np.arange(50), np.full((len(seen), 2), 0.5)
    means = Admixture(halves, 0.8 * seen[sampled].mean() + 0.2 * seen)
    ancestry = GlobalAncestry(("A", "B"), means, Admixture(0 * halves, np.full(len(seen), 0.8**0.5)))
    assert abs(seen[sampled].mean() - seen.mean()) > 0.05
    moved = recentred(ancestry, None, halves, sampled).autosomes.generations
    np.testing.assert_allclose(moved, 0.8 * seen.mean() + 0.2 * seen, atol=0.003)
