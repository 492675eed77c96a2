"""Have the chains mixed? Rank-normalised R-hat and bulk ESS (Vehtari et al. 2021)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from admixlab.runtime.arrays import Floats, spread

LARGEST_R_HAT, LEAST_ESS = 1.05, 100
FEWEST_DRAWS = 8
PEOPLE = 31  # diagnosing every person would take longer than the fit
DECISIVE = ("mean_share", "mean_generations", "median person")


@dataclass(frozen=True)
class Convergence:
    """Whether the chains agree on ancestry proportions and generations, and a sentence that says so."""

    converged: bool
    verdict: str

    @classmethod
    def of(cls, posterior: xr.Dataset) -> "Convergence":
        return cls.judging(diagnose(posterior))

    @classmethod
    def judging(cls, table: pd.DataFrame) -> "Convergence":
        """From the table of `diagnose`."""
        decisive = table[table.index.str.startswith(DECISIVE)]
        if decisive.isna().any(axis=None):
            return cls(False, "There are too few draws to judge convergence.")
        r_hat, ess = decisive["r_hat"].max(), decisive["ess"].min()
        figures = f"R-hat at most {r_hat:.3f}, ESS at least {ess:.0f}"
        if r_hat < LARGEST_R_HAT and ess >= LEAST_ESS:
            return cls(True, f"The chains agree on ancestry proportions and generations ({figures}).")
        aim = f"aim for under {LARGEST_R_HAT} and over {LEAST_ESS}"
        return cls(False, f"More draws are needed ({figures}; {aim}).")


def diagnose(posterior: xr.Dataset) -> pd.DataFrame:
    """`r_hat` and `ess` of each shared parameter, and their medians over a sample of people.

    Both are NaN until there are enough draws. A single chain is compared with itself, half against half.
    """
    sample = posterior.isel(person=spread(posterior.sizes["person"], PEOPLE))
    rows: dict[object, Floats] = {}
    for name, values in sample.items():
        if "person" not in values.dims:
            labels = (
                [f"{name} {a}" for a in values["ancestry"].to_numpy()]
                if "ancestry" in values.dims
                else [name]
            )
            rows |= dict(zip(labels, _r_hat_and_ess(values.to_numpy()), strict=True))
    rarest = int(sample["mean_share"].sum(["chain", "draw"]).to_numpy().argmin())
    for name, values in [("share", sample["share"][..., rarest]), ("generations", sample["generations"])]:
        rows[f"median person's {name}"] = np.median(_r_hat_and_ess(values.to_numpy()), axis=0)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["r_hat", "ess"]).rename_axis("parameter")


def _r_hat_and_ess(draws: Floats) -> Floats:
    """[parameter, 2], from draws [chain, draw, ...]."""
    from arviz_stats.base import array_stats

    chains, length = draws.shape[:2]
    each = np.moveaxis(draws.reshape(chains, length, int(np.prod(draws.shape[2:]))), 2, 0).astype(np.float64)
    if length < FEWEST_DRAWS:
        return np.full((len(each), 2), np.nan)
    halves = each if chains > 1 else each[..., : length // 2 * 2].reshape(len(each), 2, -1)
    with np.errstate(all="ignore"):
        return np.column_stack([array_stats.rhat(halves), array_stats.ess(each)])
