"""What fine-mapping found: its sets, variants and genes, and one variant in each ancestry."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.genes import Genes
from admixlab.fine_mapping.result import FineMap
from admixlab.runtime.wording import listed
from admixlab_dashboard.formatting import fixed, number
from admixlab_dashboard.plots.figure import Figure, Listing
from admixlab_dashboard.plots.locus import focus_bp, genes_near
from admixlab_dashboard.plots.style import (
    GREY,
    ancestry_colours,
    band,
    dots,
    framed,
    padded,
    rule,
    strokes,
)
from admixlab_dashboard.plots.variants import variant_names

LISTED = 8


def set_table(found: FineMap) -> Listing:
    """Credible sets: each holds one causal variant, with the coverage that was asked for. Click one."""
    sets = found.credible_sets
    shown = pd.DataFrame(
        {
            "Set": sets["credible_set"],
            "Lead variant": sets["lead"],
            "Position": sets["bp"],
            "PIP": sets["pip"].map(fixed),
            "Variants": sets["size"],
            "Probability of a typed cause": sets["probability"].map(fixed),
            "Least correlation": sets["purity"].map(fixed),
            "Only on ancestry": sets["acts_in"],
            "In or near": sets["genes"].map(lambda names: listed(names, 4) if names else None),
        }
    )
    joined = {name: [",".join(each or []) for each in sets[name]] for name in ("variants", "genes")}
    return Listing(sets.assign(**joined), shown.set_axis(sets["credible_set"]).dropna(axis=1, how="all"))


def variant_table(found: FineMap, chosen: int | None = None) -> Listing:
    """Likeliest variants: by their posterior inclusion probability (PIP), that of being causal. Click one."""
    best = found.table.sort_values(["pip", "p"], ascending=[False, True]).head(LISTED)
    shown = pd.DataFrame(
        {
            "Variant": variant_names(best),
            "PIP": best["pip"].map(lambda pip: fixed(pip, 3)),
            "p": best["p"].map(lambda p: number(p, 2)),
            "Set": best["credible_set"],
            "Gene": best["gene"],
        }
    )
    return Listing(found.table, shown.dropna(axis=1, how="all"), marked=(chosen,))


def gene_table(found: FineMap, genes: Genes, region: int = 1) -> Listing:
    """Genes: those in the region, nearest to the lead variant first, or else to the top of the peak."""
    place, bp = found.regions.set_index("region").loc[region], focus_bp(found, region)
    table = genes_near(genes, place["chrom"], place["start_bp"], place["end_bp"])
    distance = np.maximum(table["start_bp"] - bp, bp - table["end_bp"])
    table = table.assign(distance_bp=distance.clip(lower=0)).loc[distance.sort_values(kind="stable").index]
    shown = pd.DataFrame(
        {
            "Gene": table["name"],
            "Start (Mb)": (table["start_bp"] / 1e6).map(lambda mb: fixed(mb, 3)),
            "End (Mb)": (table["end_bp"] / 1e6).map(lambda mb: fixed(mb, 3)),
            "Distance (kb)": np.ceil(table["distance_bp"] / 1e3).astype(int),
        }
    )
    more = f"The nearest {LISTED} of {len(table):,}; Table has them all." * (len(table) > LISTED)
    return Listing(table, shown.head(LISTED), more if len(table) else "No gene lies in the region.")


def variant_frequencies(found: FineMap, variant: int) -> Figure:
    """Frequency by ancestry: of the chosen variant's ALT allele, on the haplotypes of each ancestry."""
    row, table = _by_ancestry(found, variant)
    table, colours = table.iloc[:-1], ancestry_colours(_ancestries(found))
    layers = [
        band([([0, frequency], -lane - 0.3, -lane + 0.3)], colours[name])
        for lane, (name, frequency) in enumerate(zip(table["ancestry"], table["af"].fillna(0), strict=True))
    ]
    names = [f"{each.ancestry}: {fixed(each.af, 3)}" for each in table.itertuples()]
    plot = _by_rows(layers, names, f"Frequency of {row['alt'][:12]}", (0, 1), len(table) + 1)
    place = f"{row['chrom']}:{row['bp']:,}, {row['ref'][:12]} to {row['alt'][:12]}"
    name = table["variant"].iloc[0]
    return Figure(plot, table[["variant", "ancestry", "af"]], f"{name} ({place})", title=name)


def variant_effects(found: FineMap, variant: int) -> Figure:
    """Effect by ancestry: of one ALT allele on each ancestry's haplotypes, with 95% intervals."""
    row, table = _by_ancestry(found, variant)
    low, high = table["beta"] - 1.96 * table["se"], table["beta"] + 1.96 * table["se"]
    colours = [*ancestry_colours(_ancestries(found)).values(), GREY]
    layers = [rule(0, (0.4 - len(table), 0.6), dash="solid")]
    for lane, colour in enumerate(colours):
        marker = "diamond" if lane == len(table) - 1 else "square"
        layers.append(strokes([low[lane]], -lane, high[lane], -lane, colour, line_width=2))
        layers.append(dots({"x": [table["beta"][lane]], "y": [-lane]}, colour, size=11, marker=marker))
    names = [
        f"{each.ancestry}: " + ("not tested" if pd.isna(each.p) else f"p {number(each.p, 2)}")
        for each in table.itertuples()
    ]
    label = f"{'Log odds ratio' if found.cases else 'Effect'} of {row['alt'][:12]} on {found.trait}"
    plot = _by_rows(layers, names, label, padded(0, low, high), len(table))
    caption = f"{table['variant'][0]}: heterogeneity p {number(row['p_heterogeneity'], 2)}"
    if pd.isna(row["p_heterogeneity"]):
        caption = f"{table['variant'][0]}: under two ancestries have a test, so none are compared"
    return Figure(plot, table.drop(columns="af"), caption, title=table["variant"].iloc[0])


def _ancestries(found: FineMap) -> list[str]:
    return [name.removeprefix("af_") for name in found.table if name.startswith("af_")]


def _by_ancestry(found: FineMap, variant: int) -> tuple[pd.Series, pd.DataFrame]:
    """The variant's row; and a row for each ancestry, and last for the effect that they share."""
    row, keys = found.table.loc[variant], ["af", "beta", "se", "p"]
    rows = [[name, *(row[f"{key}_{name}"] for key in keys)] for name in _ancestries(found)]
    table = pd.DataFrame([*rows, ["Shared", np.nan, *row[keys[1:]]]], columns=["ancestry", *keys])
    table.insert(0, "variant", variant_names(found.table.loc[[variant]]).iloc[0])
    return row, table


def _by_rows(
    layers: list[Any], names: Sequence[str], label: str, span: tuple[float, float], room: int
) -> Any:
    ticks = [(-lane, name) for lane, name in enumerate(names)]
    return framed(layers, label, "", 70 + 30 * room, yticks=ticks, xlim=span, ylim=(0.4 - len(names), 0.6))
