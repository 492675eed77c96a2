"""Association and polygenic scores. However many variants there are, a plot holds what a screen can show."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import Floats, Integers
from admixlab.variants.gwas_result import GENOME_WIDE_P, Gwas
from admixlab.variants.scores import PolygenicScore
from admixlab_dashboard.formatting import fixed, number, sentence
from admixlab_dashboard.plots.figure import Figure, Listing
from admixlab_dashboard.plots.scan import LOG_P
from admixlab_dashboard.plots.style import (
    ACCENT,
    FONTS,
    GREY,
    SERIES,
    ancestry_colours,
    band,
    dots,
    framed,
    hover,
    line,
    padded,
    rule,
)

CELLS = (500, 100)  # across and up; a dot is wider than a cell
STRONG_P, MOST_STRONG = 1e-5, 20_000
EXACT_RANKS, SPACED_RANKS = 500, 1000
GAP = 0.004  # of the genome, between chromosomes
BINS = 50


def tests_of(ancestries: tuple[str, ...]) -> dict[str, str]:
    """The columns of p, by their names in words."""
    tests = {"Shared effect": "p", "Joint: any ancestry": "p_joint", "Heterogeneity": "p_heterogeneity"}
    return tests | {f"Effect in {name}": f"p_{name}" for name in ancestries}


def log_p(p: Any) -> Floats:
    return -np.log10(np.asarray(p, float).clip(1e-300))


def variant_names(table: pd.DataFrame) -> pd.Series:
    """A variant with no id goes by its place."""
    ids = table["id"].astype(object)
    return ids.mask(ids.isin([".", ""]), table["chrom"].astype(str) + ":" + table["bp"].astype(str))


def one_to_a_cell(x: Any, y: Any, cells: tuple[int, int]) -> Integers:
    """The position of one point in each occupied cell of a grid over them all, in one pass."""
    cell = np.zeros(len(x), np.int64)
    for values, count in zip(map(np.asarray, (x, y)), cells, strict=True):
        scale = (count - 1) / (np.ptp(values) or 1)
        cell = cell * count + ((values - values.min()) * scale).astype(np.int64)
    last = np.full(cells[0] * cells[1], -1)
    last[cell] = np.arange(len(cell))
    return np.sort(last[last >= 0])


@dataclass(frozen=True, eq=False)
class Thinned:
    """One `test` of a `gwas`, for drawing: some rows as `points`, and the `quantiles` of p.

    Only the strong signals among the points have an id and alleles.
    """

    gwas: Gwas
    test: str
    tested: int
    points: pd.DataFrame
    chromosomes: pd.DataFrame  # by name, their `start` and `end` in x
    quantiles: pd.DataFrame
    inflation: float | None
    hits: pd.DataFrame

    @property
    def name(self) -> str:
        return next(name for name, test in tests_of(self.gwas.ancestries).items() if test == self.test)


def thinned(gwas: Gwas, test: str = "p") -> Thinned:
    """Every strong signal, and one variant for each spot of the plot. This is the slow part of drawing."""
    names, codes, bp, p, firsts = _places_and_p(gwas, test)
    ends = pd.Series(bp).groupby(codes).agg(["min", "max"]).to_numpy() / 1e6
    lengths = ends[:, 1] - ends[:, 0]
    starts = np.cumsum(np.append(0, lengths[:-1] + GAP * lengths.sum())) + ends[0, 0] * (len(names) == 1)
    rows = np.flatnonzero(~np.isnan(p))
    x, y = bp[rows] / 1e6 + (starts - ends[:, 0])[codes[rows]], log_p(p[rows])
    ranked = np.sort(y)[::-1]
    strong = y >= max([-np.log10(STRONG_P), *ranked[MOST_STRONG : MOST_STRONG + 1] + 1e-9])
    kept = np.arange(len(rows))
    if len(rows) > MOST_STRONG:
        kept = np.union1d(np.flatnonzero(strong), one_to_a_cell(x, y, CELLS))
    own = rows[kept]
    columns = {"chrom": np.array(names)[codes[own]], "bp": bp[own], test: p[own]}
    points = pd.DataFrame(columns | {"x": x[kept], "y": y[kept], "odd": codes[own] % 2 == 1}, own)
    named = pd.Series(rows[strong]).groupby(np.searchsorted(firsts, rows[strong], "right") - 1)
    wanted = {block: each.to_numpy() - firsts[block] for block, each in named}
    points = points.join(gwas.stored.rows(wanted, ["id", "ref", "alt"]))
    chromosomes = pd.DataFrame({"start": starts, "end": starts + lengths}, names)
    inflation = gwas.inflation.get(test)
    return Thinned(gwas, test, len(rows), points, chromosomes, _quantiles(ranked), inflation, gwas.hits)


def _places_and_p(gwas: Gwas, test: str) -> tuple[list[str], Integers, Integers, Floats, list[int]]:
    """The chromosomes; each variant's number among them, bp and p; and the first row of each block."""
    numbers: dict[str, int] = {}
    parts, firsts = [], []
    for block in gwas.blocks(["chrom", "bp", test]):
        codes, names = pd.factorize(block["chrom"])
        own = np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int16)
        parts.append((own[codes], block["bp"].to_numpy(), block[test].to_numpy(float)))
        firsts.append(block.index.start)
    codes, bp, p = map(np.concatenate, zip(*parts, strict=True))
    return list(numbers), codes, bp, p, firsts


