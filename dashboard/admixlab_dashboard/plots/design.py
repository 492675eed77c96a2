"""Power and precision of a study that has not been done yet."""

from typing import Any

import numpy as np
import pandas as pd
from bokeh.models import NumeralTickFormatter

from admixlab.core.settings.design import PowerSettings
from admixlab.design import power
from admixlab.mapping.thresholds import GENOME_LOD
from admixlab_dashboard.formatting import fixed
from admixlab_dashboard.plots.figure import Figure, Listing
from admixlab_dashboard.plots.heritability import H2
from admixlab_dashboard.plots.style import ACCENT, SERIES, dots, framed, line, padded, rule

METHODS = {"admixture": "Admixture", "haplotype": "Haplotype", "linkage": "Linkage"}
PEOPLE = np.geomspace(500, 500_000, 60).round()
SAMPLES = (10, 1e6)


def _counts() -> Any:
    return NumeralTickFormatter(format="0,0")


def _methods(table: pd.DataFrame, x: str) -> list[Any]:
    finite = table.replace(np.inf, np.nan)
    return [
        line(finite[x], finite[method], colour, label, line_width=2)
        for (method, label), colour in zip(METHODS.items(), SERIES, strict=False)
        if method in table
    ]


def power_curve(settings: dict[str, Any]) -> Figure:
    """Power: the probability of a significant peak. Haplotype mapping and linkage count pairs of people."""
    table = power.power_by_cases(**settings)
    span = (table["cases"].min(), table["cases"].max())
    needed = power.power(**settings).loc["admixture", "samples"]
    layers = [*_methods(table, "cases"), rule(span, settings["power"])]
    plot = framed(layers, "Cases", "Power", logx=True, xlim=span, ylim=(0, 1.02), xformatter=_counts())
    caption = f"Admixture mapping needs {needed:,.0f} cases for {settings['power']:.0%} power. "
    caption += power.assumptions(PowerSettings(**settings))
    return Figure(plot, table, caption if np.isfinite(needed) else "With no effect there is no power.")


def cases_by_risk(settings: dict[str, Any]) -> Figure:
    """Cases needed, by risk: small effects need many more, whatever the method."""
    table = power.samples_by_risk(**settings)
    span = (table["risk"].min(), table["risk"].max())
    layers = [*_methods(table, "risk"), rule(settings["risk"], SAMPLES)]
    plot = framed(
        layers, "Relative risk per copy", "Cases", logy=True, xlim=span, ylim=SAMPLES, yformatter=_counts()
    )
    return Figure(plot, table)


def cases_by_proportion(settings: dict[str, Any]) -> Figure:
    """Cases needed, by proportion: admixture mapping works best when neither ancestry is rare."""
    table = power.samples_by_share(**settings)
    layers = [*_methods(table, "share"), rule(settings["share"], SAMPLES)]
    plot = framed(
        layers,
        "Proportion of the ancestry",
        "Cases",
        logy=True,
        xlim=(0, 1),
        ylim=SAMPLES,
        yformatter=_counts(),
    )
    return Figure(plot, table)


def precision_curve(settings: dict[str, Any]) -> Figure:
    """Precision of heritability: the standard error to expect when local ancestry is known well."""
    errors = [power.h2_precision(**settings | {"people": int(people)}) for people in PEOPLE]
    here = power.h2_precision(**settings)
    layers = [
        line(PEOPLE, errors, ACCENT, line_width=2),
        dots({"x": [settings["people"]], "y": [here]}, ACCENT, size=9),
    ]
    axes = {"xlim": (PEOPLE[0], PEOPLE[-1]), "ylim": (0, 1.05 * errors[0]), "xformatter": _counts()}
    plot = framed(layers, "People", f"Standard error of {H2}", logx=True, **axes)
    caption = f"{settings['people']:,} people give a standard error of {here:.3f}."
    return Figure(plot, pd.DataFrame({"people": PEOPLE, "h2_se": errors}), caption)


def simulated_scores(trials: Any) -> Figure:
    """Simulated studies: each one's genome-wide LOD. The power is the fraction above the line."""
    scores = np.sort(trials.table["genome_lod"].to_numpy())
    span = (0, len(scores) + 1)
    layers = [
        rule(span, GENOME_LOD, "Significant"),
        dots({"x": np.arange(len(scores)) + 1, "y": scores}, ACCENT, "A study", size=7),
    ]
    axes: dict[str, Any] = {"xlim": span, "ylim": padded(scores, GENOME_LOD), "xticks": _ranks(len(scores))}
    plot = framed(layers, "Studies, ranked by score", "Genome-wide LOD", **axes)
    return Figure(plot, trials.table, trials.describe())


def _ranks(count: int) -> list[int]:
    """At most ten ticks, at whole numbers."""
    step = -(-count // 10)
    return list(range(step, count + 1, step))


def chosen_markers(markers: pd.DataFrame) -> Listing:
    """Chosen markers: the best panel of this size, with the references' allele frequencies."""
    names = {"id": "Id", "chrom": "Chr.", "bp": "bp", "cm": "cM", "counted": "Counted", "other": "Other"}
    frequencies = markers.filter(like="frequency_").map(fixed, decimals=3)
    shown = markers.assign(cm=markers["cm"].map(fixed), **frequencies)
    shown = shown.rename(columns=lambda name: names.get(name, name.replace("frequency_", "In ")))
    return Listing(markers, shown)
