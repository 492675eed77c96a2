"""Whole phased genomes from files to a run, on threads and Dask. It takes 45 minutes and 20 GB of disk."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from distributed import LocalCluster

import admixlab as al
from admixlab.core.genome import chromosome_slices
from admixlab.io.genotype_writers import Genotyped, write_pgen
from admixlab.simulation.files import ENDINGS, write_simulation
from tests.support.timing import ADMIXLAB, time_command

SIMULATED, RESHUFFLED, MARKERS = 2000, 20_000, 500_000
DESIGN = {"design": "dense", "phased": True, "shares": [0.2, 0.5, 0.3], "references": 300, "cases": 0}
REFERENCES = ["--ref", "n2000.ref.pgen", "--labels", "n2000.labels.tsv", *(f"--ancestry={k}" for k in "ABC")]


def measure():
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as pool:  # a command would start with this process's memory as its peak
            pool.submit(_write_cohorts, Path(folder)).result()
        for people in (SIMULATED, RESHUFFLED):
            timing = _infer(folder, people, "--threads", 2)
            yield {
                "people": f"{people:,}",
                "wall s": f"{timing.wall:.0f}",
                "CPU ms a person": f"{1000 * timing.cpu / people:.0f}",
                "peak GB": f"{timing.peak_gb:.2f}",
                "run file GB": f"{Path(folder, 'run.nc').stat().st_size / 1e9:.2f}",
            }
        for workers in (1, 2):
            yield on_dask(folder, RESHUFFLED, workers)


def on_dask(folder, people, workers):
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=workers, **options) as cluster:
        processes = [psutil.Process(), *(psutil.Process(nanny.pid) for nanny in cluster.workers.values())]
        before = _cpu(processes)
        timing = _infer(folder, people, "--scheduler", cluster.scheduler_address)
        scheduler, *each = _cpu(processes) - before
    return {
        f"one-thread workers, {people:,} people": workers,
        "wall s": f"{timing.wall:.0f}",
        "CPU s: the workers": f"{sum(each):.0f}",
        "the command": f"{timing.cpu:.0f}",
        "the scheduler": f"{scheduler:.0f}",
    }


def _cpu(processes):
    return np.array([sum(process.cpu_times()[:2]) for process in processes])


def _infer(folder, people, *options):
    return time_command(
        ADMIXLAB, "infer", f"n{people}.pgen", *REFERENCES, *options, "--out", "run.nc", cwd=folder
    )


def _write_cohorts(folder):
    simulation = al.simulate(people=SIMULATED, markers=MARKERS, **DESIGN)
    write_simulation(simulation, folder / f"n{SIMULATED}", tracts=False)
    write_reshuffled(simulation.study, simulation.truth.shares["A"], RESHUFFLED, folder)


def write_reshuffled(study, proportions, people, folder):
    """More people than can be simulated in memory. Each chromosome comes from someone of like ancestry."""
    rng, ranked = np.random.default_rng(1), np.argsort(proportions.to_numpy())
    starts = [rows.start for rows in chromosome_slices(study.markers).values()]
    half = len(ranked) // 2
    ranks = rng.integers(half, size=(people, 1)) + rng.integers(half, size=(len(starts), people, 2))
    donors = 2 * ranked[ranks] + rng.integers(2, size=ranks.shape)
    ids = pd.Index([f"P{number:06}" for number in range(people)], name="id")
    table = pd.DataFrame({"sex": "F", "status": np.nan}, ids)
    cohort = Genotyped(table, study.markers, _Reshuffled(study.genotypes, starts, donors))
    write_pgen(cohort, *(folder / f"n{people}{ending}" for ending in ENDINGS["pgen"]))


@dataclass
class _Reshuffled:
    source: object
    starts: list
    donors: np.ndarray
    phased = True

    def haplotypes(self, rows):
        alleles = self.source.haplotypes(rows).reshape(len(rows), -1)
        chromosomes = np.searchsorted(self.starts, rows, side="right") - 1
        return np.concatenate(
            [alleles[chromosomes == each].take(self.donors[each], axis=1) for each in np.unique(chromosomes)]
        )
