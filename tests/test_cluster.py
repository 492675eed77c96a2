"""A real cluster of worker processes gives what threads give."""

import os
import signal
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import admixlab as al
from admixlab.ancestry.calling import sample
from admixlab.core.study import GenotypeArray
from admixlab.h2 import analysis
from admixlab.runtime import netcdf, parallel, progress
from tests.support.batches import on_one_evidence
from tests.support.runs import with_genotypes, write_pgen

SHORT = {"chains": 2, "burn_in": 6, "draws": 10}


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.mark.parametrize("files_seen", [True, False])
def test_blocks_give_the_same_run_though_a_worker_is_killed(client, blocks, files_seen, monkeypatch):
    infer, threaded = blocks
    killed = []

    def kill_a_worker(label, done, total):
        if label == "Calling ancestry" and done > 20 and files_seen and not killed:
            killed.append(min(client.run(os.getpid).values()))
            os.kill(killed[0], signal.SIGKILL)

    if not files_seen:
        monkeypatch.setattr(parallel, "workers_see", lambda path: False)
    with progress.listening(kill_a_worker), tasks_done(client) as done:
        spread_out = infer(scheduler=client)
    assert bool(killed) == files_seen
    assert done["call_block"] >= 4
    assert not done["score"]  # the sample's tasks are too brief for a cluster to spread
    assert_same_table(spread_out.people, threaded.people)
    assert_same_table(spread_out.tracts, threaded.tracts)
    np.testing.assert_array_equal(spread_out.local.codes, threaded.local.codes)


@pytest.fixture(scope="module")
def blocks():
    """A fit of a sample and four blocks, which wait on disk, and its run on one thread."""
    sizes = {"people": 60, "markers": 1500, "chromosomes": 1, "references": 20}
    study = al.simulate(design="dense", phased=True, **sizes).study
    learnt_once = on_one_evidence(study)

    def infer(**workers):
        with pytest.MonkeyPatch.context() as patch, learnt_once:
            patch.setattr(sample, "BLOCK_PEOPLE", 10)
            patch.setattr(netcdf, "LARGEST_IN_MEMORY", 0)
            return al.infer(study, evidence="haplotypes", max_sampled=20, **SHORT, **workers)

    return infer, infer(threads=1)


@contextmanager
def tasks_done(client):
    """How many tasks of each name the workers finish meanwhile, by the scheduler's own count."""

    def count(dask_scheduler):
        return {name: kind.state_counts["memory"] for name, kind in dask_scheduler.task_prefixes.items()}

    done, before = Counter(), Counter(client.run_on_scheduler(count))
    yield done
    done.update(Counter(client.run_on_scheduler(count)) - before)


@pytest.fixture(scope="module")
def traits(simulation):
    """Two that share their people, one that lacks some, and a status."""
    trait, status = simulation.traits["trait"], simulation.study.people["status"]
    noise = np.random.default_rng(1).standard_normal(len(trait))
    return pd.DataFrame({"first": trait, "fewer": trait[20:], "noisy": trait + noise, "status": status})


@pytest.fixture
def run_on_disk(run, tmp_path, monkeypatch):
    """Its file is gone, so that no worker could open it."""
    monkeypatch.setattr(netcdf, "LARGEST_IN_MEMORY", 0)
    run.save(tmp_path / "run.nc")
    opened = al.open_run(tmp_path / "run.nc")
    (tmp_path / "run.nc").unlink()
    return opened


def assert_same_table(first, second):
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_windows_are_phased_and_scored_on_the_workers(client):
    study = al.simulate(design="dense", people=40, markers=3000, chromosomes=2, x=True, references=30).study
    unphased = GenotypeArray(study.references.genotypes.counts(np.arange(len(study.markers))))
    study = replace(study, references=replace(study.references, genotypes=unphased))
    with tasks_done(client) as done:
        spread_out = al.infer(study, evidence="windows", scheduler=client, **SHORT)
    assert done["phase_block"] == 3
    assert done["score_windows"] >= 3
    threaded = al.infer(study, evidence="windows", **SHORT)
    np.testing.assert_array_equal(spread_out.inference.evidence.codes, threaded.inference.evidence.codes)
    np.testing.assert_array_equal(spread_out.local.codes, threaded.local.codes)
    xr.testing.assert_equal(spread_out.held_out, threaded.held_out)
    noise = pd.Series(np.random.default_rng(1).standard_normal(40), study.people.index)
    traits = pd.DataFrame({"all": noise, "fewer": noise[3:]})
    for analyse in (al.scan, al.heritability):
        first, second = analyse(spread_out, traits, scheduler=client), analyse(threaded, traits)
        assert_same_table(*((each["all"] if analyse is al.scan else each).table for each in (first, second)))


