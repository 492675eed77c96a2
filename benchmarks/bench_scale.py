"""Time and memory of `infer`, `scan` and `h2` at one and ten times the paper's size, and for a biobank."""

import tempfile
from pathlib import Path

from benchmarks.timing import ADMIXLAB, time_command

SIZES = [(2000, 2154), (20_000, 2154), (100_000, 3000)]


def measure():
    for people, markers in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            size = ["--people", people, "--markers", markers, "--risk-loci", "8:131:1.5"]
            time_command(ADMIXLAB, "simulate", *size, "--format", "eigenstrat", "--out", "study", cwd=folder)
            trait = ["--pheno", "study.pheno.tsv", "--trait", "trait"]
            commands = {
                "infer": ["infer", "study.geno", "--out", "run.nc"],
                "scan, half cases": ["scan", "run.nc", "--out", "out"],
                "h2": ["h2", "run.nc", *trait, "--fstc", 0.18, "--out", "out"],
            }
            row = {"people x markers": f"{people:,} x {markers:,}"}
            for name, words in commands.items():
                timing = time_command(ADMIXLAB, *words, cwd=folder)
                row[name] = f"{timing.wall:.1f} s, {timing.peak_gb:.2f} GB"
            yield row | {"run file": f"{Path(folder, 'run.nc').stat().st_size / 1e6:,.0f} MB"}
