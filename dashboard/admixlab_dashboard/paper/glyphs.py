"""Each kind of Bokeh glyph, drawn by matplotlib. A painter returns what stands for its layer in a legend."""

from collections.abc import Callable
from typing import Any

import numpy as np
from bokeh.core.property.vectorization import Field, Value
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap, to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

MOST_VECTOR_DOTS = 5000  # more become pixels, or an editor could not open the file
MARKERS = {"circle": "o", "square": "s", "diamond": "d", "triangle": "^", "inverted_triangle": "v"}


class Layer:
    """A Bokeh renderer's properties as plain values and columns. `scale` is the points to a pixel."""

    def __init__(self, renderer: Any, scale: float) -> None:
        self.glyph, self._data, self._scale = renderer.glyph, renderer.data_source.data, scale

    def __getitem__(self, name: str) -> Any:
        given = getattr(self.glyph, name)
        if isinstance(given, Value):
            return given.value
        column = given.field if isinstance(given, Field) else given
        return self._data[column] if isinstance(column, str) and column in self._data else given

    def points(self, name: str) -> Any:
        return np.asarray(self[name], float) * self._scale

    def colour(self, part: str) -> Any:
        colour = self[f"{part}_color"]
        return "none" if colour is None else to_rgba(colour, self[f"{part}_alpha"])

    def places(self, x: str = "x", y: str = "y") -> Any:
        return np.column_stack([np.asarray(self[x], float), np.asarray(self[y], float)])

    @property
    def stroke(self) -> dict[str, Any]:
        dash = self["line_dash"]
        style = "solid" if not dash or dash == "solid" else (0, (4, 3))
        return {
            "color": self.colour("line"),
            "linewidth": float(self.points("line_width")),
            "linestyle": style,
        }


def _line(axes: Axes, layer: Layer) -> Any:
    return axes.plot(*layer.places().T, **layer.stroke, solid_capstyle="butt")[0]


def _areas(axes: Axes, layer: Layer) -> Any:
    corners = layer.places()
    pieces = np.split(corners, np.flatnonzero(np.isnan(corners).any(axis=1)))
    outlines = [piece[np.isfinite(piece).all(axis=1)] for piece in pieces]
    fill = {"facecolor": layer.colour("fill"), "linewidth": 0}
    axes.add_collection(PolyCollection([outline for outline in outlines if len(outline)], **fill))
    return Patch(**fill)


def _dots(axes: Axes, layer: Layer) -> Any:
    places = layer.places()
    return axes.plot(
        *places.T,
        linestyle="none",
        marker=MARKERS[layer["marker"]],
        markersize=float(layer.points("size")),
        markerfacecolor=layer.colour("fill"),
        markeredgecolor=layer.colour("line"),
        markeredgewidth=float(layer.points("line_width")),
        rasterized=len(places) > MOST_VECTOR_DOTS,
    )[0]


def _strokes(axes: Axes, layer: Layer) -> Any:
    ends = np.stack([layer.places("x0", "y0"), layer.places("x1", "y1")], axis=1)
    axes.add_collection(LineCollection(list(ends), **layer.stroke))
    return Line2D([], [], **layer.stroke)


def _texts(axes: Axes, layer: Layer) -> None:
    style = {
        "color": layer.colour("text"),
        "ha": layer["text_align"],
        "va": "center_baseline",
        "style": "italic" if layer["text_font_style"] == "italic" else "normal",
    }
    for (x, y), text in zip(layer.places(), layer["text"], strict=True):
        axes.text(x, y, text, clip_on=True, in_layout=False, **style)


def _image(axes: Axes, layer: Layer) -> Any:
    (image,), (x,), (y,), (width,), (height,) = (layer[name] for name in ("image", "x", "y", "dw", "dh"))
    colours = layer.glyph.color_mapper
    return axes.imshow(
        image,
        ListedColormap(list(colours.palette)),
        vmin=colours.low,
        vmax=colours.high,
        extent=(x, x + width, y, y + height),
        origin="lower",
        aspect="auto",
        interpolation="none",
    )


PAINTERS: dict[str, Callable[[Axes, Layer], Any]] = {
    "Line": _line,
    "Patch": _areas,
    "Scatter": _dots,
    "Segment": _strokes,
    "Text": _texts,
    "Image": _image,
}
