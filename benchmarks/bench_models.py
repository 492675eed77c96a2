"""Training once, applying the model to 30 people, and merging them into a study, from the command line."""

import shlex
import tempfile
from contextlib import chdir
from pathlib import Path

import admixlab as al
from admixlab.simulation.files import write_simulation
from tests.support.timing import ADMIXLAB, time_command

NEW, EARLIER = 30, 200
COHORTS = {
    "2,154 markers": {},
    "20,000 SNPs on one chromosome, phased": {
        "design": "dense",
        "markers": 20_000,
        "chromosomes": 1,
        "phased": True,
    },
    "50,000 SNPs, phased": {"design": "dense", "phased": True},
}


def measure():
    for name, settings in COHORTS.items():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            simulation = al.simulate(people=NEW + EARLIER, **settings)
            files, ids = write_simulation(simulation, "s", tracts=False), simulation.study.people.index
            Path("new.txt").write_text("\n".join(ids[:NEW]))
            Path("earlier.txt").write_text("\n".join(ids[NEW:]))
            references, cohort = f"--ref {files['ref']} --labels {files['labels']}", files["genotypes"]
            timed = {"train": command(f"train {references} --out model.nc")}
            command(f"infer {cohort} --model model.nc --keep earlier.txt --out earlier.nc")
            for task, given in {"infer --ref": references, "infer --model": "--model model.nc"}.items():
                timed[task] = command(f"infer {cohort} {given} --keep new.txt --out new.nc")
            timed["merge"] = command("merge earlier.nc new.nc --out all.nc")
        yield {"30 people: seconds (CPU)": name} | timed


def command(line):
    """The quicker of two, since the first may compile."""
    timings = [time_command(ADMIXLAB, *shlex.split(line)) for _ in range(2)]
    best = min(timings, key=lambda timing: timing.wall)
    return f"{best.wall:.2f} ({best.cpu:.2f})"
