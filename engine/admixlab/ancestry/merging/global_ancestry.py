"""Ancestry proportions and generations of merged runs."""

from collections.abc import Sequence

import numpy as np

from admixlab.core.genome import X
from admixlab.core.global_ancestry import Admixture, GlobalAncestry, Parents
from admixlab.core.run import Run
from admixlab.io.calls.admixture import admixture_of, switches_behind
from admixlab.runtime.arrays import Floats, Integers, slices

BLOCK_PEOPLE = 1024


def of_all_people(parts: Sequence[GlobalAncestry], order: Integers) -> GlobalAncestry:
    """Each person's own, in this `order`. In a run that did not tell parents apart, both are alike."""

    def stacked(each: Sequence[Admixture]) -> Admixture:
        proportions = np.concatenate([own.proportions for own in each])
        return Admixture(proportions[order], np.concatenate([own.generations for own in each])[order])

    x, parents = None, None
    if any(part.x for part in parts):
        x = stacked([part.on(on_x=True) for part in parts])
    if any(part.parents for part in parts):
        both = [
            part.parents
            or Parents(part.autosomes, part.autosomes, np.full(len(part.sd.generations), "", object))
            for part in parts
        ]
        unadmixed = np.concatenate([own.unadmixed for own in both])[order]
        parents = Parents(
            stacked([own.first for own in both]), stacked([own.second for own in both]), unadmixed
        )
    autosomes, sd = stacked([part.autosomes for part in parts]), stacked([part.sd for part in parts])
    return GlobalAncestry(parts[0].ancestries, autosomes, sd, x, parents)


def of_whole_genome(runs: Sequence[Run]) -> GlobalAncestry:
    """From runs of the same people. Nothing says which parent is which from one run to the next."""
    x = next((run.global_ancestry.x for run in runs if run.global_ancestry.x), None)
    runs = [run for run in runs if autosomal_cm(run)]
    called = [2 * autosomal_cm(run) * (1 - run.cohort["missing"].to_numpy()) for run in runs]
    weights = np.array(called)[..., None] + 1e-9
    proportions = (weights * np.array([_mean_ancestry(run) for run in runs])).sum(axis=0) / weights.sum(
        axis=0
    )
    if runs[0].details:
        generations, sd = _pooled_generations(runs)
        draws = 1 + generations * sum(called) / 200
        mean = Admixture(proportions, generations)
        spread = Admixture(np.sqrt(proportions * (1 - proportions) / draws[:, None]), sd)
    else:
        switches = np.sum([switches_behind(run.global_ancestry) for run in runs], axis=0)
        mean, spread, _ = admixture_of(proportions, switches, np.sum(called, axis=0))
    return GlobalAncestry(runs[0].ancestries, mean, spread, x)


def autosomal_cm(run: Run) -> float:
    loci = run.local.loci
    return float(loci[loci["chrom"] != X].groupby("chrom", observed=True)["cm"].agg(np.ptp).sum())


def _mean_ancestry(run: Run) -> Floats:
    """[person, ancestry]. Proportions inferred from few tracts lean on their prior; these do not."""
    if not run.details:
        return run.global_ancestry.autosomes.proportions
    loci = slice(int((run.grid.loci["chrom"] != X).sum()))
    copies = np.concatenate(
        [
            np.column_stack(
                [
                    run.grid.dosage(k, people, loci).mean(axis=1, dtype=float)
                    for k in range(len(run.ancestries))
                ]
            )
            for people in slices(len(run.cohort), BLOCK_PEOPLE)
        ]
    )
    return copies / copies.sum(axis=1, keepdims=True)


def _pooled_generations(runs: Sequence[Run]) -> tuple[Floats, Floats]:
    """The mean and s.d. of the product of the runs' posteriors, with their prior counted once.

    Logs are taken to be normal. A run's prior variance is that between people plus that within each.
    """
    means = np.array([run.global_ancestry.autosomes.generations for run in runs])
    relative = np.array([run.global_ancestry.sd.generations for run in runs]) / means
    lengths, logs = [autosomal_cm(run) for run in runs], np.log(means)
    within = np.mean(np.log1p(relative**2), axis=1).clip(1e-6)
    prior = logs.var(axis=1) + within
    precision = 1 / np.average(prior, weights=lengths) + (1 / within - 1 / prior).sum()
    generations = np.exp((1 / within) @ (logs - logs.mean(axis=1, keepdims=True)) / precision)
    generations *= np.average(means.mean(axis=1), weights=lengths) / generations.mean()
    return generations, generations * np.sqrt(np.expm1(1 / precision))
