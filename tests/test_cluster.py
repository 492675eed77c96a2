"""A real cluster of worker processes gives what threads give."""

import os
import signal

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import admixlab as al
from admixlab import progress

SHORT = {"chains": 2, "burn_in": 6, "draws": 10}


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def cohort():
    return al.simulate(people=700, markers=200, chromosomes=3, x=True, seed=3)


def test_the_same_run_though_a_worker_is_killed(client, cohort):
    killed = []

    def kill_a_worker(label, done, total):
        if label == "Sampling" and not killed:
            holding = max(client.has_what().items(), key=lambda pair: len(pair[1]))[0]
            killed.append(client.run(os.getpid)[holding])
            os.kill(killed[0], signal.SIGKILL)

    with progress.listening(kill_a_worker):
        spread_out = al.infer(cohort.study, scheduler=client, **SHORT)
    assert killed
    threaded = al.infer(cohort.study, **SHORT)
    xr.testing.assert_equal(spread_out.posterior, threaded.posterior)
    np.testing.assert_array_equal(spread_out.local.codes, threaded.local.codes)


def test_scan_and_heritability_by_address(client, run, simulation):
    address, trait = client.scheduler.address, simulation.traits["trait"]
    pd.testing.assert_frame_equal(al.scan(run, scheduler=address).table, al.scan(run).table, check_exact=True)
    assert al.heritability(run, trait, scheduler=address).h2_local == al.heritability(run, trait).h2_local
