"""A whole genome of dense genotypes, from files to a run. It takes several minutes."""

import tempfile
from pathlib import Path

import admixlab as al
from admixlab.cli.words import study_words
from admixlab.simulation.files import write_simulation
from tests.support import dense_keys as keys
from tests.support.timing import ADMIXLAB, time_command


def measure(people=2000, markers=500_000):
    with tempfile.TemporaryDirectory() as folder:
        simulation = al.simulate(design="dense", people=people, markers=markers)
        words, out = study_words(write_simulation(simulation, Path(folder, "genome"))), Path(folder, "run.nc")
        loci = simulation.study.markers.iloc[::100]
        copies = simulation.truth.copies(loci, "A")
        del simulation  # a child process starts with its parent's memory as its peak
        timing = time_command(ADMIXLAB, "infer", *words, "--threads", 2, "--out", out)
        yield {
            "job, on 22 chromosomes": f"{people:,} people x {markers:,} SNPs",
            "wall s": f"{timing.wall:.0f}",
            "CPU s": f"{timing.cpu:.0f}",
            "peak GB": f"{timing.peak_gb:.2f}",
            "run file MB": f"{out.stat().st_size / 1e6:.0f}",
            "r2": f"{keys.r2(keys.dosage_at(al.open_run(out), loci, 'A'), copies)[0]:.3f}",
        }
