"""Scans: at the paper's size, after a change of risks, for many traits, and at biobank size."""

import tempfile
from dataclasses import replace
from pathlib import Path

import admixlab as al
from tests.support.timing import ADMIXLAB, time_call, time_command


def measure(scale=1.0):
    def row(task, timing):
        memory = f"{timing.peak_gb:.2f}" if timing.peak_gb > 0 else ""
        return {"task": task, "wall s": f"{timing.wall:.3g}", "CPU s": f"{timing.cpu:.3g}", "peak GB": memory}

    people = round(2000 * scale)
    simulation = al.simulate(people=people, risk_loci=["8:131:2"], traits=50)
    run, traits = al.infer(simulation.study, chains=2, burn_in=15, draws=25), simulation.traits.iloc[:, -50:]
    timing = time_call(lambda: al.scan(run), 3)
    yield row(f"status, {people:,} people x 2,154 markers", timing)
    yield row("the same with new risks", time_call(lambda: timing.result.with_risks(risk=[1.7, 2.5]), 3))
    yield row("one quantitative trait", time_call(lambda: al.scan(run, traits.iloc[:, 0]), 3))
    with tempfile.TemporaryDirectory() as folder:
        run.save(Path(folder, "run.nc"))
        timings = []
        for count in (1, 1, 50):  # the first may compile
            traits.iloc[:, :count].to_csv(Path(folder, "traits.tsv"), sep="\t")
            words = "scan run.nc --pheno traits.tsv --all-traits --out result"
            timings.append(time_command(ADMIXLAB, *words.split(), cwd=folder))
    one, many = timings[1:]
    yield row("admixlab scan --all-traits, 50 traits", many)
    further = {name: (getattr(many, name) - getattr(one, name)) / 49 for name in ("wall", "cpu")}
    yield row("each further trait", replace(many, peak_gb=0, **further))
    people = round(20_000 * scale)
    run = al.infer(al.simulate(people=people, risk_loci=["8:84:1.3"]).study, chains=2, burn_in=15, draws=25)
    yield row(f"status, {people:,} people x 2,154 markers", time_call(lambda: al.scan(run)))
    people = round(100_000 * scale)
    with tempfile.TemporaryDirectory() as folder:
        al.simulate(people=people, cases=people // 20, markers=44).true_run().save(Path(folder, "run.nc"))
        timing = time_command(ADMIXLAB, "scan", "run.nc", "--out", "result", cwd=folder)
    yield row(f"admixlab scan, {people:,} people with known ancestry, 5% cases", timing)
