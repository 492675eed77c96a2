"""The sampler's traces and diagnostics."""

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from bokeh.models import NumeralTickFormatter

from admixlab.ancestry.diagnostics import autocorrelation
from admixlab.core.convergence import in_words
from admixlab.runtime.arrays import Floats
from admixlab_dashboard.formatting import fixed, number, sentence
from admixlab_dashboard.plots.figure import Figure, Listing
from admixlab_dashboard.plots.style import GREY, SERIES, band, framed, line, padded, rule

MOST_POINTS = 500
MOST_CHAINS = 8
PINNED_REACH = 2  # times the traces' range; a pinned mean that is further off would flatten them
LABELS = {
    "log_likelihood": "Log-likelihood",
    "genome_lod": "Genome-wide LOD",
    "mean_share": "Mean proportion",
    "share": "Proportion",
    "x_mean_share": "Mean proportion on X",
    "x_mean_generations": "Mean generations on X",
    "x_share": "Proportion on X",
    "x_generations": "Generations on X",
}


def series(draws: xr.Dataset, person: str | None = None) -> dict[str, xr.DataArray]:
    """Each single quantity [chain, step] by its label: those that are shared, or else one person's."""
    found = {}
    for key, values in draws.items():
        if ("person" in values.dims) != (person is not None):
            continue
        values = values.sel(person=person) if person is not None else values
        label = LABELS.get(str(key), sentence(str(key).replace("_", " ")))
        for index in np.ndindex(values.shape[2:]):
            parts = [
                str(values["ancestry"].to_numpy()[place]) if dim == "ancestry" else f"{dim} {place + 1}"
                for dim, place in zip(values.dims[2:], index, strict=True)
            ]
            found[", ".join([label, *parts, *([person] if person else [])])] = values[(..., *index)]
    return found


class ChainLines(NamedTuple):
    """What a plot of the chains shows: `lines` [chain, step] at `steps`."""

    steps: Floats
    lines: Floats
    x_label: str
    y_label: str
    x_limits: tuple[float, float]
    y_limits: tuple[float, float]
    burn_in: int = 0
    caption: str = ""
    height: int = 200

    def framed(self, under: list[Any], **options: Any) -> Any:
        colours = zip(self.lines, cycle(SERIES))
        layers = [line(self.steps, chain, colour, line_width=1.1, alpha=0.85) for chain, colour in colours]
        options |= {"xlim": self.x_limits, "ylim": self.y_limits}
        return framed([*under, *layers], self.x_label, self.y_label, self.height, **options)


def trace_outline(
    values: xr.DataArray, label: str, burn_in: int = 0, length: int = 0, pinned: float | None = None
) -> ChainLines:
    """Thinned to what a screen shows. The first few iterations may be far off, and set no limit."""
    drawn = values.to_numpy()[:MOST_CHAINS]
    steps = np.flatnonzero(np.isfinite(drawn).all(axis=0))
    steps = steps[:: len(steps) // MOST_POINTS + 1]
    lines = drawn[:, steps].astype(float)
    settling = min(len(steps) // 10, 5) if values.dims[1] == "iteration" else 0  # kept draws all count
    limits = padded(lines[:, settling:], margin=0.08)
    if pinned is not None and abs(pinned - np.mean(limits)) < PINNED_REACH * np.ptp(limits):
        limits = padded(limits, pinned, margin=0.03)
    span = (0, max(length, values.shape[1], 2))
    return ChainLines(steps + 1.0, lines, sentence(str(values.dims[1])), label, span, limits, burn_in)


def trace(
    values: xr.DataArray, label: str, burn_in: int = 0, length: int = 0, pinned: float | None = None
) -> Figure:
    """Trace: a line for each chain. After the shaded burn-in they should overlap, with no trend."""
    chains = trace_outline(values, label, burn_in, length, pinned)
    under = [band([([0, burn_in], *chains.y_limits)], GREY, alpha=0.13)]
    if pinned is not None:
        off = "" if chains.y_limits[0] < pinned < chains.y_limits[1] else f": {number(pinned)}, off the scale"
        under.append(rule(chains.x_limits, pinned, f"Pinned run's mean{off}"))
    table = _by_chain(str(values.dims[1]), np.arange(values.shape[1]) + 1, values.to_numpy())
    plain = NumeralTickFormatter(format="0,0.[0000]")
    return Figure(chains.framed(under, yformatter=plain, yticks=4), table.dropna())


def autocorrelation_outline(values: xr.DataArray, label: str) -> ChainLines:
    lines = autocorrelation(values)[:MOST_CHAINS]
    lags = np.arange(lines.shape[1], dtype=float)
    return ChainLines(lags, lines, "Lag (draws)", "Autocorrelation", (0, 40), (-0.5, 1.05), caption=label)


def autocorrelations(values: xr.DataArray, label: str) -> Figure:
    """Autocorrelation: how alike a chain's draws are, some steps apart. A fast fall is efficient."""
    chains = autocorrelation_outline(values, label)
    table = _by_chain("lag", chains.steps.astype(int), chains.lines)
    return Figure(chains.framed([rule(chains.x_limits, 0, dash="solid")]), table, chains.caption)


def _by_chain(step: str, steps: Any, lines: Any) -> pd.DataFrame:
    return pd.DataFrame({step: steps} | {f"chain_{n}": chain for n, chain in enumerate(lines, 1)})


def diagnostics_table(table: pd.DataFrame) -> Listing:
    """R-hat and ESS: agreement between chains (aim under 1.05), and effective draws (aim over 100)."""
    shown = pd.DataFrame(
        {
            "Parameter": [sentence(in_words(name)) for name in table.index],
            "R-hat": [fixed(value, 3) for value in table["r_hat"]],
            "ESS": pd.array(table["ess"].round(), "Int64"),
        }
    )
    return Listing(table.reset_index(), shown)
