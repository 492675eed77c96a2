"""The local ancestry given to unadmixed reference people, from which scans size the bias at each locus."""

import numpy as np
import pandas as pd
import xarray as xr

from admixlab.ancestry.smoothing import smooth
from admixlab.core.evidence import HeldOutEvidence, WindowEvidence


def held_out_summary(
    held_out: HeldOutEvidence, seen: pd.DataFrame, posterior: xr.Dataset, loci: pd.DataFrame
) -> xr.Dataset:
    """`Run.held_out`: evidence at the loci `seen`, smoothed as if typical of the cohort. Male X is doubled.

    Typical is by the first draw, so a run can go on without its references and still equal an unbroken one.
    """
    sources, count = held_out.ancestry, len(held_out.ancestry)
    proportions, generations = (
        posterior[name].to_numpy()[:, 0].mean(axis=(0, 1), dtype=float) for name in ("share", "generations")
    )
    evidence = WindowEvidence(seen, held_out.codes, held_out.x_ploidy)
    copies = smooth(evidence, np.tile(proportions, (count, 1)), np.full(count, generations), loci)
    dosage = copies[:, 0] + 2 * copies[:, 1]
    dosage *= 2 / dosage.sum(axis=0).round().clip(min=1)
    groups = [dosage[:, sources == source] for source in range(len(proportions))]
    sizes = np.array([group.shape[1] for group in groups])
    mean = np.array([group.sum(axis=1) for group in groups]) / sizes.clip(min=1)[:, None, None]
    squares = np.array([np.square(g - m[:, None]).sum(axis=1) for g, m in zip(groups, mean, strict=True)])
    variance = squares / (sizes - 1).clip(min=1)[:, None, None]
    dimensions = ["source", "ancestry", "locus"]
    return xr.Dataset(
        {"mean": (dimensions, mean), "variance": (dimensions, variance), "people": ("source", sizes)}
    )
