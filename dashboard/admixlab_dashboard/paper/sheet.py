"""A figure at a journal's size. matplotlib draws the very layers and axes that Bokeh draws on the page."""

import io
import textwrap
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.figure
import matplotlib.style
from bokeh.models import ColorBar, FixedTicker, LogScale
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from admixlab.core.settings.figures import PaperSettings
from admixlab_dashboard.paper.glyphs import PAINTERS, Layer
from admixlab_dashboard.plots.figure import DRAWING, Figure, rendered

COLUMNS = {"single": 89, "double": 183}  # mm
MM_TO_AN_INCH, POINTS_TO_AN_INCH = 25.4, 72
TICKS_TO_AN_INCH = {"x": 1.2, "y": 2}
LABELS_WIDTH, LETTER_WIDTH = 0.62, 0.53  # at most, of a figure's width; on average, of the font's size
PAGE_FONT = 12  # pixels
# With no date, a figure that is drawn again is the same file.
METADATA: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "png": {},
    "pdf": {"CreationDate": None},
}
STYLE = {
    "font.family": ["sans-serif", "DejaVu Sans"],
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "text.parse_math": False,  # a $ in an id or a trait is a $
    "svg.fonttype": "none",
    "svg.hashsalt": "admixlab",
    "pdf.fonttype": 42,  # TrueType, since journals refuse Type 3
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-9, 9),
    **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width"], 0.5),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size", "xtick.major.pad", "ytick.major.pad"], 2.5),
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.5,
}


@dataclass(frozen=True)
class OnScreen:
    """The limits that a reader has zoomed to, and the layers that they have hidden, by position."""

    x: tuple[float, float] | None = None
    y: tuple[float, float] | None = None
    hidden: Collection[int] = ()


