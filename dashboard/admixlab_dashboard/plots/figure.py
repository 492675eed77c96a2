"""What a plot function returns, and how Bokeh draws it."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import bokeh
import holoviews as hv
import holoviews.plotting.bokeh  # registers the backend
import pandas as pd
from bokeh.core.serialization import Serializer
from bokeh.document import Document
from bokeh.themes import Theme

from admixlab_dashboard.formatting import as_text

# HoloViews keeps every plot's options in one global store, which two threads must not write at once.
DRAWING = threading.RLock()

LINES = "#858B98"
# The browser gives text the colour of the page's.
THEME = Theme(
    json={
        "attrs": {
            "Plot": {"background_fill_color": None, "border_fill_color": None},
            "Axis": {
                "axis_label_text_font_style": "normal",
                "axis_label_text_color": "grey",
                "axis_line_color": LINES,
                "major_tick_line_color": LINES,
                "minor_tick_line_color": None,
                "major_tick_in": 0,
            },
            "Legend": {
                "background_fill_alpha": 0,
                "inactive_fill_color": LINES,
                "inactive_fill_alpha": 0.35,
                "label_text_font_size": "12px",
                "spacing": 14,
            },
            "BaseColorBar": {"title_text_font_style": "normal", "background_fill_alpha": 0},
        }
    }
)


def rendered(plot: Any) -> Any:
    """HoloViews' record of the drawn plot, whose `state` is the Bokeh figure."""
    drawn = hv.renderer("bokeh").get_plot(plot)
    drawn.document = None  # or the current document would hold it for as long as it lasts
    return drawn


def as_json(figure: Any) -> str:
    """A document of one plot. Bokeh's `to_json` would add every widget's class, which outweighs it."""
    document = Document(theme=THEME)
    document.add_root(figure)
    config, roots = Serializer(deferred=False).encode([document.config, document.roots])
    return json.dumps({"version": bokeh.__version__, "title": "", "config": config, "roots": roots})


@dataclass(frozen=True, eq=False, repr=False)
class Figure:
    """A HoloViews `plot`, the `table` of its numbers, and a `caption` about these data.

    The `title` is drawn on paper, where there is no card to say whose figure it is.
    """

    plot: Any
    table: pd.DataFrame
    caption: str = ""
    title: str = ""

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        from admixlab_dashboard.notebook import shown

        return shown(self.plot, include, exclude)


@dataclass(frozen=True, eq=False)
class Listing:
    """The whole `table` for download, and what is `shown` of it, where the `marked` rows stand out."""

    table: pd.DataFrame
    shown: pd.DataFrame
    caption: str = ""
    marked: tuple[Any, ...] = ()

    def _repr_html_(self) -> str:
        return as_text(self.shown).to_html(index=False, border=0)


Plotter = Callable[..., Figure]


def title_and_help(function: Callable[..., Any]) -> tuple[str, str]:
    """A plot function's doc string starts with "Title: one line of help."."""
    title, help_line = " ".join(str(function.__doc__).split("\n\n")[0].split()).split(": ", 1)
    return title, help_line[:1].upper() + help_line[1:]
