"""Have the chains mixed?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from admixlab.core.mixing import r_hat_and_ess
from admixlab.runtime.arrays import Floats, spread

LARGEST_R_HAT, LEAST_ESS = 1.05, 100
FEWEST_DRAWS = 8
PEOPLE = 31  # diagnosing every person would take longer than the fit
DECISIVE = ("mean_share", "mean_generations", "x_mean_share", "median person")


@dataclass(frozen=True)
class Convergence:
    """Whether the chains agree on ancestry proportions and generations, and a sentence that says so."""

    converged: bool
    verdict: str

    @classmethod
    def of(cls, posterior: xr.Dataset, trace: xr.Dataset | None = None) -> "Convergence":
        """A large run keeps few draws of its people, so it is judged by the means in its `trace`."""
        if trace is not None:
            every = trace.isel(iteration=slice(int(trace.attrs["burn_in"]), None))
            if every.sizes["iteration"] > posterior.sizes["draw"]:
                return cls.judging(diagnose(every))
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
        worst = str(decisive["r_hat"].idxmax() if r_hat >= LARGEST_R_HAT else decisive["ess"].idxmin())
        named = in_words(worst)
        figures = f"R-hat {decisive['r_hat'][worst]:.3f}, ESS {decisive['ess'][worst]:.0f}"
        aim = f"aim for under {LARGEST_R_HAT} and over {LEAST_ESS}"
        return cls(False, f"More draws are needed: the {named} has not converged ({figures}; {aim}).")


def in_words(parameter: str) -> str:
    """A row's name in the table of `diagnose`, whose last word may be an ancestry's own."""
    name, _, rest = parameter.partition(" ")
    if name == "median":
        return parameter.replace("share", "proportion")
    words = name.removeprefix("x_").replace("share", "proportion").replace("_", " ")
    return words + " on X" * name.startswith("x_") + (f" of {rest}" if rest else "")


def diagnose(posterior: xr.Dataset) -> pd.DataFrame:
    """`r_hat` and `ess` of each shared parameter, and their medians over a sample of people.

    Both are NaN until there are enough draws. A single chain is compared with itself, half against half.
    """
    shared: dict[str, Floats] = {}
    for name, values in posterior.items():
        if values.dims[2:] == ("ancestry",):
            labels = [f"{name} {ancestry}" for ancestry in posterior["ancestry"].to_numpy()]
            shared |= dict(zip(labels, np.moveaxis(values.to_numpy(), 2, 0), strict=True))
        elif values.ndim == 2:
            shared[str(name)] = values.to_numpy()
    rows = dict(zip(shared, _r_hat_and_ess(np.stack(list(shared.values()))), strict=True))
    if "share" in posterior:
        people = spread(posterior.sizes["person"], PEOPLE)
        rarest = int(posterior["mean_share"].to_numpy().sum(axis=(0, 1)).argmin())
        for name, values in [
            ("share", posterior["share"][..., rarest]),
            ("generations", posterior["generations"]),
        ]:
            each = _r_hat_and_ess(np.moveaxis(values.to_numpy()[..., people], 2, 0))
            rows[f"median person's {name}"] = np.median(each, axis=0)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["r_hat", "ess"]).rename_axis("parameter")


def _r_hat_and_ess(draws: Floats) -> Floats:
    if draws.shape[2] < FEWEST_DRAWS:
        return np.full((len(draws), 2), np.nan)
    return r_hat_and_ess(draws.astype(np.float64))
