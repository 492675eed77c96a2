"""Calibration of regression scans, on known local ancestry along 22 autosomes."""

import numpy as np
import pandas as pd

import admixlab as al
from validation.rows import count_row, covers, mean_row

TRAITS = 200
STATUS_TRAITS = 60
PEOPLE = 5000


def measure():
    simulation = al.simulate(people=PEOPLE, cases=0, markers=44)
    run, random = simulation.true_run(), np.random.default_rng(1)
    noise = pd.DataFrame(random.normal(size=(PEOPLE, TRAITS)), run.people.index)
    share = run.shares["A"]
    age = share * 5 + random.normal(size=PEOPLE)
    yield from calibration("No genetic effect", run, noise)
    yield from calibration("No genetic effect, plain regression", run, noise, polygenic="none")
    yield from calibration("With a covariate", run, noise.add(age + 3 * share, axis=0), age.to_frame("age"))
    polygenic = simulation.draw_traits(traits=TRAITS, h2=0.8, causal=5000, seed=2).table
    # Few causal variants fall unevenly, so some loci really have a larger effect than the background allows.
    for causal, seed in [(5000, 7), (50_000, 8)]:
        traits = simulation.draw_traits(traits=3 * TRAITS, h2=0.8, causal=causal, seed=seed).table
        yield from calibration(f"Polygenic, h2 0.8, {causal:,} causal variants", run, traits)
    yield from calibration("Polygenic, plain regression", run, polygenic, polygenic="none")
    yield from calibration(
        "Polygenic, other chromosomes only", run, polygenic.iloc[:, :10], polygenic="other-chromosomes"
    )
    yield from few_cases(random)
    loci = run.grid.loci.sample(TRAITS, random_state=3)
    planted = noise + 0.16 * run.grid.dosage(0, loci=loci.index.to_numpy())
    for background in ("genome", "none"):
        scans = al.scan(run, planted, simulations=0, polygenic=background).values()
        covered = [
            covers(scan, *locus) for scan, locus in zip(scans, loci[["chrom", "cm"]].to_numpy(), strict=True)
        ]
        name = f"One locus of 0.16 s.d. a copy, background {background}"
        yield count_row(f"{name}: found", "", [c is not None for c in covered])
        yield count_row(f"{name}: interval covers it", "95%", [c for c in covered if c is not None])


def calibration(name, run, traits, covariates=None, **settings):
    scans = al.scan(run, traits, covariates, simulations=0, **settings).values()
    yield mean_row(f"{name}: mean chi-square", 1, [(scan.table.z**2).mean() for scan in scans])
    yield count_row(
        f"{name}: scans with a peak", "5%", [(scan.table.p < scan.p_threshold).any() for scan in scans]
    )


def few_cases(random):
    run = al.simulate(people=2000, cases=0, markers=44, seed=2).true_run()
    traits = pd.DataFrame(random.random((2000, STATUS_TRAITS)) < 0.02, run.people.index)
    yield from calibration("2% cases of 2,000", run, traits)
