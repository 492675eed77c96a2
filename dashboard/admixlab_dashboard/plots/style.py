"""Colours and axes that every plot shares. All colours read on both a light and a dark page."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.models import HoverTool, NoOverlap

import admixlab_dashboard.plots.figure  # noqa: F401  (registers the backend that options are checked against)
from admixlab.core.genome import chromosome_slices
from admixlab.runtime.arrays import Array, Floats

# Ancestries have Okabe and Ito's colour-blind-safe palette, its blue lightened for dark pages.
# Other series never use those colours.
ANCESTRY_PALETTE = ["#E69F00", "#1484CF", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442"]
# A run may have 24 ancestries, and no palette of that size is safe. Most of these are Kelly's.
ANCESTRY_PALETTE += [
    "#875692",
    "#BE0032",
    "#8DB600",
    "#882D17",
    "#C2B280",
    "#F99379",
    "#00C2C7",
    "#B3446C",
    "#2B7A2B",
]
ANCESTRY_PALETTE += ["#C9A0FF", "#7A6A00", "#2F4FD8", "#FF4FC3", "#8FE39A", "#0B6E7A", "#FFC9DE", "#A9714B"]
USUAL_ANCESTRIES = ["AFR", "EUR", "AMR", "EAS", "SAS"]
SERIES = ["#6F63C4", "#44AA99", "#CC6677", "#999933", "#88CCEE", "#AA4499"]
ACCENT = SERIES[0]
GREY = "#858B98"
TRUTH = "#D6455D"
FONTS = {"labels": "13px", "ticks": "12px"}  # or an update would bring the sizes of another theme
TOOLS = ["box_zoom", "pan", "reset"]  # not the wheel, which scrolls the page
SIDEWAYS_TOOLS = ["xbox_zoom", "xpan", "reset"]


def ancestry_colours(names: Sequence[str]) -> dict[str, str]:
    """The usual continental names always get the same colour; others take the rest in alphabetical order."""
    usual = dict(zip(USUAL_ANCESTRIES, ANCESTRY_PALETTE, strict=False))
    taken = {name: usual[name] for name in names if name in usual}
    free = cycle(colour for colour in ANCESTRY_PALETTE if colour not in taken.values())
    colours = taken | {name: next(free) for name in sorted(names) if name not in taken}
    return {name: colours[name] for name in names}


def framed(
    layers: Iterable[Any], x: str, y: str, height: int = 280, *, zoom_y: bool = True, **options: Any
) -> Any:
    """The layers on one pair of axes."""
    tools = TOOLS if zoom_y else SIDEWAYS_TOOLS
    defaults = {
        "responsive": True,
        "framewise": True,
        "shared_axes": False,
        "show_title": False,
        "fontsize": FONTS,
        "toolbar": "right",
        "legend_position": "top",
        "legend_opts": {
            "location": "top_left",
            "margin": 0,
            "padding": 6,
            "border_line_width": 0,
            "click_policy": "hide",
        },
        "autohide_toolbar": True,
        "active_tools": tools[:1],
        "backend_opts": {
            "plot.toolbar.logo": None,
            "plot.outline_line_color": None,
            "plot.output_backend": "canvas",  # plots are small, and WebGL is very slow without a GPU
        },
        "default_tools": tools,
        "hooks": [_space_labels],
    }
    overlay = hv.Overlay(
        [layer.opts(framewise=True, default_tools=tools, backend="bokeh") for layer in layers]
    )
    return overlay.opts(xlabel=x, ylabel=y, height=height, backend="bokeh", **defaults | options)


def _space_labels(drawn: Any, _: Any) -> None:
    """Leave out a label that would touch the one before, as those of short chromosomes do."""
    drawn.state.xaxis.major_label_policy = NoOverlap(min_distance=3)


def hover(*rows: tuple[str, str], **options: Any) -> dict[str, Any]:
    """Options that give a layer a tooltip. Bokeh shows the values of its fields as text."""
    return {"tools": [HoverTool(tooltips=list(rows), visible=False, **options)]}


def broken(pieces: Iterable[Sequence[Any]]) -> tuple[Array, ...]:
    """Pieces of (x, y, ...) joined with gaps, so that one layer can draw many curves or areas."""
    gap = np.full(1, np.nan)
    columns = zip(*(np.broadcast_arrays(*piece) for piece in pieces), strict=True)
    return tuple(
        np.concatenate([part for piece in column for part in (piece, gap)])[:-1].astype(np.float32)
        for column in columns
    )


def band(pieces: Iterable[Sequence[Any]], colour: str, label: str = "", alpha: float = 1) -> Any:
    """Filled areas, each given as (x, bottom, top)."""
    return hv.Area(broken(pieces), vdims=["y", "top"], label=label).opts(
        color=colour, fill_alpha=alpha, line_alpha=0, backend="bokeh"
    )


def line(x: Any, y: Any, colour: str, label: str = "", **options: Any) -> Any:
    return hv.Curve((x, y), label=label).opts(color=colour, backend="bokeh", **{"line_width": 1.6} | options)


def rule(x: Any, y: Any, label: str = "", colour: str = GREY, dash: str = "dashed") -> Any:
    """A straight reference line. Either coordinate may be one number."""
    x, y = np.broadcast_arrays(x, y)
    return line(x, y, colour, label, line_dash=dash, line_width=1.2)


def dots(data: Any, colour: str, label: str = "", fields: Sequence[str] = (), **options: Any) -> Any:
    """Points at columns `x` and `y`. `fields` are further columns, for tooltips."""
    return hv.Scatter(data, "x", ["y", *fields], label=label).opts(
        color=colour, backend="bokeh", **{"size": 6} | options
    )


def strokes(x0: Any, y0: Any, x1: Any, y1: Any, colour: str, label: str = "", **options: Any) -> Any:
    ends = tuple(np.asarray(values, float) for values in np.broadcast_arrays(x0, y0, x1, y1))
    return hv.Segments(ends, ["x", "y", "x1", "y1"], label=label).opts(
        color=colour, backend="bokeh", **options
    )


def padded(*values: Any, margin: float = 0.06) -> tuple[float, float]:
    """Limits that hold all the finite values."""
    pooled = np.concatenate([np.ravel(np.asarray(part, float)) for part in values])
    finite = pooled[np.isfinite(pooled)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 1)
    room = (high - low or 1) * margin
    return float(low - room), float(high + room)


class GenomeAxis:
    """Chromosomes end to end, in cM."""

    def __init__(self, loci: pd.DataFrame) -> None:
        self.rows = chromosome_slices(loci)
        cm = loci["cm"].to_numpy()
        self._first = {chrom: cm[rows][0] for chrom, rows in self.rows.items()}
        lengths = np.array([np.ptp(cm[rows]) + 1 for rows in self.rows.values()])
        self._edges = np.concatenate([[0], np.cumsum(lengths)])
        self._shift = {
            chrom: self._edges[index] - self._first[chrom] for index, chrom in enumerate(self.rows)
        }

    def x(self, loci: pd.DataFrame) -> Floats:
        return loci["cm"].to_numpy(float) + loci["chrom"].astype(str).map(self._shift).to_numpy(float)

    def locus(self, x: float) -> tuple[str, float]:
        """The chromosome and cM at `x`."""
        index = np.clip(np.searchsorted(self._edges, x) - 1, 0, len(self.rows) - 1)
        chrom = list(self.rows)[index]
        return chrom, float(x - self._shift[chrom])

    def curve(self, loci: pd.DataFrame, values: Any, colour: str, label: str = "", **options: Any) -> Any:
        x, y = self.x(loci), np.asarray(values, float)
        x, y = broken((x[rows], y[rows]) for rows in chromosome_slices(loci).values())
        return line(x, y, colour, label, line_width=1.3, **options)

    @property
    def span(self) -> tuple[float, float]:
        return 0, float(self._edges[-1])

    def framed(
        self, layers: list[Any], y: str, limits: tuple[float, float], shaded: bool = True, **options: Any
    ) -> Any:
        """The layers over a shade on every other chromosome, or else with lines between chromosomes."""
        starts, ends = self._edges[:-1], self._edges[1:]
        if len(self.rows) == 1:
            ((chrom, shift),) = self._shift.items()
            marks = np.arange(0, ends[0] - shift, 25)
            ticks, label = [(cm + shift, f"{cm:.0f}") for cm in marks], f"Position on chromosome {chrom} (cM)"
        else:
            ticks = list(zip((starts + ends) / 2, self.rows, strict=True))
            label = "Chromosome (width in proportion to cM)"
            shade = [([start, end], *limits) for start, end in zip(starts[1::2], ends[1::2], strict=True)]
            borders = strokes(starts[1:], limits[0], starts[1:], limits[1], GREY)
            layers = [band(shade, GREY, alpha=0.1), *layers] if shaded else [*layers, borders]
        return framed(
            layers,
            label,
            y,
            xticks=ticks,
            xlim=self.span,
            ylim=limits,
            fontsize=FONTS | {"xticks": "10px"},
            **options,
        )
