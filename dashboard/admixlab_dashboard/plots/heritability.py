"""Heritability."""

from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from admixlab.h2.liability import liability_factor
from admixlab.h2.result import PAPER_FSTC, Heritability
from admixlab.runtime.arrays import Floats
from admixlab_dashboard.formatting import fixed, interval, number
from admixlab_dashboard.plots.figure import Figure, Listing
from admixlab_dashboard.plots.style import (
    ACCENT,
    GREY,
    TRUTH,
    band,
    dots,
    framed,
    hover,
    line,
    padded,
    rule,
    strokes,
)

H2 = "h\N{SUPERSCRIPT TWO}"
REGION_COLUMNS = {
    "name": "Region",
    "chrom": "Chromosome",
    "cm": "Length (cM)",
    "h2": H2,
    "h2_se": f"s.e. of {H2}",
    "h2_local": f"{H2} of local ancestry",
    "h2_local_se": "Its s.e.",
    "p": "p",
}
TOO_SMALL = "The cohort is too small: its estimates serve only a meta-analysis."
LABEL = (0.022, 0.065)  # the room for a chromosome's name, as parts of the plot's width and height


def chromosomes_by_length(
    result: Heritability, truth: Any = None, pinned: Heritability | None = None
) -> Figure:
    """Heritability by chromosome: for a polygenic trait it grows with length. Bars are 95% intervals."""
    table, key = result.chromosomes, "h2" if result.fstc else "h2_local"
    cm, values, low, high = (table[name].to_numpy(float) for name in ("cm", key, f"{key}_low", f"{key}_high"))
    span = (0.0, cm.max() * 1.06)
    layers, extent, caption = [rule(span, 0, dash="solid")], [low, high, 0], ""
    if pinned and pinned.chromosomes[key].notna().any():
        extent.append(pinned.chromosomes[key])
        layers.append(dots({"x": pinned.chromosomes["cm"], "y": extent[-1]}, GREY, "Pinned", marker="square"))
    fits = result.length_fits()
    if len(fits):
        fit = fits.iloc[0]
        layers.append(line(span, fit["intercept"] + fit["slope"] * np.array(span), ACCENT, "Weighted fit"))
        slope = f"{number(100 * fit['slope'], 2)} ± {number(100 * fit['slope_se'], 2)}"
        caption = f"Slope {slope} per 100 cM, p {number(fit['p'], 2)}"
    if key == "h2" and (true := true_h2(truth, result)) is not None:
        layers.append(rule(span, true * np.array(span) / cm.sum(), f"True {H2}, spread by length", TRUTH))
    points = {"x": cm, "y": values, "chrom": table["chrom"].to_numpy(str)}
    tips = hover(("Chromosome", "@chrom"), ("Length (cM)", "@x{0}"), (H2, "@y{0.000}"))
    heights = _label_heights(cm, high, LABEL[0] * span[1], LABEL[1] * np.ptp(padded(*extent)))
    layers += [
        strokes(cm, low, cm, high, ACCENT, alpha=0.6, line_width=1.5),
        dots(points, ACCENT, "Chromosome", ["chrom"], size=8, **tips),
        hv.Labels(points | {"y": heights}, ["x", "y"], "chrom").opts(
            text_color=ACCENT, text_font_size="11px", backend="bokeh"
        ),
    ]
    label = (H2 if key == "h2" else f"{H2} of local ancestry") + _scale(result)
    plot = framed(layers, "Chromosome length (cM)", label, 340, xlim=span, ylim=padded(*extent, heights))
    return Figure(plot, table, TOO_SMALL if result.too_small else caption)


def _label_heights(x: Floats, tops: Floats, width: float, height: float) -> Floats:
    """Above each bar, and then up until clear of the other labels and bars."""
    heights = np.full(len(x), np.nan)
    for index in np.argsort(tops):
        apart = np.abs(x - x[index])
        level = np.fmax.reduce(tops[apart < width / 2]) + height / 2
        for taken in np.sort(heights[apart < width]):
            level = taken + height if abs(level - taken) < height else level
        heights[index] = level
    return heights


