"""Estimates of heritability side by side, over traits and cohorts."""

from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from admixlab.h2.result import LABELS, Heritability
from admixlab.meta_analysis.heritability import with_scale
from admixlab.meta_analysis.result import Meta
from admixlab_dashboard.formatting import bare_names, fixed, interval, number
from admixlab_dashboard.plots.figure import Figure
from admixlab_dashboard.plots.heritability import H2, TOO_SMALL
from admixlab_dashboard.plots.style import ACCENT, GREY, dots, framed, padded, rule, strokes

HEADLINES = ["h2_liability", "h2", "h2_local", "h2_snp_liability", "h2_snp"]  # the first that is known stands
COLUMNS = ["name", "value", "se", "low", "high", "key", "scale", "kind", "i2", "p_heterogeneity"]
COLUMNS += ["too_small"]
POOLED = "Each cohort has the interval by which it is weighed: 1.96 standard errors on each side."
MARKS = {
    "estimate": (ACCENT, "square", 9),
    "combined": (ACCENT, "diamond", 16),
    "pinned": (GREY, "square", 9),
}
LONGEST_NAME = 24


def forest_rows(
    result: Heritability | None, every: Any = None, pinned: Any = None, meta: Any = None
) -> pd.DataFrame:
    """This trait's estimates, then the pinned one's, other traits' and other cohorts'."""
    parts = [_own(result)] if result else []
    if pinned:
        parts.append(_headline(_own(pinned, "pinned")).assign(kind="pinned"))
    if every:
        parts += [
            _headline(_own(each)) for each in every.values() if not result or each.trait != result.trait
        ]
    if meta:
        labels = _labels(meta)
        parts += [_cohorts(rows, labels, result) for _, rows in meta.forest().groupby("trait", sort=False)]
    return pd.concat(parts, ignore_index=True).reindex(columns=COLUMNS)


def _own(result: Heritability, whose: str = "") -> pd.DataFrame:
    rows = with_scale(result.forest(), [result.trait] if result.case_share else [])
    return _named(rows.assign(whose=whose, kind="estimate", too_small=result.too_small))


def _headline(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of one estimate: the best of those that most cohorts have."""
    counts = rows["key"].value_counts()
    return rows[
        rows["key"] == max(dict.fromkeys([*HEADLINES, *counts.index]), key=lambda key: counts.get(key, 0))
    ]


def cohort_notes(meta: Meta) -> list[str]:
    """Its notes, which name each cohort as the plot does."""
    notes = list(meta.notes)
    for name, label in _labels(meta).items():
        notes = [label + note.removeprefix(name) if note.startswith(f"{name}: ") else note for note in notes]
    return notes


def _labels(meta: Meta) -> dict[str, str]:
    """A cohort goes by its file's name, with its folder if it must."""
    paths = {name: PurePath(bare_names(name)).parts for name in meta.forest()["cohort"]}
    depth = 1 if len({parts[-1:] for parts in paths.values()}) == len(paths) else 2
    return {name: "/".join(parts[-depth:])[-LONGEST_NAME:] for name, parts in paths.items()}


def _cohorts(rows: pd.DataFrame, labels: dict[str, str], own: Heritability | None) -> pd.DataFrame:
    rows = _headline(rows[rows["cohorts"] != 1])  # one cohort alone is no combination
    whose = rows["cohort"].map(labels)
    pooled = rows["cohorts"].notna()
    if own:
        here = np.isclose(rows["value"], own.estimate_keys().get(rows["key"].iloc[0]) or np.nan, 1e-6, 0)
        whose = whose.mask(here & ~pooled, "this cohort")
    return _named(rows.assign(whose=whose, kind=np.where(pooled, "combined", "estimate")))


def _named(rows: pd.DataFrame) -> pd.DataFrame:
    def name(row: pd.Series) -> str:
        scale = ", observed scale" if row.get("scale") == "observed" else ""
        whose = ", ".join(filter(None, [row["trait"][:LONGEST_NAME], row["whose"]]))
        return f"{whose}: {LABELS[row['key']]}{scale}"

    return rows.assign(name=[name(row) for _, row in rows.iterrows()])


def forest(table: pd.DataFrame) -> Figure:
    """Forest plot: estimates with 95% intervals, over traits and cohorts."""
    labels: list[str] = []
    places = []
    for row in table.itertuples():
        places.append(-len(labels))
        labels.append(f"{row.name}   {fixed(row.value, 3)} ({interval(row.low, row.high, 3)})")
        if pd.notna(row.p_heterogeneity):
            labels.append(
                f"Heterogeneity: I\N{SUPERSCRIPT TWO} {row.i2:.0%}, p {number(row.p_heterogeneity, 2)}"
            )
    limits = (0.4 - len(labels), 0.6)
    layers = [rule(0, limits, dash="solid")]
    for kind, rows in table.assign(x=table["value"], y=places).groupby("kind"):
        colour, marker, size = MARKS[kind]
        layers.append(strokes(rows["low"], rows["y"], rows["high"], rows["y"], colour, line_width=2))
        layers.append(dots(rows[["x", "y"]], colour, size=size, marker=marker))
    plot = framed(
        layers,
        f"Heritability ({H2}), with 95% interval",
        "",
        80 + 26 * len(labels),
        yticks=[(-place, label) for place, label in enumerate(labels)],
        xlim=padded(0, table["low"], table["high"]),
        ylim=limits,
    )
    said = {TOO_SMALL: table["too_small"].eq(True).any(), POOLED: table["kind"].eq("combined").any()}
    return Figure(plot, table, " ".join(text for text, applies in said.items() if applies))
