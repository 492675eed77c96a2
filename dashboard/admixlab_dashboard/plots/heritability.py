"""Heritability."""

from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from admixlab.h2.result import PAPER_FSTC, Heritability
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
    if truth and key == "h2":
        layers.append(rule(span, truth.h2 * np.array(span) / cm.sum(), f"True {H2}, spread by length", TRUTH))
    points = {"x": cm, "y": values, "chrom": table["chrom"].to_numpy(str)}
    tips = hover(("Chromosome", "@chrom"), ("Length (cM)", "@x{0}"), (H2, "@y{0.000}"))
    layers += [
        strokes(cm, low, cm, high, ACCENT, alpha=0.6, line_width=1.5),
        dots(points, ACCENT, "Chromosome", ["chrom"], size=17, line_color="white", line_width=0.5, **tips),
        hv.Labels(points, ["x", "y"], "chrom").opts(
            text_color="white", text_font_size="10px", backend="bokeh"
        ),
    ]
    label = H2 if key == "h2" else f"{H2} of local ancestry"
    plot = framed(layers, "Chromosome length (cM)", label, 340, xlim=span, ylim=padded(*extent))
    return Figure(plot, table, caption)


def sensitivity(result: Heritability, truth: Any = None) -> Figure:
    """Sensitivity to F_STC: selection on the causal variants would move F_STC, and the estimate with it."""
    centre = result.fstc or PAPER_FSTC
    table = result.sensitivity(np.geomspace(centre / 2, centre * 2, 25).tolist())
    fstc = table["fstc"].to_numpy()
    layers = [
        band([(fstc, table["h2_low"], table["h2_high"])], ACCENT, "95% interval", alpha=0.18),
        line(fstc, table["h2"], ACCENT),
        dots(pd.DataFrame({"x": [result.fstc], "y": [result.h2]}, dtype=float), ACCENT, "In use", size=9),
    ]
    if truth:
        layers.append(dots({"x": [truth.fstc], "y": [truth.h2]}, TRUTH, "Truth", size=11, marker="triangle"))
    limits = padded(0, table["h2_low"], table["h2_high"])
    return Figure(framed(layers, "F_STC", H2, xlim=padded(fstc, margin=0), ylim=limits), table)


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


def forest_rows(
    result: Heritability, every: Any = None, pinned: Any = None, meta: Any = None
) -> pd.DataFrame:
    """This trait's estimates, then the pinned one's, other traits' and other cohorts'."""
    own = result.forest()
    parts = [own.assign(name=own["trait"] + ": " + own["label"])]
    key = "h2" if result.fstc else "h2_local"
    if pinned:
        parts.append(_named(pinned.forest(), key, "{trait}, pinned: {label}"))
    if every:
        others = every.forest()
        parts.append(_named(others[others["trait"] != result.trait], key, "{trait}: {label}"))
    if meta:
        parts.append(_named(meta.forest(), "h2", "{trait}, {cohort}"))
    return pd.concat(parts, ignore_index=True)[["name", "value", "se", "low", "high"]]


def _named(rows: pd.DataFrame, key: str, pattern: str) -> pd.DataFrame:
    rows = rows[rows["key"] == key]
    return rows.assign(name=[pattern.format(**row) for row in rows.to_dict("records")])


def forest(table: pd.DataFrame) -> Figure:
    """Forest plot: estimates with 95% intervals, over traits and cohorts."""
    rows, span = -np.arange(len(table)), padded(0, table["low"], table["high"])
    points = {"x": table["value"].to_numpy(), "y": rows, "name": table["name"].to_numpy(str)}
    limits = (0.4 - len(table), 0.6)
    layers = [
        rule(0, limits, dash="solid"),
        strokes(table["low"], rows, table["high"], rows, ACCENT, line_width=2),
        dots(
            points, ACCENT, "", ["name"], size=9, marker="square", **hover(("", "@name"), (H2, "@x{0.000}"))
        ),
    ]
    ticks = [(int(row), name[-60:]) for row, name in zip(rows, table["name"], strict=True)]
    plot = framed(
        layers, f"Heritability ({H2})", "", 80 + 26 * len(table), yticks=ticks, xlim=span, ylim=limits
    )
    return Figure(plot, table)


def region_table(result: Heritability) -> Listing:
    """Heritability by region: each region of the BED file, fitted by itself."""
    table = result.regions
    shown = table.filter(["name", "chrom", "cm", "h2", "h2_se", "h2_local", "h2_local_se", "p"])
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
        facts.insert(0, ("Verdict", "Cohort too small", needed))
    together = result.conversion and result.conversion.heterozygosity
    proportion = (
        "all ancestries together" if together else f"{result.ancestry} proportion {fixed(result.theta)}"
    )
    return [
        *facts,
        ("F_STC", fixed(result.fstc, 3), proportion),
        ("People", f"{result.n:,}", f"{result.trait}, {result.method}"),
    ]
