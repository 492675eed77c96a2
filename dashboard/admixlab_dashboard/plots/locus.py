"""One fine-mapped region, in the manner of LocusZoom: the admixture signal, the variants and the genes."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from admixlab.core.genes import Genes
from admixlab.fine_mapping.lead import lead_variant
from admixlab.fine_mapping.result import FineMap
from admixlab.fine_mapping.signal import NO_SIGNAL_P
from admixlab.runtime.arrays import Floats
from admixlab.runtime.wording import listed
from admixlab_dashboard.formatting import ABSENT, fixed, number
from admixlab_dashboard.plots.figure import Figure
from admixlab_dashboard.plots.scan import LOG_P
from admixlab_dashboard.plots.style import (
    ACCENT,
    GREY,
    SERIES,
    band,
    broken,
    dots,
    framed,
    hover,
    line,
    rule,
    strokes,
)
from admixlab_dashboard.plots.variants import log_p, one_to_a_cell, variant_names

CONTEXT = 0.15  # of the region's width, on each side: a peak's interval holds only its flat top
R2 = "r\N{SUPERSCRIPT TWO}"
# LocusZoom's five bins of r2, by their upper ends, in hues that also read on a dark page.
LD_COLOURS = {0.2: "#4F74C2", 0.4: "#56C1E0", 0.6: "#5CB85C", 0.8: "#EEA236", 1: "#D43F3A"}
LEAD, IMPLICATED = "#A64FD0", SERIES[2]
SET_OUTLINES = {"square": 13, "triangle": 19, "inverted_triangle": 19, "diamond": 22}  # and their sizes
NAME_ABOVE = 19
GENE_ROWS = 4
LETTER = 0.0095  # of the plot's width
MOST_DOTS, CELLS = 3000, (600, 100)


@dataclass(frozen=True)
class Lane:
    """A panel from `floor` up, `height` high in about pixels, for values from 0 to `top` in `steps` ticks."""

    title: str
    floor: float
    height: float
    top: float = 1
    steps: int = 1

    def y(self, values: Any) -> Floats:
        return self.floor + self.height * np.asarray(values, float) / self.top

    @property
    def levels(self) -> Floats:
        return np.linspace(0, self.top, self.steps + 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The title is the tick halfway up, so that it stays through a zoom. `steps` is odd."""
        values = [(float(self.y(level)), f"{level:g}") for level in self.levels]
        title = "\n".join(
            row + "\N{NO-BREAK SPACE}" * 7 for row in self.title.splitlines()
        )  # clears the values
        return [*values, (self.floor + self.height / 2, title)]


def regional_plot(
    found: FineMap,
    scan: Any = None,
    genes: Genes | None = None,
    colour: str = ACCENT,
    region: int = 1,
    chosen: int | None = None,
) -> Figure:
    """Regional plot: the admixture signal, each variant's test and probability, and genes. Click a variant.

    `region` is its number in `found`, and `chosen` the label of a row of its table to ring.
    """
    place, table = _region(found, region)
    room = CONTEXT * max(place["end_bp"] - place["start_bp"], 1000)
    span = max(place["start_bp"] - room, 0) / 1e6, (place["end_bp"] + room) / 1e6
    points, lead = _points(table), focus(found, region)
    tests, pips = _variant_lanes(points)
    lanes, layers = [pips, tests], _variant_layers(points, tests, pips, lead, chosen)
    if scan is not None:
        signal, curves = _signal_layers(scan, place, span, colour)
        lanes, layers = [*lanes, signal], [*layers, *curves]
    ticks, bottom = [tick for lane in lanes for tick in lane.ticks], 8.0
    shown = genes_near(genes, place["chrom"], span[0] * 1e6, span[1] * 1e6)
    if len(shown):
        implicated = set(table.loc[table["credible_set"].notna(), "gene"])
        track, bottom = _gene_layers(shown, implicated, focus_bp(found, region) / 1e6, span)
        layers, ticks = [*layers, *track], [*ticks, Lane("Genes", bottom, -bottom).ticks[-1]]
    limits = bottom, lanes[-1].floor + lanes[-1].height + 10
    ends = [place["start_bp"] / 1e6, place["end_bp"] / 1e6]
    shade = band([(ends, *lane.y([0, lane.top])) for lane in lanes], GREY, alpha=0.07)
    x, y = broken((span, level) for lane in lanes for level in lane.y(lane.levels))
    grid = line(x, y, GREY, line_width=0.7, alpha=0.35)
    build = f", {found.build}" if found.build else ""
    plot = framed(
        [shade, grid, *layers],
        f"Position on chromosome {place['chrom']} (Mb{build})",
        "",
        height=int(limits[1] - limits[0]) + 145,
        legend_cols=len(LD_COLOURS),
        zoom_y=False,
        xlim=span,
        ylim=limits,
        yticks=sorted(ticks),
    )
    return Figure(plot, table, _caption(found, scan, place, points["name"].get(lead)))


