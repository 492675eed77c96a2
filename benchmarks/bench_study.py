"""A study of phased genomes with three ancestries, from references to scores, in each of the three ways."""

import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import admixlab as al
from admixlab.io.writing import write_table
from admixlab.simulation.files import write_simulation
from benchmarks.three_ways import command, three_ways

SIZES = [(300, 30_000), (2000, 100_000)]
DESIGN = {"design": "dense", "phased": True, "shares": [0.2, 0.5, 0.3], "cases": 0}
TRAIT = "--pheno traits.tsv --trait trait"
COMMANDS = {
    "train": "train --ref s.ref.pgen --labels s.labels.tsv --out model.nc",
    "infer, with the model": "infer s.pgen --model model.nc --exclude new.txt --out run.nc",
    "scan, joint": f"scan run.nc {TRAIT} --out a",
    "finemap": f"finemap run.nc --genotypes s.pgen {TRAIT} --out a",
    "gwas": f"gwas run.nc --genotypes s.pgen {TRAIT} --out a",
    "score": "score run.nc --genotypes s.pgen --weights weights.tsv --out a",
    "plot": "plot karyogram run.nc --out a.pdf",
    "merge, with 30 more": "merge run.nc new.nc --out all.nc",
}
NEW = 30


def measure():
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_study(*size)
            cohort = "{:,} people, {:,} SNPs".format(*size)
            yield from three_ways(cohort, COMMANDS, in_python, in_the_dashboard, warming=size == SIZES[0])


def write_study(people, markers):
    """The trait has one cause, which differs most between two ancestries. `new.nc` is a later batch."""
    simulation, rng = al.simulate(people=people + NEW, markers=markers, **DESIGN), np.random.default_rng(1)
    study = simulation.study
    write_simulation(simulation, "s", format="pgen", tracts=False)
    Path("new.txt").write_text("\n".join(study.people.index[people:]))
    frequencies = study.reference_counts[..., 0] / study.reference_counts.sum(axis=2)
    cause = study.genotypes.counts(np.array([np.argmax(frequencies[:, 1] - frequencies[:, 2])]))[0]
    trait = 15 / people**0.5 * cause / cause.std() + rng.normal(size=len(cause))
    write_table(pd.DataFrame({"id": study.people.index, "trait": trait}), "traits.tsv")
    columns = {"chrom": "chr_name", "bp": "chr_position", "counted": "effect_allele", "other": "other_allele"}
    weights = study.markers[list(columns)].rename(columns=columns)
    write_table(weights.assign(effect_weight=rng.normal(size=len(weights))), "weights.tsv")
    command(COMMANDS["train"])
    command("infer s.pgen --model model.nc --keep new.txt --out new.nc")


def in_python():
    run, trait = al.open_run("run.nc"), al.read_traits("traits.tsv")["trait"]
    yield "train", partial(al.train, "s.ref.pgen", "s.labels.tsv")
    yield (
        "infer, with the model",
        partial(al.infer, al.read_study("s.pgen", model="model.nc", exclude="new.txt")),
    )
    yield "scan, joint", partial(al.scan, run, trait)
    yield "finemap", partial(al.finemap, run, "s.pgen", trait)
    yield "gwas", partial(al.gwas, run, "s.pgen", trait)
    yield "score", partial(al.score, run, "s.pgen", "weights.tsv")
    yield "plot", partial(al.plot, "karyogram", run, out="p.pdf")
    yield "merge, with 30 more", partial(al.merge, [run, "new.nc"])


def in_the_dashboard(visit):
    visit.choose("Genotypes", "s.pgen")
    visit.choose("References", "s.ref.pgen")
    visit.choose("Labels", "s.labels.tsv")
    visit.wait_for_study()
    visit.button("Choose tables of traits and covariates").click()
    visit.choose("Traits", "traits.tsv")
    yield "train", visit.timed(visit.button("Train").click, visit.button("Use it for this cohort"))
    visit.button("Use it for this cohort").click()
    visit.page.wait_for_timeout(1000)
    visit.wait_for_study()
    yield "infer, with the model", visit.timed(visit.button("Run").click, visit.plot("Autocorrelation"))
    yield "scan, joint", visit.timed(partial(visit.tab, "Scan"), visit.plot("QQ plot"))
    yield "finemap", visit.timed(partial(visit.tab, "Variants"), visit.plot("Effect by ancestry"))
    visit.button("Association").click()
    yield "gwas", visit.timed(visit.button("Test the variants").click, visit.plot("QQ plot of variants"))
    visit.button("Polygenic scores").click()
    visit.choose("Weights", "weights.tsv")
    yield "score", visit.timed(visit.button("Score").click, visit.plot("Polygenic scores"))
    visit.tab("Data")
    visit.button("Runs to merge").click()
    chosen = partial(visit.choose, "Runs", "run.nc", "new.nc")
    yield "merge, with 30 more", visit.timed(chosen, visit.text("Runs merged"))
