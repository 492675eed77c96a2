"""Cards: a plot or a table, with its title, its line of help and its downloads."""

import re
from collections.abc import Callable
from typing import Any

import panel as pn

from admixlab.core.settings.figures import PaperSettings
from admixlab.io.writing import table_text
from admixlab_dashboard.plots.figure import DRAWING, Plotter, title_and_help
from admixlab_dashboard.state.result import same
from admixlab_dashboard.widgets.parts import MOST_ROWS, Heading, Table
from admixlab_dashboard.widgets.plot import Plot

BORDER = {"border": "1px solid rgba(128, 134, 148, 0.3)", "border-radius": "10px", "padding": "12px 14px"}

# A shelved layout keeps its width, so that its plots need no redrawing when it comes back.
SHELVED = {"height": "0", "overflow": "hidden", "visibility": "hidden"}
IN_VIEW = {"height": "auto", "overflow": "visible", "visibility": "inherit"}
# Out of the page's flow not even a height changes, so Bokeh lays nothing out again.
FLOATING = {
    "position": "absolute",
    "width": "100%",
    "top": "0",
    "visibility": "inherit",
    "padding-bottom": "24px",
}
FLOATING_SHELVED = FLOATING | {"top": "-100000px", "visibility": "hidden"}


def box(*parts: Any, wide: bool = True) -> pn.Column:
    """A bordered cell of a `grid`: a whole row, or a half."""
    place = {"flex": "1 1 100%" if wide else "1 1 max(340px, 40%)", "min-width": "0", "gap": "6px"}
    return pn.Column(
        *parts,
        styles=BORDER | place,
        css_classes=["card"],
        stylesheets=[":host { align-self: stretch !important; height: auto !important; }"],
        margin=0,
        sizing_mode="stretch_width",
    )


def grid(*cells: Any, gap: int = 12) -> pn.Row:
    """Cells side by side, on as many lines as they need. One with no `flex` style has a line to itself."""
    for cell in cells:
        cell.styles = {"flex": "1 1 100%", "min-width": "0"} | cell.styles
    styles = {"flex-wrap": "wrap", "gap": f"{gap}px", "align-content": "flex-start", "align-items": "stretch"}
    return pn.Row(*cells, styles=styles, margin=0, sizing_mode="stretch_width")


def stack(*parts: Any, gap: int = 10, **params: Any) -> pn.Column:
    return pn.Column(
        *parts, styles={"gap": f"{gap}px"}, **{"margin": 0} | params, sizing_mode="stretch_width"
    )


def reveal(layout: Any, shown: object = True) -> None:
    """Show or hide a layout or widget. A change of `visible` would have Bokeh lay out the whole page."""
    layout.styles = layout.styles | {"display": "flex" if shown else "none"}


class Card:
    """Shows what `function` makes of the arguments given to `show`, and calls it only when they change."""

    def __init__(self, function: Callable[..., Any], controls: Any, content: Any, wide: bool) -> None:
        self._content, self._function = content, function
        title, help_line = title_and_help(function)
        self.heading = Heading(self._download, title=title, help=help_line)
        self.layout = box(self.heading, *controls, content, wide=wide)
        reveal(self.layout, False)
        self._wanted: tuple[Any, ...] | None = None
        self._drawn: tuple[Any, ...] | None = None

    def use(self, function: Callable[..., Any]) -> None:
        if function is not self._function:
            self._function, self._drawn = function, None
            self.heading.title, self.heading.help = title_and_help(function)

    def show(self, *arguments: Any, when: bool = True, stale: bool = False) -> None:
        """The card is hidden while its first argument is None, and dimmed while it is `stale`."""
        self._wanted = arguments if when and arguments[0] is not None else None
        self.dim(stale)
        if self._wanted is None:
            reveal(self.layout, False)
            self._drawn = None

    def dim(self, stale: bool = True) -> None:
        self.layout.styles = self.layout.styles | {"opacity": "0.4" if stale else "1"}

    @property
    def due(self) -> bool:
        return self._wanted is not None and not same(self._wanted, self._drawn)

    def draw(self) -> bool:
        """Bring the card up to date, and say whether that was slow work."""
        self._drawn = self._wanted
        slow = self._draw(self._wanted or ())
        reveal(self.layout)
        self._content.visible = True
        return slow

    def result(self) -> Any:
        """The Figure or Listing on show."""
        with DRAWING:
            return self._function(*self._drawn or ())

    def fail(self, message: str) -> None:
        self.heading.caption, self._content.visible = message, False
        reveal(self.layout)

    def _draw(self, arguments: tuple[Any, ...]) -> bool:
        raise NotImplementedError

    def _file_name(self, suffix: str, whose: str = "") -> str:
        return re.sub(r"\W+", "-", f"{self.heading.title.lower()} {whose}").strip("-") + suffix

    def _download(self, label: str) -> None:
        self.heading.send_file(self._file_name(".tsv"), table_text(self.result().table).encode())


