"""The local ancestry given to unadmixed reference people, from which scans size the bias at each locus."""

import numpy as np
import pandas as pd
import xarray as xr

from admixlab.ancestry.smoothing import smooth
from admixlab.core.evidence import PreparedEvidence, WindowEvidence
from admixlab.runtime.arrays import Array


def summary(prepared: PreparedEvidence, posterior: xr.Dataset, loci: pd.DataFrame) -> xr.Dataset | None:
    """`Run.held_out`: reference people, smoothed as if they were typical of the cohort. Male X is doubled.

    Typical is by the first draw, so a run can go on without its references and still equal an unbroken one.
    """
    if prepared.held_out is None or prepared.held_out_ancestry is None:
        return None
    sources, count = prepared.held_out_ancestry, len(prepared.held_out_ancestry)
    shares, generations = (
        posterior[name].to_numpy()[:, 0].mean(axis=(0, 1), dtype=float) for name in ("share", "generations")
    )
    copies = smooth(prepared.held_out, np.tile(shares, (count, 1)), np.full(count, generations), loci)
    dosage = copies[:, 0] + 2 * copies[:, 1]
    dosage *= 2 / dosage.sum(axis=0).round().clip(min=1)
    groups = [dosage[:, sources == source] for source in range(len(shares))]
    sizes = np.array([group.shape[1] for group in groups])
    mean = np.array([group.sum(axis=1) for group in groups]) / sizes.clip(min=1)[:, None, None]
    squares = np.array([np.square(g - m[:, None]).sum(axis=1) for g, m in zip(groups, mean, strict=True)])
    variance = squares / (sizes - 1).clip(min=1)[:, None, None]
    dimensions = ["source", "ancestry", "locus"]
    return xr.Dataset(
        {"mean": (dimensions, mean), "variance": (dimensions, variance), "people": ("source", sizes)}
    )


def unfinished(prepared: PreparedEvidence) -> xr.Dataset:
    """What a run that stopped during burn-in must keep, since its real first draw is still to come."""
    if prepared.held_out is None:
        return xr.Dataset()
    return xr.Dataset(
        {
            "held_out_codes": (["window", "pair", "reference"], prepared.held_out.codes),
            "held_out_ploidy": ("reference", prepared.held_out.x_ploidy),
            "held_out_ancestry": ("reference", prepared.held_out_ancestry),
        }
    )


def resumed(state: xr.Dataset, loci: pd.DataFrame) -> tuple[WindowEvidence | None, Array | None]:
    """The evidence and ancestries that `unfinished` kept, if any."""
    if "held_out_codes" not in state:
        return None, None
    codes, ploidy, sources = (
        state[f"held_out_{name}"].to_numpy() for name in ("codes", "ploidy", "ancestry")
    )
    return WindowEvidence(loci, codes, ploidy), sources
