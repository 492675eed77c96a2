"""Association of 5,000 people at 20,000 variants from PGEN, with three ancestries and five covariates.

Each program has one thread. plink2 is found on the path, and AGRICOLA names that program.
"""

import os
import shutil
import tempfile
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import admixlab as al
from admixlab.io.genotype_writers import write_phased_pgen
from admixlab.io.writing import write_table
from admixlab.runtime.arrays import slices
from tests.support.timing import ADMIXLAB, time_command

ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
}


def write_cohort(folder, people, variants):
    cohort = al.simulate(
        people=people, cases=0, markers=variants, chromosomes=1, phased=True, shares=[0.2, 0.5, 0.3]
    )
    run, rng = cohort.true_run(), np.random.default_rng(1)
    al.export(run, folder / "in", format="lanc")
    blocks = (cohort.study.genotypes.haplotypes(np.arange(variants)[rows]) for rows in slices(variants, 500))
    write_phased_pgen(folder / "in.pgen", people, variants, blocks)
    pd.read_csv(folder / "in.psam", sep="\t")[["IID", "SEX"]].rename(columns={"IID": "#IID"}).to_csv(
        folder / "in.psam", sep="\t", index=False, na_rep="NA"
    )
    run.save(folder / "run.nc")
    ids = run.people.index.rename("#IID")
    tables = {
        "covar": pd.DataFrame(rng.standard_normal((people, 5)), ids).add_prefix("c"),
        "quantitative": pd.DataFrame({"y": rng.standard_normal(people)}, ids),
        "binary": pd.DataFrame({"y": (rng.random(people) < 0.3).astype(int)}, ids),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.tsv", sep="\t")
    return cohort.study.markers["bp"]


def write_many(folder, counts, people=100):
    """Random genotypes at each number of variants, on four chromosomes."""
    cohort = al.simulate(people=people, cases=0, markers=44, shares=[0.2, 0.5, 0.3])
    run, rng = cohort.true_run(), np.random.default_rng(1)
    run.save(folder / "run.nc")
    cohort.traits[["trait"]].to_csv(folder / "trait.tsv", sep="\t")
    for count in counts:
        path, (chrom, place) = folder / f"{count}.pgen", np.divmod(np.arange(count), -(-count // 4))
        blocks = (rng.integers(2, size=(rows.stop - rows.start, people, 2)) for rows in slices(count, 5000))
        write_phased_pgen(path, people, count, blocks)
        table = {"#CHROM": chrom + 1, "POS": 10**7 + place * (4 * 10**8 // count), "ID": np.arange(count)}
        write_table(pd.DataFrame(table).assign(REF="A", ALT="G"), path.with_suffix(".pvar"))
        write_table(pd.DataFrame({"#IID": run.people.index}), path.with_suffix(".psam"))


def measure(scale=1.0):
    yield from beside_peers(scale)
    yield from memory([round(count * scale) for count in (200_000, 2_000_000)])


def memory(counts):
    with tempfile.TemporaryDirectory() as name:
        with get_context("spawn").Pool(1) as apart:
            apart.apply(write_many, (Path(name), counts))
        for count in counts:
            words = f"gwas run.nc --genotypes {count}.pgen --pheno trait.tsv --threads 1 --out out"
            timing = time_command(ADMIXLAB, *words.split(), cwd=name)
            yield {
                "variants, in 100 people": f"{count:,}",
                "CPU s": f"{timing.cpu:.1f}",
                "peak GB": f"{timing.peak_gb:.3f}",
            }


def beside_peers(scale):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with get_context("spawn").Pool(1) as apart:  # a child's peak memory starts at its parent's
            bp = apart.apply(write_cohort, (folder, round(5000 * scale), round(20_000 * scale)))

        def timed(*words):
            return time_command(*words, cwd=folder, env=ONE_THREAD)

        def row(program, trait, timing, start=None):
            beyond = f"{timing.cpu - start.cpu:.2f}" if start else ""
            cells = {
                "CPU s": f"{timing.cpu:.2f}",
                "beyond start-up": beyond,
                "peak GB": f"{timing.peak_gb:.2f}",
            }
            return {"program": program, "trait": trait, **cells}

        for trait in ("quantitative", "binary"):
            tables = ["--pheno", f"{trait}.tsv", "--covar", "covar.tsv", "--threads", "1", "--out", "out"]
            ours = [ADMIXLAB, "gwas", "run.nc", "--genotypes", "in.pgen", *tables]
            # Start-up is the same command on ten variants. The first of these may compile.
            starts = [timed(*ours, "--region", f"1:1-{bp.iloc[9]}") for _ in range(2)]
            yield row("admixlab gwas", trait, timed(*ours), min(starts, key=lambda each: each.cpu))
            if shutil.which("plink2"):
                words = ["plink2", "--pfile", "in", "--glm", "hide-covar", *["--1"] * (trait == "binary")]
                yield row("plink2 --glm, which has no ancestry", trait, timed(*words, *tables))
        if "AGRICOLA" in os.environ:
            words = [
                os.environ["AGRICOLA"],
                "step2",
                "--plink",
                "in",
                "--lanc",
                "in.lanc",
                "--outdir",
                "peer",
            ]
            words += [
                "--pheno-file",
                "quantitative.tsv",
                "--covar-file",
                "covar.tsv",
                "--ancestries",
                "A,B,C",
            ]
            yield row("agricola, step 2", "quantitative", timed(*words))
