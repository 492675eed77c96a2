"""Turning the chains' draws into a Run."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from admixlab import __version__
from admixlab.ancestry.accuracy import with_accuracy
from admixlab.ancestry.haplotypes.calls import call_haplotypes
from admixlab.ancestry.mcmc.history import REPLAYED, History, moments, replayed
from admixlab.ancestry.preparation import Subject, local_grid
from admixlab.ancestry.smoothing import mean_local_ancestry
from admixlab.core.convergence import Convergence
from admixlab.core.evidence import Evidence, HaplotypeEvidence, MarkerEvidence
from admixlab.core.global_ancestry import Admixture, GlobalAncestry, Parents
from admixlab.core.inference import Chains, Inference
from admixlab.core.local_ancestry import DIMENSIONS, LocalAncestry
from admixlab.core.run import Run

UNADMIXED = 0.1  # an unadmixed parent has under this fraction of the cohort's proportion of other ancestries


def make_run(subject: Subject, history: History, settings: dict[str, Any], stopped: tuple[str, ...]) -> Run:
    evidence, chains = subject.evidence, history.stored(subject.ancestries, subject.cohort.index)
    ancestry, loci = _global_ancestry(subject, chains.posterior), local_grid(evidence)
    if isinstance(evidence, HaplotypeEvidence) and subject.snps:
        local, haplotypes, calls = call_haplotypes(
            evidence, ancestry, loci, subject.snps.markers, subject.cohort.index
        )
    else:
        local, haplotypes, calls = _local_ancestry(evidence, chains, loci), None, None
    run = Run(
        subject.cohort,
        ancestry,
        local,
        subject.as_given,
        replace(subject.provenance, settings=settings, command=(), version=__version__),
        subject.references,
        Inference(evidence, chains, Convergence.of(chains.posterior, chains.trace), subject.tuning, stopped),
        calls,
        haplotypes,
        snps=subject.snps,
    )
    return with_accuracy(run)


def _local_ancestry(evidence: Evidence, chains: Chains, loci: pd.DataFrame) -> LocalAncestry:
    # With fixed evidence only each person's own parameters vary, and they barely move local ancestry.
    draws = REPLAYED if isinstance(evidence, MarkerEvidence) else REPLAYED // 4
    codes = mean_local_ancestry(evidence, replayed(chains, draws), loci)
    return LocalAncestry(loci, xr.Variable(DIMENSIONS, codes), evidence.x_ploidy)


def _global_ancestry(subject: Subject, posterior: xr.Dataset) -> GlobalAncestry:
    ancestries, (autosomes, sd) = subject.ancestries, _mean_and_sd(posterior)
    if subject.tuning:
        shared = autosomes.generations * subject.tuning.generations_error
        sd = replace(sd, generations=np.hypot(sd.generations, shared))
    x = _mean_and_sd(posterior, "x_")[0] if "x_share" in posterior else None
    parents = _parents(ancestries, posterior) if "parent_share" in posterior else None
    return GlobalAncestry(ancestries, autosomes, sd, x, parents)


def _mean_and_sd(posterior: xr.Dataset, prefix: str = "") -> list[Admixture]:
    return list(map(Admixture, *(moments(posterior[prefix + name]) for name in ("share", "generations"))))


def _parents(ancestries: tuple[str, ...], posterior: xr.Dataset) -> Parents:
    first, second = (_mean_and_sd(posterior.isel(parent=index), "parent_")[0] for index in range(2))
    others = 1 - posterior["mean_share"].mean(["chain", "draw"])
    unadmixed = 1 - posterior["parent_share"] < UNADMIXED * others
    probability = unadmixed.any("parent").mean(["chain", "draw"]).to_numpy()
    likeliest = np.array(ancestries, object)[probability.argmax(axis=1)]
    return Parents(first, second, np.where(probability.max(axis=1) > 0.5, likeliest, ""))