def test_a_status_is_scanned_on_the_workers_by_address(client, run):
    with tasks_done(client) as done:
        spread_out = al.scan(run, scheduler=client.scheduler.address)
    assert done["block_factors"] and done["saddlepoint"]
    assert_same_table(spread_out.table, al.scan(run).table)


@pytest.mark.parametrize(
    ("names", "task", "count"),
    [(["first", "fewer", "noisy", "status"], "regress_alike", 3), (["first", "noisy"], "fit_polygenic", 2)],
)
def test_traits_are_scanned_on_the_workers(client, run_on_disk, traits, names, task, count):
    with tasks_done(client) as done:
        spread_out = al.scan(run_on_disk, traits[names], scheduler=client)
    assert done[task] == count
    for name, threaded in al.scan(run_on_disk, traits[names]).items():
        assert_same_table(spread_out[name].table, threaded.table)
        assert_same_table(spread_out[name].peaks, threaded.peaks)


def test_traits_and_their_chromosomes_are_fitted_on_the_workers(client, run_on_disk, traits, monkeypatch):
    monkeypatch.setattr(analysis, "TRAITS_PER_JOB", 2)
    with tasks_done(client) as done:
        spread_out = al.heritability(run_on_disk, traits, joint=True, scheduler=client)
    assert done["fit_traits"] == 3
    threaded = al.heritability(run_on_disk, traits, joint=True)
    assert_same_table(spread_out.table, threaded.table)
    for name in traits:
        for kind, table in threaded[name].tables().items():
            assert_same_table(spread_out[name].tables()[kind], table)


def test_relatives_are_found_on_the_workers(client, traits, run):
    genotypes = run.markers.genotypes.copy()
    genotypes[:, 1] = genotypes[:, 0]
    twinned = with_genotypes(run, genotypes)
    with tasks_done(client) as done:
        spread_out = al.heritability(twinned, traits["first"], max_relatedness=0.5, scheduler=client)
    assert done["related"]
    assert spread_out.n == len(traits) - 1
    assert spread_out.local == al.heritability(replace(twinned), traits["first"], max_relatedness=0.5).local


def test_bad_input_met_on_a_worker_is_still_an_input_error(client, run, traits):
    with pytest.raises(al.InputError, match="explain the whole trait") as caught:
        al.heritability(run, traits[["first", "fewer"]], traits[["first"]], scheduler=client)
    assert caught.value.field == "covariates"


def test_a_task_that_kills_its_workers_gets_a_message(client):
    def allow_failures(dask_scheduler, count):
        dask_scheduler.allowed_failures = count

    client.run_on_scheduler(allow_failures, count=0)
    try:
        with pytest.raises(al.InputError, match="lack of memory"), al.workers(scheduler=client):
            list(parallel.imap(os._exit, [1]))
    finally:
        client.run_on_scheduler(allow_failures, count=3)


def test_simulated_studies_run_on_the_workers(client):
    design = {"cases": 30, "replicates": 3, "burn_in": 2, "draws": 4}
    panel = al.simulate(people=2, markers=100, chromosomes=2).study
    with tasks_done(client) as done:
        spread_out = al.simulate_power(panel, scheduler=client, **design)
    assert done["trial"] == 3
    assert_same_table(spread_out.table, al.simulate_power(panel, **design).table)


def test_workers_read_their_own_variants(client, simulation, tmp_path):
    run, markers = simulation.true_run(), simulation.study.markers
    counts = simulation.study.genotypes.counts(np.arange(len(markers)))
    path = write_pgen(
        tmp_path / "in.pgen", run.people.index, markers, np.stack([counts > 0, counts > 1], axis=2)
    )
    threaded = al.gwas(run, path, simulation.traits["trait"], kinship="none")
    with tasks_done(client) as done:
        spread_out = al.gwas(run, path, simulation.traits["trait"], kinship="none", scheduler=client)
    assert done["own_stretches"] == markers["chrom"].nunique()
    assert_same_table(spread_out.table, threaded.table)
