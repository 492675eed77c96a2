"""Phased cohorts from files to a run, on one thread, beside FLARE and Recomb-Mix; and how the cost grows.

ADMIXLAB_FLARE_JAR and ADMIXLAB_RECOMB_MIX name the peers. FLARE, which takes minutes on sequence, is run on
arrays only. The rows on HapMap need ADMIXLAB_TEST_DATA.
"""

import os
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
from tests.support.phased_sources import coalescent, hapmap, mosaics, without_phase
from tests.support.timing import ADMIXLAB, time_command

ARRAY = 8000
JUDGED_SNPS = 2000


def measure():
    for name, simulation in cohorts():
        with tempfile.TemporaryDirectory() as folder:
            yield {"sources, references each, generations": name} | beside_peers(simulation, Path(folder))
    yield from growth()


def cohorts():
    array = coalescent("continental", 700, ARRAY)
    yield "continental array, 100, 12", mosaics(array, 100)
    yield "continental array, 500, 100", mosaics(array, 500, 100)
    array = coalescent("close", 700, ARRAY)
    yield "close array, 500, 12", mosaics(array, 500)
    yield "... a phase error every 2 cM", mosaics(array, 500, phase_errors=0.5)
    yield "... unphased", without_phase(mosaics(array, 500))
    if data := data_folder():
        yield "HapMap YRI, CEU, East Asians, 70, 12", mosaics(hapmap(data, "continental"), 70, people=100)
        yield "HapMap GIH, Europeans, East Asians, 66, 12", mosaics(hapmap(data, "close"), 66, people=100)
    for kind, generations in [("continental", 12), ("continental", 100), ("close", 12)]:
        yield f"{kind} sequence, 500, {generations}", mosaics(coalescent(kind, 700), 500, generations)


def growth():
    for ancestries, references in [(2, 100), (8, 100), (16, 100), (3, 500), (3, 5000)]:
        source = coalescent("close", references + 50, ARRAY, ancestries, megabases=10)
        source = replace(source, markers=source.markers.eval("cm = 3 * cm"))  # the work of 30 Mb, made sooner
        simulation = mosaics(source, references, shares=[1 / ancestries] * ancestries)
        with tempfile.TemporaryDirectory() as folder:
            yield {"close array: ancestries": ancestries, "references each": references} | ours(
                simulation, Path(folder)
            )


def beside_peers(simulation, folder):
    row, phased = ours(simulation, folder), simulation.study.genotypes.phased
    jar, recomb_mix = os.environ.get("ADMIXLAB_FLARE_JAR"), os.environ.get("ADMIXLAB_RECOMB_MIX")
    labels = simulation.study.references.people["ancestry"]
    labels.to_csv(folder / "panel.tsv", sep="\t", header=False)
    on_array = len(simulation.study.markers) < 50_000
    return row | {
        "FLARE": flare(jar, simulation, folder) if jar and phased and on_array else "",
        "Recomb-Mix": recomb(recomb_mix, simulation, folder) if recomb_mix and phased else "",
    }


def ours(simulation, folder):
    words = study_words(write_simulation(simulation, folder / "s", format="vcf", tracts=False))
    timing = time_command(ADMIXLAB, "infer", *words, "--threads", 1, "--out", folder / "run.nc")
    run, loci = al.open_run(folder / "run.nc"), judged(simulation)
    return {
        "admixlab: r2, CPU s": cell(
            simulation, [keys.dosage_at(run, loci, name) for name in run.ancestries], timing
        )
    }


def judged(simulation):
    return simulation.study.markers.iloc[:: -(-len(simulation.study.markers) // JUDGED_SNPS)]


def cell(simulation, dosages, timing):
    loci = judged(simulation)
    r2 = np.mean([keys.r2(dosage, simulation.truth.copies(loci, k))[0] for k, dosage in enumerate(dosages)])
    return f"{r2:.3f}, {timing.cpu:.1f}"


def flare(jar, simulation, folder):
    options = (
        "ref=s.ref.vcf.gz ref-panel=panel.tsv gt=s.vcf.gz map=s.map out=f nthreads=1 probs=true array=true"
    )
    timing = time_command("java", "-jar", Path(jar).resolve(), *options.split(), cwd=folder)
    calls = VCF(folder / "f.anc.vcf.gz")
    codes = [int(calls.raw_header.split(f"{name}=")[-1][0]) for name in simulation.study.ancestries]
    bp, dosages = zip(
        *((record.POS, record.format("ANP1") + record.format("ANP2")) for record in calls), strict=True
    )
    rows = np.searchsorted(bp, judged(simulation)["bp"]).clip(max=len(bp) - 1)
    return cell(simulation, np.array(dosages)[rows].T[codes], timing)


def recomb(program, simulation, folder):
    markers, loci = simulation.study.markers, judged(simulation)["bp"].to_numpy()
    columns = {
        "Chromosome": markers["chrom"],
        "Position(bp)": markers["bp"],
        "Rate(cM/Mb)": 1,
        "Map(cM)": markers["cm"],
    }
    pd.DataFrame(columns).to_csv(folder / "hapmap.txt", sep="\t", index=False)
    options = "-p s.ref.vcf.gz -q s.vcf.gz -a panel.tsv -g hapmap.txt -i calls.txt -t 1"
    timing = time_command(Path(program).resolve(), *options.split(), cwd=folder)
    run = al.import_calls(folder / "calls.txt", folder / "s.map", chrom=markers["chrom"].iloc[0])
    loci = pd.DataFrame({"chrom": markers["chrom"].iloc[0], "bp": loci})
    run.tracts.to_csv(folder / "tracts.tsv", sep="\t", index=False)
    copies = [
        keys.key_copies(folder / "tracts.tsv", run.people.index, loci, name)
        for name in simulation.study.ancestries
    ]
    return cell(simulation, np.nan_to_num(copies), timing)
