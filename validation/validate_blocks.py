"""A cohort called in blocks, given a sample of it, against the full sampler on the same evidence.

A difference is in the full sampler's posterior s.d. for a person.
A second full run, with another seed for its chains, shows the Monte Carlo error.
"""

import numpy as np

import admixlab as al
from tests.support.batches import on_one_evidence

THREE = {"shares": [0.2, 0.5, 0.3], "phased": True}
COHORTS = {
    "three ancestries, 3 chromosomes and X": THREE | {"chromosomes": 3, "x": True, "markers": 8000},
    "two ancestries, one chromosome": {"phased": True, "chromosomes": 1, "markers": 3000},
    "a tenth of parents unadmixed": {
        "phased": True,
        "chromosomes": 4,
        "markers": 9000,
        "unadmixed_parents": 0.1,
    },
}
PEOPLE, SAMPLED = 2000, 200


def measure():
    for name, settings in COHORTS.items():
        study = al.simulate(
            design="dense", people=PEOPLE, references=40, risk_loci=["1:100:1.4"], seed=2, **settings
        ).study
        with on_one_evidence(study):
            full = al.infer(study, evidence="haplotypes", max_sampled=PEOPLE)
            yield {"cohort": name, "run": "full"} | _against(full, full)
            yield {"cohort": name, "run": "full, again"} | _against(
                full, al.infer(study, evidence="haplotypes", max_sampled=PEOPLE, seed=2)
            )
            for seed in (2, 3):
                run = al.infer(study, evidence="haplotypes", max_sampled=SAMPLED, seed=seed)
                yield {"cohort": name, "run": f"{SAMPLED} sampled, seed {seed}"} | _against(full, run)


def _against(full, run):
    proportions = (run.shares["A"] - full.shares["A"]) / full.shares_sd["A"]
    generations = (run.people["generations"] - full.people["generations"]) / full.people["generations_sd"]
    x = full.sex_bias is not None and run.sex_bias.loc["A"]
    return {
        "proportions: mean, s.d.": f"{proportions.mean():.3f}, {proportions.std():.2f}",
        "their s.d. over the full's": f"{(run.shares_sd['A'] / full.shares_sd['A']).mean():.3f}",
        "generations: mean, s.d.": f"{generations.mean():.3f}, {generations.std():.2f}",
        "mean generations": "{:.2f} ({:.2f} to {:.2f})".format(*run.mean_generations),
        "X less autosomes": ""
        if x is False
        else f"{x.contrast:.2%} ({x.contrast_low:.2%} to {x.contrast_high:.2%})",
        "dosage, r.m.s. difference": f"{np.std(run.grid.dosage(0) - full.grid.dosage(0)):.4f}",
        "best LOD": f"{al.scan(run).table['lod'].max():.2f}",
    }
