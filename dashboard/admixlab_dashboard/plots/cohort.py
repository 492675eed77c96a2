"""The whole cohort's ancestry. However many people there are, a plot holds only what a screen can show."""

from dataclasses import dataclass
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from admixlab.core.genome import nearest_loci
from admixlab.core.run import Run
from admixlab.runtime.arrays import Floats, Integers
from admixlab_dashboard.plots.figure import Figure, Listing
from admixlab_dashboard.plots.style import (
    GREY,
    TRUTH,
    GenomeAxis,
    ancestry_colours,
    band,
    dots,
    framed,
    hover,
    padded,
    rule,
)

MOST_BARS = 500
HEAT_ROWS, HEAT_COLUMNS = 200, 1200
SCREEN_CELLS = 64  # along each axis of a scatter plot
MOST_DOTS = 3000


def proportion_bars(run: Run, ancestry: str | None = None) -> Figure:
    """Ancestry proportions: a bar for each person, in order of their proportion of the chosen ancestry."""
    index = run.ancestry_index(ancestry)
    name = run.ancestries[index]
    names = [name, *(other for other in run.ancestries if other != name)]
    ordered = run.shares[names].sort_values(name, kind="stable")
    cuts = np.linspace(0, len(ordered), min(len(ordered), MOST_BARS) + 1).round().astype(int)
    means = np.add.reduceat(ordered.to_numpy(float), cuts[:-1]) / np.diff(cuts)[:, None]
    edges = np.cumsum(np.column_stack([np.zeros(len(means)), means]), axis=1).repeat(2, axis=0)
    x, colours = cuts.repeat(2)[1:-1], ancestry_colours(run.ancestries)
    layers = [band([(x, *edges.T[k : k + 2])], colours[each], each) for k, each in enumerate(names)]
    plot = framed(
        layers,
        f"People, ranked by {name} proportion",
        "Proportion of the genome",
        320,
        xlim=(0, len(ordered)),
        ylim=(0, 1),
    )
    caption = "Mean: " + ", ".join(
        f"{each} {proportion:.1%}" for each, proportion in run.shares.mean().items()
    )
    if len(ordered) > MOST_BARS:
        caption += f". A bar averages about {len(ordered) / MOST_BARS:.0f} people."
    return Figure(plot, ordered.rename_axis("id").reset_index(), caption)


def proportions_and_generations(run: Run, ancestry: str | None = None, pinned: Run | None = None) -> Figure:
    """Proportions and generations: ancestry against the time since admixture. Click to see a person."""
    name = run.ancestries[run.ancestry_index(ancestry)]
    table = _people_points(run, name)
    layers, extent = [], [table]
    if pinned and name in pinned.ancestries:
        extent.append(_people_points(pinned, name))
        layers.append(dots(_thinned(extent[1])[["x", "y"]], GREY, "Pinned", size=4, alpha=0.5))
    shown = _thinned(table)
    tips = hover(("Id", "@id"), ("Proportion", "@x{0.000}"), ("Generations", "@y{0.0}"))
    colour = ancestry_colours(run.ancestries)[name]
    layers.append(dots(shown, colour, "This run" if layers else "", ["id"], **_dot_style(shown), **tips))
    plot = framed(
        layers,
        f"Proportion of {name}",
        "Generations since admixture",
        320,
        xlim=padded(*(part["x"] for part in extent)),
        ylim=padded(0, *(part["y"] for part in extent)),
    )
    mean = "Mean generations {:.1f} (95% interval {:.1f} to {:.1f}).".format(*run.mean_generations)
    caption = f"{mean} {_thinning(shown, table)}".strip()
    return Figure(plot, table.set_axis(["id", "share", "generations"], axis=1), caption)


def sex_bias(run: Run) -> Listing:
    """Sex bias: X against the autosomes, and female against male ancestors, with 95% intervals."""
    assert run.sex_bias is not None
    table = run.sex_bias.reset_index()
    shown = table[["ancestry"]].rename(columns=str.capitalize)
    for name, label in {"contrast": "X less autosomes", "female": "Female", "male": "Male"}.items():
        values = table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        shown[label] = ["{:.3f} ({:.3f} to {:.3f})".format(*row) for row in values]
    return Listing(table, shown)


def nearest_person(run: Run, ancestry: str | None, proportion: float, generations: float) -> str:
    points = _people_points(run, run.ancestries[run.ancestry_index(ancestry)])
    spans = [np.diff(padded(points["x"]))[0], np.diff(padded(0, points["y"]))[0]]
    distances = np.hypot((points["x"] - proportion) / spans[0], (points["y"] - generations) / spans[1])
    return str(points["id"].iloc[np.argmin(distances.fillna(np.inf))])


def proportions_against_truth(run: Run, truth: Any, ancestry: str | None = None) -> Figure:
    """Proportions against the truth: each person's estimate against the one that was simulated."""
    name = run.ancestries[run.ancestry_index(ancestry)]
    points = _people_points(run, name).assign(x=truth.shares[name].reindex(run.people.index).to_numpy())
    points["y"] = run.shares[name].to_numpy()
    return _against_truth(points, f"proportion of {name}", ancestry_colours(run.ancestries)[name])


def generations_against_truth(run: Run, truth: Any) -> Figure:
    """Generations against the truth: few crossovers pull a person's estimate towards the cohort's mean."""
    true = truth.people["generations"].reindex(run.people.index).to_numpy()
    return _against_truth(_people_points(run, run.ancestries[0]).assign(x=true), "generations", GREY)


