"""What a run says of the cohort's history: when admixture began, and the part of each sex."""

import numpy as np
import pandas as pd

from admixlab.core.run import Run
from admixlab_dashboard.plots.figure import Figure
from admixlab_dashboard.plots.style import (
    ACCENT,
    GREY,
    SERIES,
    ancestry_colours,
    band,
    dots,
    framed,
    line,
    padded,
    rule,
    strokes,
)

BINS = 40


def dates(run: Run) -> Figure:
    """Date of admixture: each person's generations since it began, and the cohort's mean."""
    table = run.people.filter(like="generations")
    on_x = [values.dropna() for _, values in table.filter(["x_generations"]).items()]
    own, (mean, low, high) = table["generations"].dropna(), run.mean_generations
    edges = np.histogram_bin_edges(pd.concat([own, *on_x]), BINS)

    def heights(values: pd.Series) -> np.ndarray:
        return 100 * np.histogram(values, edges)[0].repeat(2) / len(values)

    x, top = edges.repeat(2)[1:-1], padded(0, *map(heights, [own, *on_x]))[1]
    layers = [band([(x, 0, heights(own))], ACCENT, "Autosomes", alpha=0.6)]
    layers += [line(x, heights(values), SERIES[1], "X") for values in on_x]
    layers += [
        band([([low, high], 0, top)], GREY, "95% interval", 0.2),
        rule(mean, (0, top), "Mean", dash="solid"),
    ]
    plot = framed(
        layers, "Generations since admixture", "People (%)", 280, xlim=padded(edges, low, high), ylim=(0, top)
    )
    caption = (
        f"Mean {mean:.1f} generations (95% interval {low:.1f} to {high:.1f}), for all ancestries together."
    )
    return Figure(plot, table.rename_axis("id").reset_index(), caption)


def ancestors_by_sex(run: Run) -> Figure:
    """Ancestors by sex: each ancestry's proportion among the female and the male ones, with 95% intervals."""
    assert run.sex_bias is not None
    table, layers, ticks = run.sex_bias, [], []
    for lane, (name, colour) in enumerate(ancestry_colours(run.ancestries).items()):
        for sex, y, marker in (("female", 0.2 - lane, "circle"), ("male", -0.2 - lane, "square")):
            mean, low, high = table.loc[name, [sex, f"{sex}_low", f"{sex}_high"]]
            layers.append(strokes([low], y, high, y, colour, line_width=2))
            layers.append(dots({"x": [mean], "y": [y]}, colour, size=9, marker=marker))
            ticks.append((y, f"{name}, {sex}"))
    plot = framed(
        layers,
        "Proportion of the ancestors of that sex",
        "",
        max(280, 70 + 44 * len(table)),
        yticks=sorted(ticks),
        xlim=(-0.02, 1.02),
        ylim=(0.5 - len(table), 0.5),
    )
    return Figure(plot, table.reset_index(), "From X against the autosomes.")
