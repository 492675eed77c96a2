"""Ancestry proportions and generations of merged runs."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from admixlab.core.genome import X
from admixlab.core.global_ancestry import Admixture, GlobalAncestry
from admixlab.core.run import Run
from admixlab.io.calls.admixture import admixture_of, proportions_sd, switches_behind
from admixlab.runtime.arrays import Floats, slices

BLOCK_PEOPLE = 1024
LEAST_VARIANCE = 0.02  # of generations over people, relative to their mean
LEAST_DISPERSION = 0.5  # of switches, relative to Poisson's


def of_whole_genome(runs: Sequence[Run]) -> GlobalAncestry:
    """From runs of the same people. Nothing says which parent is which from one run to the next."""
    x = next((run.global_ancestry.x for run in runs if run.global_ancestry.x), None)
    runs = [run for run in runs if autosomal_cm(run)]
    each = [_seen_in(run) for run in runs]
    called = np.array([2 * autosomal_cm(run) * (1 - run.cohort["missing"].to_numpy()) + 1e-9 for run in runs])
    proportions = np.einsum("rp,rpk->pk", called / called.sum(axis=0), np.array([own for own, _ in each]))
    switches, called_cm = np.array([own for _, own in each]), called.sum(axis=0)
    if not runs[0].details:
        mean, sd, _ = admixture_of(proportions, switches.sum(axis=0), called_cm)
        return GlobalAncestry(runs[0].ancestries, mean, sd, x)
    usual = np.average([run.mean_generations.mean for run in runs], weights=list(map(autosomal_cm, runs)))
    rates, errors = _relative_rates(switches, called * (1 - (proportions**2).sum(axis=1)))
    # Short tracts go unseen and noise passes for tracts, so counts differ less between people than is true.
    stretch = max(
        np.sqrt(np.mean(list(map(_variance_over_people, runs))) / np.mean(rates.var() + errors**2)), 1
    )
    generations, errors = usual * rates**stretch / np.mean(rates**stretch), errors * stretch
    sd = Admixture(proportions_sd(proportions, generations, called_cm), generations * errors)
    return GlobalAncestry(runs[0].ancestries, Admixture(proportions, generations), sd, x)


def autosomal_cm(run: Run) -> float:
    loci = run.local.loci
    return float(loci[loci["chrom"] != X].groupby("chrom", observed=True)["cm"].agg(np.ptp).sum())


def _seen_in(run: Run) -> tuple[Floats, Floats]:
    """Each person's proportions and switches of ancestry on the run's autosomes.

    An inferred run's own estimates lean on their prior where it has few tracts, so its copies are read.
    """
    if not run.details:
        return run.global_ancestry.autosomes.proportions, switches_behind(run.global_ancestry)
    chroms = run.grid.loci["chrom"].to_numpy()
    chroms = chroms[chroms != X]
    copies, switches = np.zeros((len(run.cohort), len(run.ancestries))), np.zeros(len(run.cohort))
    for people, k in product(slices(len(run.cohort), BLOCK_PEOPLE), range(len(run.ancestries))):
        dosage = run.grid.dosage(k, people, slice(len(chroms)))
        copies[people, k] = dosage.mean(axis=1, dtype=float)
        switches[people] += np.abs(np.diff(dosage)) @ (chroms[1:] == chroms[:-1]) / 2
    return copies / copies.sum(axis=1, keepdims=True), switches


def _variance_over_people(run: Run) -> float:
    """Of their true generations, as the run has it, relative to the mean."""
    means, sd = run.global_ancestry.autosomes.generations, run.global_ancestry.sd.generations
    return float((means.var() + np.mean(sd**2)) / means.mean() ** 2)


def _relative_rates(switches: Floats, exposure: Floats) -> tuple[Floats, Floats]:
    """Each person's rate over the cohort's, and its relative s.d., from their counts [run, person].

    The prior is a gamma, whose variance is what different runs of a person share. The rest is noise.
    """
    expected = exposure * (switches.sum(axis=1) / exposure.sum(axis=1).clip(1e-9))[:, None] + 1e-9
    seen, due = switches.sum(axis=0), expected.sum(axis=0)
    scatter, squares = np.square(switches - expected).sum(), np.square(expected).sum()
    variance = max((np.square(seen - due).sum() - scatter) / (np.square(due).sum() - squares), LEAST_VARIANCE)
    dispersion = max((scatter - variance * squares) / due.sum(), LEAST_DISPERSION)
    shape = 1 / variance + seen / dispersion
    return shape / (1 / variance + due / dispersion), shape**-0.5
