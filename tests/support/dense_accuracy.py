"""The accuracy of runs on dense data."""

import numpy as np
import pandas as pd

import admixlab as al
from admixlab.core.genome import nearest_loci
from tests.support import dense_keys as keys


def against_truth(run, simulation, ancestry):
    loci = simulation.study.markers.iloc[::5]
    return keys.r2(keys.dosage_at(run, loci, ancestry), simulation.truth.copies(loci, ancestry))


def against_key(run, loci, path, ancestry="AFR"):
    return keys.r2(
        keys.dosage_at(run, loci, ancestry), keys.key_copies(path, run.people.index, loci, ancestry)
    )


def typed_h2_ratio(study, run, true_run, sets):
    """The ratio of mean estimates over several sets of causal variants, and its standard error."""
    means = []
    for seed in range(sets):
        traits = typed_traits(study, np.random.default_rng(seed))
        fits = [al.heritability(each, traits) for each in (run, true_run)]
        means.append([np.mean([fit[name].h2_local for name in traits]) for fit in fits])
    inferred, true = np.transpose(means)
    ratio = inferred.mean() / true.mean()
    return ratio, (inferred - ratio * true).std(ddof=1) / true.mean() / np.sqrt(sets)


def typed_traits(study, rng, traits=25, causal=500, h2=0.6):
    values = study.genotypes.counts(rng.choice(len(study.markers), causal, replace=False)).astype(np.float32)
    values = values[abs(values.mean(axis=1) - 1) < 0.9]
    genetic = (values / values.std(axis=1, keepdims=True)).T @ rng.normal(size=(len(values), traits))
    noise = rng.normal(size=genetic.shape) * np.sqrt(1 - h2)
    return pd.DataFrame(genetic / genetic.std(axis=0) * np.sqrt(h2) + noise, study.people.index).add_prefix(
        "trait"
    )


def haplotype_accuracy(run, simulation):
    """The part of the likeliest calls that is right, where a person's two ancestries differ."""
    loci = simulation.study.markers.iloc[::10]
    truth = simulation.truth.haplotype_ancestry(loci).swapaxes(0, 1)
    called = run.haplotypes.probabilities(loci=nearest_loci(run.haplotypes.loci, loci)).argmax(axis=1)
    return (called == truth)[:, (truth[0] != truth[1]) & (truth[1] >= 0)].mean()
