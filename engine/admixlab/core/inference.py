"""What a run keeps of its MCMC: enough to judge it, to replay its draws, and to go on."""

from dataclasses import dataclass

import xarray as xr

from admixlab.core.convergence import Convergence
from admixlab.core.evidence import Evidence, Tuning


@dataclass(frozen=True, eq=False)
class Chains:
    """
    posterior: draws [chain, draw, ...] of each person's `share` and `generations`, and of `trace`'s values.
    trace: `log_likelihood`, `mean_share`, `mean_generations`, `tau` and more [chain, iteration], from
        the start of burn-in.
    sampler_state: where the chains stand.
    frequencies: for marker evidence, `draws` of the ancestral frequencies, their `mean` and `sd`
        [marker, ancestry], and `outlier` [marker], the probability that the references are wrong there.
    """

    posterior: xr.Dataset
    trace: xr.Dataset
    sampler_state: xr.Dataset
    frequencies: xr.Dataset | None


@dataclass(frozen=True, eq=False)
class Inference:
    """
    evidence: what the HMM saw. tuning: how it was made, and how good it is.
    stopped: what to tell users of a fit that was stopped early. accuracy: what to tell them of that.
    of_everyone: False if the evidence and the chains are those of a sample of the cohort.
    """

    evidence: Evidence
    chains: Chains
    convergence: Convergence
    tuning: Tuning | None = None
    stopped: tuple[str, ...] = ()
    accuracy: tuple[str, ...] = ()
    of_everyone: bool = True

    @property
    def caveats(self) -> tuple[str, ...]:
        return self.stopped if self.convergence.converged else (self.convergence.verdict, *self.stopped)