def _quantiles(ranked: Floats) -> pd.DataFrame:
    count = len(ranked)
    spaced = np.geomspace(1, max(count, 1), SPACED_RANKS).round().astype(int)
    ranks = np.union1d(np.arange(1, EXACT_RANKS + 1), spaced)
    ranks = ranks[ranks <= count]
    return pd.DataFrame(
        {"rank": ranks, "expected": log_p((ranks - 0.5) / count), "observed": ranked[ranks - 1]}
    )


def manhattan(drawn: Thinned) -> Figure:
    """Manhattan plot: each variant's test, given local ancestry. Click a signal to fine-map it."""
    points, chromosomes, threshold = drawn.points, drawn.chromosomes, -np.log10(GENOME_WIDE_P)
    span = padded(chromosomes["start"], chromosomes["end"], margin=0.008)
    strong = points["id"].notna()
    tips = hover(("Variant", "@name"), ("p", "@p"))
    layers = []
    for odd, colour in ((False, ACCENT), (True, GREY)):
        weak = points.loc[(points["odd"] == odd) & ~strong, ["x", "y"]]
        layers.append(dots(weak.astype(np.float32), colour, size=4, line_width=0))
    named = points[strong]
    named = named[["x", "y"]].assign(name=variant_names(named), p=named[drawn.test].map("{:.1e}".format))
    label = "Strong signals" * bool(len(named))
    layers.append(dots(named, SERIES[2], label, ["name", "p"], size=6, line_width=0, **tips))
    layers.append(rule(span, threshold, f"Genome-wide threshold, {GENOME_WIDE_P:g}"))
    axis: dict[str, Any] = {"x": f"Position on chromosome {chromosomes.index[0]} (Mb)"}
    if len(chromosomes) > 1:
        ticks = list(zip(chromosomes.mean(axis=1), chromosomes.index, strict=True))
        axis = {"x": "Chromosome", "xticks": ticks, "fontsize": FONTS | {"xticks": "10px"}}
    limits = 0, padded(0, threshold, points["y"])[1]
    plot = framed(layers, y=LOG_P, height=320, xlim=span, ylim=limits, **axis)
    caption = f"{drawn.gwas.trait}, {drawn.name[0].lower()}{drawn.name[1:]}: {drawn.tested:,} variants."
    if len(points) < drawn.tested:
        whole = not (points.loc[~strong, drawn.test] < STRONG_P).any()
        kept = f"all with p under {STRONG_P:g}" if whole else "the strongest"
        caption += f" {len(points):,} are drawn: {kept}, and one for each spot of the plot."
    return Figure(plot, points.drop(columns=["x", "y", "odd"]), caption)