def focus(found: FineMap, region: int = 1) -> int | None:
    """The label of the first credible set's lead variant; without a set, of the one with the least p."""
    sets = found.credible_sets
    return lead_variant(_region(found, region)[1], sets[sets["region"] == region])


def lead_of(found: FineMap, credible_set: int) -> int | None:
    own = found.credible_sets[found.credible_sets["credible_set"] == credible_set]
    return lead_variant(_region(found, own["region"].iloc[0])[1], own)


def focus_bp(found: FineMap, region: int = 1) -> int:
    """The first credible set's lead variant, or else the top of the admixture signal."""
    leads = found.credible_sets.loc[found.credible_sets["region"] == region, "bp"]
    return int(leads.iloc[0] if len(leads) else _region(found, region)[0]["bp"])


def nearest_variant(found: FineMap, mb: float, y: float, region: int = 1) -> int | None:
    """The label of the variant drawn nearest to a click."""
    points = _points(_region(found, region)[1])
    if points.empty:
        return None
    tests, pips = _variant_lanes(points)
    heights = tests.y(points["score"]), pips.y(points["pip"])
    across = 700 * (points["x"].to_numpy() - mb) / (np.ptp(points["x"]) or 1)
    return int(points.index[np.fmin(*(np.hypot(across, height - y) for height in heights)).argmin()])


def genes_near(genes: Genes | None, chrom: str, start: float, end: float) -> pd.DataFrame:
    table = genes.table if genes else pd.DataFrame(columns=["chrom", "start_bp", "end_bp", "name"])
    return table[(table["chrom"] == chrom) & (table["end_bp"] >= start) & (table["start_bp"] <= end)]


def _region(found: FineMap, region: int) -> tuple[pd.Series, pd.DataFrame]:
    return found.regions.set_index("region").loc[region], found.table[found.table["region"] == region]


def _points(table: pd.DataFrame) -> pd.DataFrame:
    columns = {"x": table["bp"] / 1e6, "score": log_p(table["p"]), "name": variant_names(table)}
    return table.reindex(columns=["p", "pip", "credible_set", "lead_r2"]).assign(**columns)


def _round_top(*values: Any) -> float:
    """Three round steps that reach all the values."""
    step = np.nanmax(np.concatenate([[3.0], *map(np.ravel, values)])) / 3
    unit = 10 ** np.floor(np.log10(step))
    return float(3 * unit * next(each for each in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if each * unit >= step))


def _variant_lanes(points: pd.DataFrame) -> tuple[Lane, Lane]:
    return Lane(f"Variants\n{LOG_P}", 100, 150, _round_top(points["score"]), 3), Lane("PIP", 20, 55)


def _variant_layers(
    points: pd.DataFrame,
    tests: Lane,
    pips: Lane,
    lead: int | None,
    chosen: int | None,
) -> list[Any]:
    """A variant is drawn in both lanes, by one layer, so that the legend hides both."""
    fields = {"Variant": "@name", "Mb": "@x{0.000000}", "p": "@p", "PIP": "@pip{0.000}"}
    tips = hover(*fields.items(), (f"{R2} with the lead", "@lead_r2{0.00}"))

    def drawn(rows: pd.DataFrame, colour: str, label: str, **style: Any) -> Any:
        both = pd.concat([rows.assign(y=tests.y(rows["score"])), rows.assign(y=pips.y(rows["pip"]))])
        both = both.dropna(subset="y")
        both = both.iloc[one_to_a_cell(both["x"], both["y"], CELLS)] if len(rows) > MOST_DOTS else both
        both = both.assign(p=[number(p, 2) for p in both["p"]]).drop(columns="credible_set")
        return dots(both, colour, label, ["name", "p", "pip", "lead_r2"], **style)

    others, filled = points[points.index != lead], {"line_width": 0, **tips}
    size, layers = 5 if len(points) > 300 else 8, []
    bins = np.digitize(others["lead_r2"].fillna(0), list(LD_COLOURS)[:-1])
    for order, (top, colour) in enumerate(LD_COLOURS.items()):
        label = f"{R2} {top - 0.2:g} to {top:g}" if order in bins else ""
        layers.append(drawn(others[bins == order], colour, label, size=size, **filled))
    layers.append(
        drawn(points[points.index == lead], LEAD, "Lead variant", size=15, marker="diamond", **filled)
    )
    for (number_of_set, members), marker in zip(points.groupby("credible_set"), cycle(SET_OUTLINES)):
        outline = {"marker": marker, "size": SET_OUTLINES[marker], "fill_alpha": 0, "line_width": 1.3}
        layers.append(drawn(members, GREY, f"Credible set {number_of_set}", **outline))
        best = members.loc[[lead if lead in members.index else members["pip"].idxmax()]]
        above = tests.y(best["score"].fillna(0)) + NAME_ABOVE  # those in LD with it lie to its sides
        layers.append(_texts(best["x"], above, best["name"].str[:20], LEAD if lead in best.index else GREY))
    if chosen in points.index:
        layers.append(drawn(points.loc[[chosen]], GREY, "", size=23, fill_alpha=0, line_width=1))
    return layers


