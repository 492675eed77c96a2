"""The sampler's traces and diagnostics."""

from itertools import cycle

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr
from bokeh.models import NumeralTickFormatter

from admixlab.ancestry.diagnostics import autocorrelation
from admixlab.arrays import Floats
from admixlab_dashboard.formatting import fixed, sentence
from admixlab_dashboard.plots.figure import Figure, Listing
from admixlab_dashboard.plots.style import GREY, SERIES, framed, line, padded, rule

MOST_POINTS = 500
MOST_CHAINS = 8
LABELS = {
    "log_likelihood": "Log-likelihood",
    "genome_lod": "Genome-wide LOD",
    "x_mean_share": "Mean share on X",
    "x_mean_generations": "Mean generations on X",
    "x_share": "Share on X",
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


def chain_points(values: xr.DataArray) -> tuple[Floats, Floats]:
    """The steps, and [chain, step] of their values, thinned to what a screen shows."""
    drawn = values.to_numpy()[:MOST_CHAINS]
    steps = np.flatnonzero(np.isfinite(drawn).all(axis=0))
    steps = steps[:: len(steps) // MOST_POINTS + 1]
    return steps + 1.0, drawn[:, steps].astype(float)


def trace_limits(drawn: Floats, pinned: float | None) -> tuple[float, float]:
    """The first few steps may be far off, and would flatten the rest."""
    return padded(drawn[:, min(drawn.shape[1] // 10, 5) :], pinned, margin=0.08)


def trace(
    values: xr.DataArray, label: str, burn_in: int = 0, length: int = 0, pinned: float | None = None
) -> Figure:
    """Trace: a line for each chain. After the shaded burn-in they should overlap, with no trend."""
    steps, drawn = chain_points(values)
    length = max(length, values.shape[1], 2)
    limits = trace_limits(drawn, pinned)
    layers = [hv.VSpan(0, burn_in).opts(color=GREY, alpha=0.13, line_alpha=0, backend="bokeh")]
    layers += [
        line(steps, chain, colour, line_width=1.1, alpha=0.85) for chain, colour in zip(drawn, cycle(SERIES))
    ]
    if pinned is not None:
        layers.append(rule([0, length], pinned, "Pinned run's mean"))
    step = str(values.dims[1])
    plain = {"yformatter": NumeralTickFormatter(format="0,0.[0000]"), "yticks": 4}
    table = pd.DataFrame(values.to_numpy().T, columns=[f"chain_{n + 1}" for n in range(len(values))])
    table.insert(0, step, np.arange(len(table)) + 1)
    return Figure(
        framed(layers, sentence(step), label, 200, xlim=(0, length), ylim=limits, **plain), table.dropna()
    )


def autocorrelations(values: xr.DataArray, label: str) -> Figure:
    """Autocorrelation: how alike a chain's draws are, some steps apart. A fast fall is efficient."""
    by_chain = autocorrelation(values)[:MOST_CHAINS]
    lags = np.arange(by_chain.shape[1])
    layers = [rule([0, 40], 0, dash="solid")]
    layers += [line(lags, chain, colour, line_width=1.2) for chain, colour in zip(by_chain, cycle(SERIES))]
    table = pd.DataFrame({"lag": lags} | {f"chain_{n + 1}": chain for n, chain in enumerate(by_chain)})
    return Figure(
        framed(layers, "Lag (draws)", "Autocorrelation", 220, xlim=(0, 40), ylim=(-0.5, 1.05)), table, label
    )


def diagnostics_table(table: pd.DataFrame) -> Listing:
    """R-hat and ESS: agreement between chains (aim under 1.05), and effective draws (aim over 100)."""
    shown = pd.DataFrame(
        {
            "Parameter": [sentence(name.replace("_", " ")) for name in table.index],
            "R-hat": [fixed(value, 3) for value in table["r_hat"]],
            "ESS": pd.array(table["ess"].round(), "Int64"),
        }
    )
    return Listing(table.reset_index(), shown)