class Sheet(matplotlib.figure.Figure):
    """A matplotlib figure that keeps its style, whenever it is saved."""

    def __init__(self, figure: Figure, paper: PaperSettings, seen: OnScreen | None = None) -> None:
        self._paper, seen = paper, seen or OnScreen()
        scale = paper.font_size / PAGE_FONT
        with self._styled():
            plot = rendered(figure.plot).state
            width = paper.width or COLUMNS.get(paper.column, COLUMNS["double"])
            height = paper.height or round(plot.height * scale / POINTS_TO_AN_INCH * MM_TO_AN_INCH)
            super().__init__((width / MM_TO_AN_INCH, height / MM_TO_AN_INCH), layout="constrained")
            axes = self.add_subplot()
            symbols = {
                renderer: PAINTERS[type(renderer.glyph).__name__](axes, Layer(renderer, scale))
                for index, renderer in enumerate(plot.renderers)
                if index not in seen.hidden
            }
            for artist in [*axes.lines, *axes.collections, *axes.texts, *axes.images]:
                artist.set_zorder(1)  # so that each layer lies over those before it, whatever its kind
            _copy_axes(plot, axes, seen, self.get_size_inches())
            for bar in plot.select(type=ColorBar):
                self.colorbar(axes.images[0], label=bar.title, pad=0.01, aspect=25).outline.set_linewidth(0.5)
            self._add_legend(plot, symbols, figure.title)
            self._lay_out(axes)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with self._styled():
            super().savefig(*arguments, **options)

    def content(self, kind: str) -> bytes:
        """As an "svg", "png" or "pdf" file."""
        file = io.BytesIO()
        self.savefig(file, format=kind, metadata=METADATA[kind])
        return file.getvalue()

    def _repr_svg_(self) -> str:
        text = self.content("svg").decode()
        return text[text.index("<svg") :]

    @contextmanager
    def _styled(self) -> Iterator[None]:
        size = self._paper.font_size
        sizes = {"font.size": size, "axes.labelsize": size + 1, "legend.title_fontsize": size + 1}
        with DRAWING, matplotlib.style.context(["default", STYLE | sizes | {"savefig.dpi": self._paper.dpi}]):
            yield

    def _lay_out(self, axes: Axes) -> None:
        """Once, and not at each saving, since it costs more than the drawing."""
        engine = ConstrainedLayoutEngine()
        engine.execute(self)
        lacking = axes.yaxis.label.get_window_extent().height - axes.bbox.height
        if lacking > 0 and not self._paper.height:  # room for the whole title of the y axis
            self.set_figheight(self.get_figheight() + lacking / self.dpi)
            engine.execute(self)
        if axes.xaxis.label.get_window_extent().x1 > self.bbox.x1:
            axes.set_xlabel(axes.get_xlabel(), loc="right")
        _thin_labels(axes)
        _thin_texts(axes)
        self.set_layout_engine(None)

    def _add_legend(self, plot: Any, symbols: dict[Any, Any], title: str) -> None:
        """Above the axes and under the title, in as few rows as fit, which are about equally long."""
        items = [item for legend in plot.legend if legend.visible for item in legend.items]
        entries = {
            item.label.value: symbols[item.renderers[0]] for item in items if item.renderers[0] in symbols
        }
        if not entries:
            self.axes[0].set_title(title, loc="left", fontsize=self._paper.font_size + 1)
        for columns in dict.fromkeys(-(-len(entries) // rows) for rows in range(1, len(entries) + 1)):
            legend = self.legend(
                entries.values(),
                entries,
                loc="outside upper left",
                ncols=columns,
                title=title,
                alignment="left",
            )
            if columns == 1 or legend.get_window_extent().x1 < self.bbox.x1:
                break
            legend.remove()


def _copy_axes(plot: Any, axes: Axes, seen: OnScreen, size: Any) -> None:
    for name, axis, zoom, inches in zip("xy", (axes.xaxis, axes.yaxis), (seen.x, seen.y), size, strict=True):
        drawn, whole = getattr(plot, f"{name}axis")[0], getattr(plot, f"{name}_range")
        limits = zoom or (whole.start, whole.end)
        log = isinstance(getattr(plot, f"{name}_scale"), LogScale)
        axes.set(**{f"{name}scale": "log" if log else "linear", f"{name}label": drawn.axis_label})
        axis.set_minor_locator(NullLocator())
        if isinstance(drawn.ticker, FixedTicker):
            places = [place for place in drawn.ticker.ticks if min(limits) <= place <= max(limits)]
            labels = [drawn.major_label_overrides.get(place, f"{place:g}") for place in places]
            axis.set_ticks(places, [_wrapped(label, size[0]) for label in labels], linespacing=1)
        elif not log:  # matplotlib's own number of ticks would change with the layout, and undo it
            axis.set_major_locator(MaxNLocator(int(inches * TICKS_TO_AN_INCH[name]) + 2, steps=[1, 2, 5, 10]))
        if not isinstance(drawn.ticker, FixedTicker) and (log or max(map(abs, limits)) >= 10_000):
            axis.set_major_formatter(FuncFormatter(_with_commas))
        axes.set(**{f"{name}lim": limits})


def _wrapped(label: str, inches: float) -> str:
    """A forest's labels would leave a narrow figure no room."""
    letters = int(inches * POINTS_TO_AN_INCH / matplotlib.rcParams["font.size"] * LABELS_WIDTH / LETTER_WIDTH)
    parts = label.split("   ")  # a name, and its numbers
    return "\n".join(textwrap.fill(part, letters) for part in parts) if len(label) > letters else label


def _with_commas(value: float, _: int) -> str:
    return f"{value:,.12g}".replace("-", "\N{MINUS SIGN}")


def _thin_labels(axes: Axes) -> None:
    """Hide each label along the bottom that would touch the one before."""
    edge = -float("inf")
    for label in axes.get_xticklabels():
        box = label.get_window_extent()
        label.set_visible(bool(box.x0 > edge))
        edge = box.x1 + box.height / 3 if label.get_visible() else edge


def _thin_texts(axes: Axes) -> None:
    """A narrow figure has no room for every name, such as each gene's. Those of later layers stay."""
    kept: list[Any] = []
    for text in reversed(axes.texts):
        box = text.get_window_extent()
        whole = axes.bbox.x0 <= box.x0 and box.x1 <= axes.bbox.x1
        text.set_visible(bool(whole) and not box.count_overlaps(kept))
        kept += [box] * text.get_visible()