def _signal_layers(
    scan: Any, place: pd.Series, span: tuple[float, float], colour: str
) -> tuple[Lane, list[Any]]:
    loci = scan.table[scan.table["chrom"] == place["chrom"]]
    mb, scores = loci["bp"].to_numpy() / 1e6, log_p(loci[scan.leading_p])
    x = np.concatenate([span[:1], mb[(mb > span[0]) & (mb < span[1])], span[1:]]).clip(mb[0], mb[-1])
    scores, threshold = np.interp(x, mb, scores), -np.log10(scan.leading_threshold)
    after = log_p([place["p_after"]])
    lane = Lane(f"Admixture\n{LOG_P}", 285, 105, _round_top(scores, threshold, after), 3)
    tested = "All ancestries" if scan.joint else f"{scan.ancestry} ancestry"
    layers = [
        band([(x, lane.floor, lane.y(scores))], colour, alpha=0.15),
        line(x, lane.y(scores), colour, tested, line_width=2),
        rule(span, lane.y(threshold), "Threshold"),
    ]
    if NO_SIGNAL_P > place["p_before"] != place["p_after"] and np.isfinite(after[0]):
        point = {"x": [place["bp"] / 1e6], "y": lane.y(after)}
        layers.append(dots(point, colour, "Given the sets", size=11, marker="inverted_triangle"))
    return lane, layers


def _gene_layers(
    genes: pd.DataFrame, implicated: set[str], centre: float, span: tuple[float, float]
) -> tuple[list[Any], float]:
    """The track, and its lower edge. Genes that no row has room to name share a last row."""
    start, end = (np.clip(genes[side].to_numpy(float) / 1e6, *span) for side in ("start_bp", "end_bp"))
    names, width = genes["name"].astype(str).str[:20].to_numpy(), span[1] - span[0]
    marked, half = genes["name"].isin(implicated).to_numpy(), np.array(list(map(len, names))) / 2 + 1
    half = half * LETTER * width
    middle = np.clip((start + end) / 2, span[0] + half, span[1] - half)
    left, right = np.minimum(start, middle - half), np.maximum(end, middle + half)
    row = np.full(len(genes), GENE_ROWS)
    for gene in np.lexsort([np.maximum(start - centre, centre - end), ~marked]):
        taken = set(row[(left < right[gene]) & (right > left[gene])])
        row[gene] = min(set(range(GENE_ROWS)) - taken, default=GENE_ROWS)
    y, named = -14.0 - 24 * row + 10 * (row == GENE_ROWS), row < GENE_ROWS
    end = np.maximum(end, start + width / 600)
    layers = []
    for own, colour in ((~marked, GREY), (marked, IMPLICATED)):
        layers.append(strokes(start[own], y[own], end[own], y[own], colour, line_width=5))
        own = own & named
        layers.append(_texts(middle[own], y[own] + 10, names[own], colour, text_font_style="italic"))
    spots = {"x": (start + end) / 2, "y": y, "name": genes["name"].to_numpy(str)}
    layers.append(dots(spots, GREY, "", ["name"], size=8, alpha=0, **hover(("Gene", "@name"))))
    return layers, float(y.min()) - 12


def _texts(x: Any, y: Any, texts: Any, colour: str, **options: Any) -> Any:
    return hv.Labels((x, y, np.asarray(texts, object)), ["x", "y"], "text").opts(
        text_color=colour, text_font_size="11px", text_align="center", backend="bokeh", **options
    )


def _caption(found: FineMap, scan: Any, place: pd.Series, lead: str | None) -> str:
    ends = f"{place['start_bp'] / 1e6:.2f} to {place['end_bp'] / 1e6:.2f} Mb"
    text = f"{found.trait}: {place['variants']:,} variants were fine-mapped, from {ends} (shaded)."
    if lead:
        text += f" Colours are LD with {lead[:28]} in these people."
    if place["variants"] > MOST_DOTS:
        text += " Where they overlap, one is drawn."
    if scan is not None and scan.settings.get("condition"):
        text += " The curve is the scan's, which is conditioned; the fine-mapping is not."
    return text


def finemap_facts(found: FineMap, region: int = 1) -> list[tuple[str, str, str]]:
    place, sets = _region(found, region)[0], found.credible_sets[found.credible_sets["region"] == region]
    facts = [("Credible sets", str(len(sets)), f"among {place['variants']:,} variants")]
    if len(sets):
        first = sets.iloc[0]
        facts.append(("Lead variant", str(first["lead"])[:24], f"PIP {fixed(first['pip'])}"))
        if first["genes"]:
            others = (
                f"also {listed(first['genes'][1:], 2)}" if first["genes"][1:] else "may not be its target"
            )
            facts.append(("Nearest gene", first["genes"][0], others))
    explained = f"{place['explained']:.0%}" if place["p_before"] < NO_SIGNAL_P else ABSENT
    return [
        *facts,
        ("Signal explained", explained, f"of the effect of {place['ancestry']} ancestry"),
        ("Untyped cause", fixed(place["untyped"]), "its probability"),
    ]