class TableCard(Card):
    """`function` returns a `Listing`."""

    def __init__(
        self,
        function: Callable[..., Any],
        *controls: Any,
        wide: bool = True,
        on_click: Callable[[Any, bool], None] | None = None,
    ) -> None:
        self._rows = Table(on_click)
        super().__init__(function, controls, self._rows, wide)

    def _draw(self, arguments: tuple[Any, ...]) -> bool:
        content = self._function(*arguments)
        self._rows.show(content.shown, content.marked)
        cut = f"The first {MOST_ROWS} of {len(content.shown):,} rows; Table has them all."
        caption = f"{content.caption}\n{cut}".strip() if len(content.shown) > MOST_ROWS else content.caption
        self.heading.param.update(caption=caption, downloads=["Table"] if len(content.table) else [])
        return False


class PlotCard(Card):
    """`function` returns a `Figure`."""

    def __init__(
        self,
        function: Plotter,
        *controls: Any,
        wide: bool = True,
        on_tap: Callable[[float, float], None] | None = None,
    ) -> None:
        self.plot = Plot(on_tap, self._send_picture)
        super().__init__(function, controls, self.plot, wide)
        self.heading.downloads = ["SVG", "PNG", "PDF", "Table"]
        self._column = "double" if wide else "single"

    def _draw(self, arguments: tuple[Any, ...]) -> bool:
        figure = self._function(*arguments)
        self.heading.caption = figure.caption
        return self.plot.show(figure.plot)

    def _download(self, label: str) -> None:
        if label == "Table":
            super()._download(label)
        else:
            self.plot.ask_for_report(label.lower())

    def _send_picture(self, purpose: str, **seen: Any) -> None:
        from admixlab_dashboard.paper.sheet import OnScreen, Sheet  # a page starts sooner without matplotlib

        figure = self.result()
        sheet = Sheet(figure, PaperSettings(column=self._column), OnScreen(**seen))
        self.heading.send_file(self._file_name(f".{purpose}", figure.title), sheet.content(purpose))


class Deck:
    """Shows one of several layouts. Each is made when it is first wanted, if not before.

    A `floating` deck switches faster, but takes no room of its own: it suits a page, and not a notebook.
    """

    def __init__(self, makers: dict[str, Callable[[], Any]], floating: bool = False) -> None:
        self._styles = (FLOATING, FLOATING_SHELVED) if floating else (IN_VIEW, SHELVED)
        self._makers = makers
        self._slots = {name: stack(gap=0) for name in makers}
        self.layout = stack(*self._slots.values(), gap=0)

    def show(self, chosen: str) -> None:
        for name, slot in self._slots.items():
            slot.styles = self._styles[name != chosen]
        self._make(chosen)

    @property
    def complete(self) -> bool:
        return all(map(len, self._slots.values()))

    def make_another(self) -> None:
        self._make(next(name for name, slot in self._slots.items() if not len(slot)))

    def _make(self, name: str) -> None:
        if not len(self._slots[name]):
            self._slots[name].append(self._makers[name]())
