"""Calling a block of the people outside the sample. Given what people share, it needs no other block."""

from dataclasses import dataclass, replace

import xarray as xr

from admixlab.ancestry.calling.called import Called, Grid, called
from admixlab.ancestry.calling.sample import Part
from admixlab.ancestry.haplotypes.sampled import for_sampler
from admixlab.ancestry.mcmc.chain import Shared
from admixlab.ancestry.mcmc.history import History
from admixlab.ancestry.mcmc.sampler import Sampler
from admixlab.ancestry.prepared import Read
from admixlab.ancestry.starting import starting_values
from admixlab.core.settings.infer import InferSettings
from admixlab.runtime.arrays import Array

# One chain that starts at each person's mode, and proposes from a fit to their posterior.
BURN_IN, DRAWS = 4, 128


@dataclass(frozen=True, eq=False)
class Given:
    """What was learnt from the sample of a `cohort` of so many people. `mean_share` is by ancestry."""

    read: Read
    shared: Shared
    mean_share: xr.DataArray
    grid: Grid
    cohort: int
    settings: InferSettings


def call_block(given: Given, number: int, part: Part, x_ploidy: Array) -> Called:
    evidence, phase = given.read(part, x_ploidy)
    sampled, ancestries = for_sampler(evidence), given.mean_share["ancestry"].to_numpy()
    sampler = Sampler(sampled, len(ancestries), given.settings)
    chain = sampler.start_given(given.shared, starting_values(sampled, len(ancestries))[0], given.cohort)
    history = History.starting([chain], BURN_IN, DRAWS)
    for iteration in range(BURN_IN + DRAWS):
        key = given.settings.seed, given.settings.chains + number, iteration
        history.record([sampler.advance_people(history.chains[0], key)])
    posterior = history.posterior(ancestries.tolist(), part.people.tolist())
    posterior["mean_share"] = given.mean_share.broadcast_like(posterior["mean_share"])
    return replace(called(evidence, posterior, None, given.grid), phase=phase, x_centre=chain.x_centre())