def _against_truth(points: pd.DataFrame, what: str, colour: str) -> Figure:
    shown, limits = _thinned(points), padded(points["x"], points["y"])
    layers = [
        dots(shown, colour, "", ["id"], **_dot_style(shown), **hover(("Id", "@id"))),
        rule(limits, limits, "Estimate = truth", TRUTH),
    ]
    plot = framed(layers, f"True {what}", f"Estimated {what}", 320, xlim=limits, ylim=limits)
    return Figure(plot, points.set_axis(["id", "true", "estimated"], axis=1), _thinning(shown, points))


def _people_points(run: Run, ancestry: str) -> pd.DataFrame:
    columns = {"x": run.shares[ancestry].to_numpy(), "y": run.people["generations"].to_numpy(float)}
    return pd.DataFrame({"id": run.people.index, **columns})


def _thinned(points: pd.DataFrame) -> pd.DataFrame:
    """An even sample, which shows the density, and one point of every screen cell, which keeps outliers."""
    points = points.dropna()
    if len(points) <= MOST_DOTS:
        return points
    cells = pd.DataFrame({axis: pd.cut(points[axis], SCREEN_CELLS, labels=False) for axis in "xy"})
    sampled = np.arange(len(points)) % (len(points) // MOST_DOTS + 1) == 0
    return points[sampled | ~cells.duplicated()]


def _thinning(shown: pd.DataFrame, points: pd.DataFrame) -> str:
    return f"{len(shown):,} of {len(points):,} people are drawn." if len(shown) < len(points) else ""


def _dot_style(shown: pd.DataFrame) -> dict[str, float]:
    return (
        {"size": 7, "alpha": 0.8, "line_width": 0}
        if len(shown) < 300
        else {"size": 4, "alpha": 0.45, "line_width": 0}
    )


@dataclass(frozen=True, eq=False)
class HeatMap:
    """`copies` [person, column] of an ancestry, for `people` (positions) at `loci` (rows of the grid)."""

    run: Run
    ancestry: str
    people: Integers
    loci: Integers
    copies: Floats


def read_heat_map(run: Run, ancestry: str | None = None) -> HeatMap:
    """People evenly spaced in the order of their proportions. This reads the run file, so it may be slow."""
    index = run.ancestry_index(ancestry)
    order = np.argsort(run.shares.iloc[:, index].to_numpy(), kind="stable")
    people = order[np.linspace(0, len(order) - 1, min(len(order), HEAT_ROWS)).round().astype(int)]
    axis, loci = GenomeAxis(run.grid.loci), run.grid.loci
    columns = min(len(loci), HEAT_COLUMNS)
    centres = [axis.locus(x) for x in (np.arange(columns) + 0.5) * axis.span[1] / columns]
    rows = nearest_loci(loci, pd.DataFrame(centres, columns=["chrom", "cm"]))
    in_file_order, back = np.unique(people, return_inverse=True)
    copies = run.grid.dosage(index, in_file_order)[back][:, rows]
    return HeatMap(run, run.ancestries[index], people, rows, copies)


def heat_map(heat: HeatMap) -> Figure:
    """People by position: expected copies of the chosen ancestry. Click to see a person's track there."""
    run, axis, rows = heat.run, GenomeAxis(heat.run.grid.loci), len(heat.people)
    colour = ancestry_colours(run.ancestries)[heat.ancestry]
    image = hv.Image(heat.copies[::-1], bounds=(0, 0, axis.span[1], rows)).opts(
        cmap=[f"{colour}{alpha:02x}" for alpha in range(0, 256, 5)],
        clim=(0, 2),
        colorbar=True,
        clabel=f"Copies of {heat.ancestry}",
        colorbar_opts={
            "width": 10,
            "title_standoff": 8,
            "bar_line_color": GREY,
            "major_tick_line_color": GREY,
        },
        backend="bokeh",
    )
    plot = axis.framed(
        [image], f"People, ranked by {heat.ancestry} proportion", (0, rows), shaded=False, height=340
    )
    table = pd.DataFrame(heat.copies.T, columns=run.people.index[heat.people])
    table = pd.concat([run.grid.loci.iloc[heat.loci].reset_index(drop=True), table], axis=1)
    sampled = (
        f"{rows} of {len(run.people):,} people, evenly spaced in rank." if rows < len(run.people) else ""
    )
    return Figure(plot, table, sampled)


def mean_ancestry(run: Run, profile: pd.DataFrame) -> Figure:
    """Mean ancestry along the genome: a bump suggests selection, a risk locus or a poor reference."""
    axis = GenomeAxis(profile)
    colours = ancestry_colours(run.ancestries)
    layers = [axis.curve(profile, profile[f"mean_{name}"], colour, name) for name, colour in colours.items()]
    top = min(1.0, 1.2 * float(profile[[f"mean_{name}" for name in colours]].max(axis=None)))
    return Figure(axis.framed(layers, "Mean proportion", (0, top), height=260), profile)


def information(profile: pd.DataFrame, ancestry: str | None = None) -> Figure:
    """Information along the genome: how much of the doubt about ancestry the data remove (1 is all of it)."""
    axis = GenomeAxis(profile)
    label = f"Information on {ancestry}" if ancestry else "Information"
    plot = axis.framed([axis.curve(profile, profile["information"], GREY)], label, (0, 1.02), height=220)
    return Figure(plot, profile, f"Mean: {profile['information'].mean():.0%}")
