"""The local ancestry given to unadmixed reference people, from which scans size the bias at each locus."""

from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr

from admixlab.ancestry.blocks import pair_of_state
from admixlab.ancestry.prepared import HeldOutEvidence
from admixlab.ancestry.smoothing import smooth
from admixlab.core.evidence import HaplotypeEvidence, decode_likelihoods
from admixlab.runtime.arrays import Floats, slices
from admixlab.runtime.errors import InputError

LEAST_AUC, FEWEST_PEOPLE = 0.9, 5


def require_told_apart(held_out: HeldOutEvidence, names: tuple[str, ...]) -> None:
    """Refuse two ancestries whose held-out people cannot be ranked apart even by their whole genomes."""
    evidence, k = held_out.evidence, len(names)
    logs = sum(
        decode_likelihoods(evidence.codes[rows]).sum(axis=0) for rows in slices(len(evidence.loci), 1024)
    )
    pure = (
        np.sum(logs, axis=0)
        if isinstance(evidence, HaplotypeEvidence)
        else np.array(logs)[pair_of_state(k)[:: k + 1]]
    )
    for a, b in combinations(range(k), 2):
        ours, theirs = ((pure[a] - pure[b])[held_out.ancestry == source] for source in (a, b))
        if min(len(ours), len(theirs)) < FEWEST_PEOPLE:
            continue
        auc = (1 + np.sign(ours[:, None] - theirs).mean()) / 2  # a tie counts as a guess
        if auc < LEAST_AUC:
            raise InputError(
                f"The references for {names[a]} and {names[b]} cannot be told apart: held out of the panel, "
                f"{auc:.0%} of their pairs of people are ranked rightly, where guessing gives 50%. Check the "
                "labels, or merge them into one ancestry.",
                "ancestry",
            )


def held_out_summary(
    held_out: HeldOutEvidence, proportions: Floats, generations: float, loci: pd.DataFrame
) -> xr.Dataset:
    """`Run.held_out`: reference people, smoothed as if typical of the cohort. Male X is doubled."""
    sources, count = held_out.ancestry, len(held_out.ancestry)
    copies = smooth(held_out.evidence, np.tile(proportions, (count, 1)), np.full(count, generations), loci)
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