def _scale(result: Heritability) -> str:
    return ", observed scale" if result.case_share else ""


def sensitivity(result: Heritability, truth: Any = None) -> Figure:
    """Sensitivity to F_STC: selection on the causal variants would move F_STC, and the estimate with it."""
    centre = result.fstc or PAPER_FSTC
    table = result.sensitivity(np.geomspace(centre / 2, centre * 2, 25).tolist())
    fstc = table["fstc"].to_numpy()
    layers = [
        band([(fstc, table["h2_low"], table["h2_high"])], ACCENT, "95% interval", alpha=0.18),
        line(fstc, table["h2"], ACCENT),
    ]
    if result.fstc:
        layers.append(dots({"x": [result.fstc], "y": [result.h2]}, ACCENT, "In use", size=9))
    if (true := true_h2(truth, result)) is not None:
        layers.append(dots({"x": [truth.fstc], "y": [true]}, TRUTH, "Truth", size=11, marker="triangle"))
    limits = padded(0, table["h2_low"], table["h2_high"])
    plot = framed(layers, "F_STC", H2 + _scale(result), xlim=padded(fstc, margin=0), ylim=limits)
    return Figure(plot, table, TOO_SMALL * result.too_small)


def true_h2(truth: Any, result: Heritability) -> float | None:
    """On the scale that is drawn: for cases and controls, the observed one. `status` has only risk loci."""
    if not (truth and result.case_share):
        return truth.h2 if truth else None
    if result.trait == "status" or not truth.prevalence:
        return None
    status = (np.arange(result.n) < round(result.case_share * result.n)).astype(float)
    return truth.h2 / liability_factor(status, truth.prevalence, np.empty((result.n, 0)))


def haseman_elston(bins: pd.DataFrame, h2_local: float) -> Figure:
    """Haseman-Elston plot: pairs who share more local ancestry have more alike traits. Bars are one s.e."""
    x, y, error = (bins[name].to_numpy(float) for name in ("kinship", "product", "product_se"))
    span = padded(x)
    layers = [
        rule(span, 0, dash="solid"),
        strokes(x, y - error, x, y + error, ACCENT, alpha=0.45, line_width=1.5),
        dots({"x": x, "y": y}, ACCENT, "Pairs, in bins"),
        line(span, h2_local * np.array(span), ACCENT, f"Slope: {H2} of local ancestry"),
    ]
    limits = padded(y - error, y + error)
    return Figure(
        framed(layers, "Local-ancestry kinship", "Mean product of traits", xlim=span, ylim=limits), bins
    )


def region_table(result: Heritability) -> Listing:
    """Heritability by region: each region of the BED file, fitted by itself."""
    table = result.regions
    shown = table.filter(list(REGION_COLUMNS)).rename(columns=REGION_COLUMNS)
    return Listing(table, shown.dropna(axis=1, how="all"))


def heritability_facts(result: Heritability) -> list[tuple[str, str, str]]:
    names = {"h2": f"Total {H2}", "h2_local": f"{H2} of local ancestry", "h2_snp": f"SNP {H2}"}
    estimates = result.forest().set_index("key").sort_index(key=lambda keys: keys != "h2", kind="stable")
    facts = [
        (
            names.get(str(row.Index), row.label),
            fixed(row.value, 3),
            f"95% interval {interval(row.low, row.high, 3)}",
        )
        for row in estimates.itertuples()
    ]
    if result.too_small:
        needed = f"{result.n:,} people; it would take at least {result.people_needed:,}"
        facts = [("Verdict", "Cohort too small", needed)]
    together = result.conversion and result.conversion.heterozygosity
    proportion = (
        "all ancestries together" if together else f"{result.ancestry} proportion {fixed(result.theta)}"
    )
    return [
        *facts,
        ("F_STC", fixed(result.fstc, 3), proportion),
        ("People", f"{result.n:,}", f"{result.trait}, {result.method}"),
    ]
