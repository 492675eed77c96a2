"""Merged batches against one run of everyone, at default settings."""

import numpy as np

import admixlab as al
from tests.support.batches import by_chromosomes, by_people, local_r2

COHORTS = {
    "1,200 markers": {"people": 400, "markers": 1200},
    "48,000 SNPs, phased": {
        "people": 200,
        "markers": 48_000,
        "design": "dense",
        "phased": True,
        "references": 50,
    },
}


def measure():
    for name, settings in COHORTS.items():
        simulation = al.simulate(chromosomes=12, risk_loci=["2:100:3"], seed=3, **settings)
        study, cases = simulation.study, simulation.study.people.query("status == 1").index
        splits = {
            "one run": [study],
            "4 batches of people": by_people(study, 4),
            "cases apart from controls": [
                study.without(people=ids) for ids in (cases, study.people.index.difference(cases))
            ],
            "12 chromosomes": by_chromosomes(study, 12),
        }
        for split, studies in splits.items():
            runs = [al.infer(each) for each in studies]
            yield {"cohort": name, "merged from": split} | _scores(
                al.merge(runs) if runs[1:] else runs[0], simulation
            )


def _scores(run, simulation):
    truth, peaks = simulation.truth, al.scan(run).peaks
    generations = truth.people["generations"]
    errors = run.people["generations"] - generations
    return {
        "local r2": f"{local_r2(run, simulation):.3f}",
        "error of proportions": f"{np.sqrt(np.mean((run.shares['A'] - truth.shares['A']) ** 2)):.3f}",
        "mean generations (true)": f"{run.mean_generations.mean:.2f} ({generations.mean():.2f})",
        "error of generations": f"{np.sqrt(np.mean(errors**2)):.2f}",
        "within 2 s.d.": f"{(errors.abs() < 2 * run.people['generations_sd']).mean():.0%}",
        "peaks (LOD)": ", ".join(
            f"{peak.chrom}:{peak.cm:.0f} cM ({peak.lod:.1f})" for peak in peaks.itertuples()
        ),
    }
