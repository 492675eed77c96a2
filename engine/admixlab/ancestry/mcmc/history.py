"""What the chains have drawn so far, and where they stand. It is saved whole, so a fit can go on later."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import xarray as xr

from admixlab.ancestry.mcmc.chain import Chain, People, Shared
from admixlab.ancestry.mcmc.earlier_runs import upgraded
from admixlab.ancestry.mcmc.frequencies import Frequencies
from admixlab.ancestry.smoothing import Parameters
from admixlab.core.inference import Chains
from admixlab.runtime.arrays import Array, spread

MOST_VALUES = 50_000_000  # beyond this many, draws of people and frequencies are thinned
REPLAYED = 48  # draws behind local ancestry and scans
PARTS = {"autosomes": People, "unlike": People, "x": People, "frequencies": Frequencies}
DIMENSIONS = {
    "mean_share": ["ancestry"],
    "x_mean_share": ["ancestry"],
    "tau": ["ancestry"],
    "share": ["person", "ancestry"],
    "generations": ["person"],
    "x_share": ["person", "ancestry"],
    "x_generations": ["person"],
    "parent_share": ["person", "parent", "ancestry"],
    "parent_generations": ["person", "parent"],
    "frequency": ["marker", "ancestry"],
}
Values = dict[str, Array]


@dataclass
class History:
    """`trace` [chain, iteration, ...] has every iteration's summaries. `kept` [chain, draw, ...] has people
    and frequencies at every `stride`-th iteration after `burn_in`. Both have room for what is planned.
    `outliers` [marker] counts, and `priors` adds up `Chain.priors`, over every chain and iteration after
    `burn_in`.
    """

    chains: list[Chain]
    trace: Values
    kept: Values
    outliers: Array
    priors: Array
    burn_in: int
    stride: int
    done: int = 0

    @classmethod
    def starting(cls, chains: list[Chain], burn_in: int, draws: int) -> "History":
        kept = _stacked([_details(chain) for chain in chains])
        trace = _stacked([_summaries(chain) for chain in chains])
        outliers = np.zeros(len(chains[0].frequencies.outlier) if chains[0].frequencies else 0)
        history = cls(
            chains, _none_of(trace), _none_of(kept), outliers, 0 * chains[0].priors(), burn_in, stride=1
        )
        history.make_room(burn_in + draws)
        return history

    @property
    def draws(self) -> int:
        return self._draws_in(self.done)

    def make_room(self, iterations: int) -> None:
        self.trace = _lengthened(self.trace, iterations)
        room = max(self._most_draws, self.draws)  # a stored run may hold one more
        self.kept = _lengthened(self.kept, min(self._draws_in(iterations), room))

    def burn_in_until(self, iteration: int) -> None:
        """Move the end of burn-in, and forget any draws."""
        self.burn_in, self.kept, self.outliers = iteration, _lengthened(self.kept, 0), 0 * self.outliers
        self.priors = 0 * self.priors

    def record(self, chains: list[Chain]) -> None:
        # Thinning only when full, whatever was planned, keeps the same draws however the fit is split up.
        if self._draws_in(self.done + 1) > self._most_draws:
            halved = {name: values[:, ::2] for name, values in self.kept.items()}
            self.kept, self.stride = _lengthened(halved, self._most_draws), 2 * self.stride
        keep = self._draws_in(self.done + 1) > self.draws
        for index, chain in enumerate(chains):
            for name, value in _summaries(chain).items():
                self.trace[name][index, self.done] = value
            if keep:
                for name, value in _details(chain).items():
                    self.kept[name][index, self.draws] = value
            if self.done >= self.burn_in:
                self.priors += chain.priors()
                self.outliers += chain.frequencies.outlier if chain.frequencies else 0
        self.chains = chains
        self.done += 1

    def shared(self) -> Shared:
        """The mean of the draws."""
        return self.chains[0].sharing(self.priors / ((self.done - self.burn_in) * len(self.chains)))

    def trace_data(self, ancestries: Sequence[str]) -> xr.Dataset:
        trace = _dataset(self.trace, "iteration", slice(self.done), ancestry=list(ancestries))
        return trace.assign_attrs(burn_in=self.burn_in)

    def posterior(self, ancestries: Sequence[str], people: Sequence[str]) -> xr.Dataset:
        draws = self.draws
        iterations = self.burn_in + self.stride * np.arange(draws)
        values = {name: trace[:, iterations] for name, trace in self.trace.items() if name != "genome_lod"}
        values |= {name: kept for name, kept in self.kept.items() if name != "frequency"}
        return _dataset(
            values, "draw", slice(draws), ancestry=list(ancestries), person=np.asarray(people, object)
        )

    def stored(self, ancestries: Sequence[str], people: Sequence[str]) -> Chains:
        posterior, trace = self.posterior(ancestries, people), self.trace_data(ancestries)
        return Chains(posterior, trace, self._state(), self._frequencies())

    def _frequencies(self) -> xr.Dataset | None:
        if "frequency" not in self.kept:
            return None
        draws = _dataset({"frequency": self.kept["frequency"]}, "draw", slice(self.draws))
        outlier = self.outliers / max((self.done - self.burn_in) * len(self.chains), 1)
        frequencies = draws.rename(frequency="draws").assign(outlier=("marker", outlier))
        if not self.draws:
            return frequencies
        mean, sd = ((DIMENSIONS["frequency"], values) for values in moments(draws["frequency"]))
        return frequencies.assign(mean=mean, sd=sd)

    def _state(self) -> xr.Dataset:
        arrays = {
            f"{part}_{field.name}": np.stack(
                [getattr(getattr(chain, part), field.name) for chain in self.chains]
            )
            for part, kind in PARTS.items()
            if getattr(self.chains[0], part)
            for field in fields(kind)
        }
        arrays["outliers"], arrays["priors"] = self.outliers / self.stride, self.priors
        named = {name: ([f"{name}_{axis}" for axis in range(a.ndim)], a) for name, a in arrays.items()}
        return xr.Dataset(named, attrs={"stride": self.stride})

    @classmethod
    def restore(cls, stored: Chains) -> "History":
        stored = upgraded(stored)
        state, trace, posterior, frequencies = (
            stored.sampler_state,
            stored.trace,
            stored.posterior,
            stored.frequencies,
        )

        def part(name: str, index: int) -> Any:
            names = [f"{name}_{field.name}" for field in fields(PARTS[name])]
            return (
                PARTS[name](*(state[each].to_numpy()[index] for each in names)) if names[0] in state else None
            )

        chains = [Chain(*(part(name, index) for name in PARTS)) for index in range(trace.sizes["chain"])]
        kept = {str(name): values.to_numpy() for name, values in posterior.items() if name not in trace}
        if frequencies is not None:
            kept["frequency"] = frequencies["draws"].to_numpy()
        summaries = {str(name): values.to_numpy() for name, values in trace.items()}
        burn_in, stride = int(trace.attrs["burn_in"]), int(state.attrs["stride"])
        outliers = state["outliers"].to_numpy() * stride
        priors = state["priors"].to_numpy().copy() if "priors" in state else 0 * chains[0].priors()
        return cls(chains, summaries, kept, outliers, priors, burn_in, stride, trace.sizes["iteration"])

    @property
    def _most_draws(self) -> int:
        each = sum(len(values) * math.prod(values.shape[2:]) for values in self.kept.values())
        return max(MOST_VALUES // each, 1)

    def _draws_in(self, iterations: int) -> int:
        return len(range(self.burn_in, iterations, self.stride))


def moments(draws: xr.DataArray) -> tuple[Array, Array]:
    """The mean and standard deviation over chains and draws."""
    values = draws.to_numpy().reshape(-1, *draws.shape[2:])
    return values.mean(axis=0, dtype=np.float64), values.std(axis=0).astype(np.float64)


def replayed(posterior: xr.Dataset, frequencies: xr.Dataset | None, count: int = REPLAYED) -> Parameters:
    """A fixed subset of the draws, spread over all chains."""
    draw, chain = np.divmod(
        np.arange(posterior.sizes["chain"] * posterior.sizes["draw"]), posterior.sizes["chain"]
    )
    chosen = np.lexsort((draw, chain))[spread(len(draw), count)]
    where = chain[chosen], draw[chosen]

    def parents(prefix: str) -> Array:
        proportions, generations = (
            posterior[prefix + name].to_numpy()[where] for name in ("share", "generations")
        )
        joined = np.concatenate([proportions, generations[..., None]], axis=-1)
        return joined.reshape(*joined.shape[:2], -1, joined.shape[-1])

    autosomes = parents("parent_" if "parent_share" in posterior else "")
    x = parents("x_") if "x_share" in posterior else autosomes
    return Parameters(autosomes, x, None if frequencies is None else frequencies["draws"].to_numpy()[where])


def _summaries(chain: Chain) -> Values:
    shape, generations = chain.autosomes.gamma
    values: dict[str, Any] = {
        "log_likelihood": sum(part.log_likelihood.sum() for part in chain.parts.values()),
        "mean_share": _mean_proportions(chain.parents()),
        "share_concentration": chain.autosomes.concentration.sum(),
        "mean_generations": generations,
        "generations_shape": shape,
    }
    if chain.x:
        values["x_mean_share"] = _mean_proportions(chain.x.parents())
        values["x_mean_generations"] = chain.x.gamma[1]
    if chain.frequencies:
        values["tau"] = chain.frequencies.tau
    return values


def _mean_proportions(parents: Array) -> Array:
    return np.einsum("ijk->k", parents)[:-1] / (parents.shape[0] * parents.shape[1])


def _details(chain: Chain) -> Values:
    parents = chain.parents()
    mean = parents.mean(axis=1)
    values = {"share": mean[:, :-1], "generations": mean[:, -1]}
    if parents.shape[1] == 2:
        # Genotypes cannot tell mother from father, so the first parent is the one with more of ancestry 0.
        parents = np.where((parents[:, 0, 0] < parents[:, 1, 0])[:, None, None], parents[:, ::-1], parents)
        values |= {"parent_share": parents[..., :-1], "parent_generations": parents[..., -1]}
    if chain.x:
        on_x = chain.parents(on_x=True)[:, 0]
        values |= {"x_share": on_x[:, :-1], "x_generations": on_x[:, -1]}
    if chain.frequencies:
        values["frequency"] = chain.frequencies.ancestral
    return {name: value.astype(np.float32) for name, value in values.items()}


def _stacked(chains: list[Values]) -> Values:
    return {name: np.stack([chain[name] for chain in chains]) for name in chains[0]}


def _none_of(values: Values) -> Values:
    return {name: value[:, None][:, :0] for name, value in values.items()}


def _lengthened(values: Values, length: int) -> Values:
    longer = {name: np.full((len(a), length, *a.shape[2:]), np.nan, a.dtype) for name, a in values.items()}
    for name, value in values.items():
        longer[name][:, : value.shape[1]] = value[:, :length]
    return longer


def _dataset(values: Values, along: str, filled: slice, **labels: Any) -> xr.Dataset:
    data = {name: (["chain", along, *DIMENSIONS.get(name, [])], a[:, filled]) for name, a in values.items()}
    dataset = xr.Dataset(data, coords=labels)
    return dataset.assign_coords({name: np.arange(dataset.sizes[name]) for name in ("chain", along)})
