"""Dense genotypes from files to a run, beside Beagle then FLARE; and the cost of more reference people.

The peers need `beagle`, `bcftools` and ADMIXLAB_TEST_DATA. ADMIXLAB_FLARE_JAR names FLARE's jar.
"""

import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from cyvcf2 import VCF

import admixlab as al
from admixlab.cli.words import study_words
from admixlab.simulation.files import write_simulation
from benchmarks.tables import data_folder
from tests.support import dense_keys as keys
from tests.support.timing import ADMIXLAB, time_command


def measure():
    with tempfile.TemporaryDirectory() as folder:
        yield from reference_sizes(Path(folder))
        if data := data_folder():
            yield from beside_peers(data / "chr2", Path(folder))


def infer(words, out):
    """The faster of two runs, since the first may compile."""
    return min((time_command(ADMIXLAB, "infer", *words, "--out", out) for _ in range(2)), key=lambda t: t.cpu)


def reference_sizes(folder):
    simulation = al.simulate(design="dense", people=200, markers=20_000, chromosomes=1, references=500)
    studies = [keys.with_fewer_references(simulation.study, 60), simulation.study]
    for name, change in [("phased", lambda study: study), ("unphased", keys.unphased)]:
        few, many = (
            infer(
                study_words(write_simulation(replace(simulation, study=change(study)), folder / name)),
                folder / "run.nc",
            ).cpu
            for study in studies
        )
        yield {
            "references, for 200 people x 20,000 SNPs": name,
            "CPU s with 120": f"{few:.1f}",
            "CPU s with 1,000": f"{many:.1f}",
            "ratio": f"{many / few:.2f}",
        }


def beside_peers(chr2, folder):
    words = [chr2 / "mosaic.vcf.gz", "--ref", chr2 / "reference.vcf.gz", "--labels", chr2 / "labels.tsv"]
    ours = infer(
        [*words, "--ancestry", "AFR=YRI", "--ancestry", "EUR=CEU", "--map", chr2 / "chr2.map"],
        folder / "run.nc",
    )
    run = al.open_run(folder / "run.nc")

    def row(program, cpu, loci=None, dosage=None):
        accuracy = ""
        if loci is not None:
            truth = keys.key_copies(chr2 / "mosaic.truth.tsv", run.people.index, loci, "AFR")
            accuracy = f"{keys.r2(dosage, truth)[0]:.3f}"
        return {
            "chr2 mosaics": program,
            "CPU s": f"{cpu:.1f}",
            "over ours": f"{cpu / ours.cpu:.1f}",
            "r2": accuracy,
        }

    markers = keys.read_chr2(chr2.parent, "mosaic").markers
    yield row("admixlab", ours.cpu, markers, keys.dosage_at(run, markers, "AFR"))
    if not (shutil.which("beagle") and shutil.which("bcftools")):
        return
    shared = peer_inputs(chr2, folder)
    beagle = time_command("beagle", f"gt={chr2}/mosaic.vcf.gz", *shared, "out=phased", cwd=folder)
    yield row("Beagle alone", beagle.cpu)
    if jar := os.environ.get("ADMIXLAB_FLARE_JAR"):
        options = ["gt=phased.vcf.gz", "ref-panel=panel.tsv", "array=true", "probs=true", "out=flare"]
        flare = time_command("java", "-jar", Path(jar).resolve(), *shared, *options, cwd=folder)
        yield row(
            "Beagle, then FLARE",
            beagle.cpu + flare.cpu,
            *flare_dosage(folder / "flare.anc.vcf.gz", run.people.index),
        )


def peer_inputs(chr2, folder):
    """The same references for the peers. Making them is not timed."""
    labels = pd.read_csv(chr2 / "labels.tsv", sep="\t", header=None, index_col=0)[1]
    labels = labels[VCF(chr2 / "reference.vcf.gz").samples]
    panel = labels[labels.isin(["YRI", "CEU"])]
    panel.to_csv(folder / "panel.tsv", sep="\t", header=False)
    time_command(
        "bcftools",
        "view",
        "-s",
        ",".join(panel.index),
        "-Oz",
        "-o",
        folder / "ref.vcf.gz",
        chr2 / "reference.vcf.gz",
    )
    return ["ref=ref.vcf.gz", f"map={chr2}/chr2.map"]


def flare_dosage(path, ids):
    calls = VCF(path)
    column = int(calls.raw_header.split("YRI=")[1][0])
    records = [(r.CHROM, r.POS, (r.format("ANP1") + r.format("ANP2"))[:, column]) for r in calls]
    chrom, bp, dosage = zip(*records, strict=True)
    return pd.DataFrame({"chrom": chrom, "bp": bp}), np.transpose(dosage)[
        pd.Index(calls.samples).get_indexer(ids)
    ]
