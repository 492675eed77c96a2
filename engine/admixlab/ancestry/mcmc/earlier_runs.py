"""Going on with the chains of a run whose sampler kept less state, as release 0.1.0's did."""

from dataclasses import replace

import numpy as np
import xarray as xr

from admixlab.ancestry.mcmc.chain import People
from admixlab.ancestry.mcmc.frequencies import FIRST_STEP
from admixlab.core.inference import Chains


def upgraded(stored: Chains) -> Chains:
    state, posterior = stored.sampler_state, stored.posterior
    if "autosomes_slope" in state:
        return stored
    chains, k = state["autosomes_concentration"].shape
    arrays = {str(name): values.to_numpy() for name, values in state.items()}
    for part in [name for name in ("autosomes", "x") if f"{name}_centre" in arrays]:
        centre, concentration = arrays[f"{part}_centre"][0], arrays[f"{part}_concentration"]
        fresh = People.at(np.arange(len(centre)), centre, concentration[0], arrays[f"{part}_gamma"][0], k)
        arrays = {
            f"{part}_{name}": np.stack([value] * chains) for name, value in vars(fresh).items()
        } | arrays
        if part == "x":  # it had one c for all ancestries
            arrays["x_concentration"] = concentration[:, np.minimum(np.arange(2 * k), k)]
    arrays["frequencies_step"] = np.full((chains, k), FIRST_STEP)
    named = {name: ([f"{name}_{axis}" for axis in range(a.ndim)], a) for name, a in arrays.items()}

    # Its mean proportion was the prior's. Iterations whose people were not kept take the nearest draw's.
    trace = stored.trace.copy(deep=True)
    draws = (np.arange(trace.sizes["iteration"]) - trace.attrs["burn_in"]) // state.attrs["stride"]
    means = posterior["share"].to_numpy().mean(axis=2, dtype=float)
    trace["mean_share"].values[:, draws >= 0] = means[:, draws[draws >= 0].clip(max=means.shape[1] - 1)]
    return replace(stored, sampler_state=xr.Dataset(named, attrs=state.attrs), trace=trace)
