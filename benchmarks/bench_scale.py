"""Time and memory of `infer`, `scan` and `h2` at one and ten times the paper's size, and for a biobank."""

import tempfile
from pathlib import Path

import psutil

from benchmarks.page_timing import latencies
from tests.support.browser import admixlab_server, chromium
from tests.support.timing import ADMIXLAB, time_command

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
            if (people, markers) == SIZES[-1]:
                yield from _in_the_dashboard(folder)


def _in_the_dashboard(folder):
    with admixlab_server("run.nc", "--pheno", "study.pheno.tsv", cwd=folder) as server, chromium() as browser:
        for action, seconds in latencies(browser, server):
            memory = psutil.Process(server.process.pid).memory_info().rss
            yield {"the last, in the dashboard": action, "s": f"{seconds:.2f}", "GB": f"{memory / 1e9:.2f}"}
