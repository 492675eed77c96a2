"""Whole phased genomes from files to a run, on threads and Dask, and the memory of each command after it.

It takes up to 25 minutes and 20 GB of disk. The first time it also makes its cohorts, which it keeps.
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster, get_task_stream

import admixlab as al
from admixlab.core.genome import chromosome_slices
from admixlab.io.genotype_writers import Genotyped, write_pgen
from admixlab.simulation.files import ENDINGS, write_simulation
from tests.support.phased_sources import KEPT
from tests.support.timing import ADMIXLAB, time_command

MARKERS, SIMULATED = 500_000, 2000
BATCH, ON_DASK, LARGE = 100, 10_000, 20_000  # these are reshuffled from the simulated people
DESIGN = {"design": "dense", "phased": True, "shares": [0.2, 0.5, 0.3], "references": 300, "cases": 0}
INFER = (
    "infer in/n{0}.pgen --ref in/n.ref.pgen --labels in/n.labels.tsv --ancestry A --ancestry B --ancestry C"
)
TRAIT = "--pheno in/n{0}.pheno.tsv --trait trait"
COMMANDS = {
    "scan": f"scan n{{0}}.nc {TRAIT} --out a",
    "h2": f"h2 n{{0}}.nc {TRAIT} --out a",
    "gwas, chromosome 22": f"gwas n{{0}}.nc {TRAIT} --genotypes in/n{{0}}.pgen --region 22 --out a",
    "export, bed": "export n{0}.nc --format bed --out a",
    "import, that bed": "import a.tracts.bed --out a.nc",
    f"merge, with {BATCH} more": f"merge n{{0}}.nc n{BATCH}.nc --out a.nc",
}


def measure():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").symlink_to(kept_cohorts())
        _infer(folder, BATCH)  # this also compiles the kernels
        for people in (SIMULATED, LARGE):
            timing = _infer(folder, people, "--threads", 2)
            yield {
                "people": f"{people:,}",
                "wall s": f"{timing.wall:.0f}",
                "CPU ms a person": f"{1000 * timing.cpu / people:.0f}",
                "peak GB": f"{timing.peak_gb:.2f}",
                "run file GB": f"{Path(folder, f'n{people}.nc').stat().st_size / 1e9:.2f}",
            }
        for workers in (1, 2):
            yield on_dask(folder, ON_DASK, workers)
        small, large = (_after_infer(folder, people) for people in (SIMULATED, LARGE))
        for name in COMMANDS:
            yield {
                "command": name,
                f"peak GB, {SIMULATED:,} people": f"{small[name].peak_gb:.2f}",
                f"{LARGE:,} people": f"{large[name].peak_gb:.2f}",
                "their wall s": f"{large[name].wall:.0f}",
            }


def on_dask(folder, people, workers):
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
        processes = [psutil.Process(), *(psutil.Process(nanny.pid) for nanny in cluster.workers.values())]
        before = _cpu(processes)
        with get_task_stream(client) as blocks:
            timing = _infer(folder, people, "--scheduler", cluster.scheduler_address)
        scheduler, *each = _cpu(processes) - before
    Path(folder, f"n{people}.nc").unlink()
    moments = [step[end] for task in blocks.data for step in task["startstops"] for end in ("start", "stop")]
    return {
        f"one-thread workers, {people:,} people": workers,
        "wall s": f"{timing.wall:.0f}",
        "from the first block to the last": f"{np.ptp(moments):.0f}",
        "CPU s: the workers": f"{sum(each):.0f}",
        "the command": f"{timing.cpu:.0f}",
        "the scheduler": f"{scheduler:.0f}",
    }


def _cpu(processes):
    return np.array([sum(process.cpu_times()[:2]) for process in processes])


def _infer(folder, people, *options):
    return _command(folder, INFER, people, *options, "--out", f"n{people}.nc")


def _after_infer(folder, people):
    return {name: _command(folder, line, people, "--threads", 2) for name, line in COMMANDS.items()}


def _command(folder, line, people, *options):
    return time_command(ADMIXLAB, *line.format(people).split(), *options, cwd=folder)


def kept_cohorts():
    folder = KEPT / "-".join(map(str, ["genomes", MARKERS, SIMULATED, BATCH, ON_DASK, LARGE]))
    if not folder.exists():
        (draft := folder.with_suffix(".draft")).mkdir(parents=True, exist_ok=True)
        with ProcessPoolExecutor(1) as pool:  # a command would start with this process's memory as its peak
            pool.submit(_write_cohorts, draft).result()
        draft.rename(folder)
    return folder


def _write_cohorts(folder):
    simulation = al.simulate(people=SIMULATED, markers=MARKERS, **DESIGN)
    write_simulation(simulation, folder / "n", tracts=False)
    for ending in (*ENDINGS["pgen"], ".pheno.tsv"):
        (folder / f"n{ending}").rename(folder / f"n{SIMULATED}{ending}")
    for people in (BATCH, ON_DASK, LARGE):
        write_reshuffled(simulation.study, simulation.truth.shares["A"], people, folder)


def write_reshuffled(study, proportions, people, folder):
    """More people than can be simulated in memory. Each chromosome comes from someone of like ancestry.

    Such people change ancestry less often than their proportions imply: their generations are 5.65, not 6.
    """
    rng, ranked = np.random.default_rng(people), np.argsort(proportions.to_numpy())
    starts = [rows.start for rows in chromosome_slices(study.markers).values()]
    half = len(ranked) // 2
    ranks = rng.integers(half, size=(people, 1)) + rng.integers(half, size=(len(starts), people, 2))
    donors = 2 * ranked[ranks] + rng.integers(2, size=ranks.shape)
    ids = pd.Index([f"R{people}-{number:06}" for number in range(people)], name="id")
    table = pd.DataFrame({"sex": "F", "status": np.nan}, ids)
    cohort = Genotyped(table, study.markers, _Reshuffled(study.genotypes, starts, donors))
    write_pgen(cohort, *(folder / f"n{people}{ending}" for ending in ENDINGS["pgen"]))
    pd.DataFrame({"trait": rng.normal(size=people)}, ids).to_csv(folder / f"n{people}.pheno.tsv", sep="\t")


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