def variant_at(drawn: Thinned, x: float, y: float) -> pd.Series:
    """The variant drawn nearest to a click, on a plot three times as wide as it is high."""
    points = drawn.points
    across, up = ((points[axis] - at) / (np.ptp(points[axis]) or 1) for axis, at in (("x", x), ("y", y)))
    return points.iloc[np.argmin(np.hypot(3 * across, up))]


def variant_qq(drawn: Thinned) -> Figure:
    """QQ plot of variants: their p against that of no effect. A rise along its whole length is inflation."""
    table = drawn.quantiles
    reach = 0, padded(0, table["expected"])[1]
    points = {"x": table["expected"].to_numpy(), "y": table["observed"].to_numpy()}
    layers = [rule(reach, reach), dots(points, ACCENT, size=4)]
    limits = 0, padded(reach, table["observed"])[1]
    plot = framed(layers, f"Expected {LOG_P}", f"Observed {LOG_P}", 300, xlim=reach, ylim=limits)
    return Figure(plot, table, f"{drawn.name}: inflation factor {fixed(drawn.inflation)}")


def hit_table(drawn: Thinned) -> Listing:
    """Hits: the best variant within 1 Mb, where the shared or joint p is under 5e-8. Click one."""
    hits = drawn.hits
    columns = {"Variant": variant_names(hits), "Chr.": hits["chrom"], "Mb": (hits["bp"] / 1e6).map(fixed)}
    columns["Log odds" if drawn.gwas.cases else "Effect"] = hits["beta"]
    tests = {"p": "p", "Joint p": "p_joint"}
    columns |= {name: hits[test].map(lambda p: number(p, 2)) for name, test in tests.items()}
    return Listing(hits, pd.DataFrame(columns), "" if len(hits) else "No variant passes.")


def untested_table(gwas: Gwas) -> Listing:
    """Not tested: records that were left out, and variants that lack one of the tests, with the reasons."""
    names = {test: name for name, test in tests_of(gwas.ancestries).items()}
    groups = {"All": gwas.left_out} | {names[test]: reasons for test, reasons in gwas.untested.items()}
    rows = [(test, sentence(why), count) for test, own in groups.items() for why, count in own.items()]
    table = pd.DataFrame(rows, columns=["Test", "Reason", "Variants"])
    return Listing(table, table, "" if rows else "Every variant has every test.")


def gwas_facts(drawn: Thinned) -> list[tuple[str, str, str]]:
    gwas = drawn.gwas
    groups = "quantitative trait" if gwas.cases is None else f"{gwas.cases:,} cases"
    return [
        ("People", f"{gwas.people:,}", groups),
        ("Variants", f"{gwas.variants:,}", f"{drawn.tested:,} have this test"),
        ("Inflation", fixed(drawn.inflation), "1 if the test is calibrated"),
        ("Hits", f"{len(drawn.hits):,}", f"{gwas.trait}, at p under {GENOME_WIDE_P:g}"),
    ]


def polygenic_scores(score: PolygenicScore) -> Figure:
    """Polygenic scores: over people, whole and on each ancestry. A part grows with its proportion."""
    table = score.table
    parts = [name.removeprefix("score_") for name in table.columns[1:]]
    edges = np.histogram_bin_edges(table.to_numpy(), BINS)
    x, counts = edges.repeat(2)[1:-1], [np.histogram(table[name], edges)[0].repeat(2) for name in table]
    layers = [band([(x, 0, counts[0])], GREY, "Whole score", alpha=0.45)]
    for (name, colour), own in zip(ancestry_colours(parts).items(), counts[1:], strict=True):
        layers.append(line(x, own, colour, f"On {name}"))
    plot = framed(layers, "Score", "People", 300, xlim=padded(edges), ylim=(0, padded(0, *counts)[1]))
    return Figure(plot, table.reset_index(), f"{score.name or 'The score'}, in {len(table):,} people")


def weight_counts(score: PolygenicScore) -> Listing:
    """Weights: how many were read and used, and why any were dropped."""
    table = pd.DataFrame({"What": map(sentence, score.counts), "Count": score.counts.values()})
    return Listing(table, table)
