"""All that is found of some people, from their evidence and the draws of their own parameters."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from admixlab.ancestry.haplotypes.calls import call_haplotypes
from admixlab.ancestry.mcmc.history import REPLAYED, moments, replayed
from admixlab.ancestry.smoothing import mean_local_ancestry
from admixlab.core.evidence import Evidence, HaplotypeEvidence, MarkerEvidence
from admixlab.core.global_ancestry import Admixture, GlobalAncestry, Parents
from admixlab.core.snps import PhasedHere
from admixlab.runtime.arrays import Array, Floats, slices
from admixlab.runtime.pieces import Columns

UNADMIXED = 0.1  # an unadmixed parent has under this fraction of the cohort's proportion of other ancestries


@dataclass(frozen=True, eq=False)
class Grid:
    """The `loci` of local ancestry and, for calls by haplotype, the `ends` of each chromosome's SNPs."""

    loci: pd.DataFrame
    ends: pd.DataFrame | None


@dataclass(frozen=True, eq=False)
class Called:
    """`local` and `haplotypes` are codes. `tracts` are numbered, by chromosome. `phase` is any found here.

    x_centre: outside the sample, each person's prior mean on X.
    """

    ancestry: GlobalAncestry
    x_sd: Admixture | None
    missing: Floats
    local: Array
    haplotypes: Array | None = None
    tracts: dict[str, Columns] | None = None
    phase: PhasedHere | None = None
    x_centre: Floats | None = None


def called(evidence: Evidence, posterior: xr.Dataset, frequencies: xr.Dataset | None, grid: Grid) -> Called:
    ancestries, (mean, sd) = tuple(posterior["ancestry"].to_numpy().tolist()), _mean_and_sd(posterior)
    x, x_sd = _mean_and_sd(posterior, "x_") if "x_share" in posterior else (None, None)
    parents = _parents(ancestries, posterior) if "parent_share" in posterior else None
    ancestry, loci = GlobalAncestry(ancestries, mean, sd, x, parents), len(evidence.loci)
    missing = np.sum([evidence.blank(rows).sum(axis=0) for rows in slices(loci, 1024)], axis=0) / loci
    if isinstance(evidence, HaplotypeEvidence):
        return Called(ancestry, x_sd, missing, *call_haplotypes(evidence, ancestry, grid.loci, grid.ends))
    # With fixed evidence only each person's own parameters vary, and they barely move local ancestry.
    draws = replayed(
        posterior, frequencies, REPLAYED if isinstance(evidence, MarkerEvidence) else REPLAYED // 4
    )
    return Called(ancestry, x_sd, missing, mean_local_ancestry(evidence, draws, grid.loci))


def _mean_and_sd(posterior: xr.Dataset, prefix: str = "") -> list[Admixture]:
    return list(map(Admixture, *(moments(posterior[prefix + name]) for name in ("share", "generations"))))


def _parents(ancestries: tuple[str, ...], posterior: xr.Dataset) -> Parents:
    first, second = (_mean_and_sd(posterior.isel(parent=index), "parent_")[0] for index in range(2))
    others = 1 - posterior["mean_share"].mean(["chain", "draw"])
    unadmixed = 1 - posterior["parent_share"] < UNADMIXED * others
    probability = unadmixed.any("parent").mean(["chain", "draw"]).to_numpy()
    likeliest = np.array(ancestries, object)[probability.argmax(axis=1)]
    return Parents(first, second, np.where(probability.max(axis=1) > 0.5, likeliest, ""))
