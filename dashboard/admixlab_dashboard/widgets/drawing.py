"""A plot as JSON for the browser, and new numbers for it, which cost far less than drawing it again."""

import json
from typing import Any

import holoviews as hv
from bokeh.core.serialization import Serializer
from bokeh.models import FixedTicker

from admixlab_dashboard.plots.figure import as_json, rendered
from admixlab_dashboard.state.result import same

PLAIN_LAYERS = (hv.Curve, hv.Area, hv.Scatter, hv.Segments, hv.Labels)
MOVABLE = ("xlim", "ylim", "xlabel", "yticks")

Changes = dict[Any, dict[str, Any]]  # new attributes, by Bokeh model


class Drawing:
    def __init__(self, plot: Any) -> None:
        self._drawn, self._look = rendered(plot), _look(plot)
        self.figure = self._drawn.state
        self.json = as_json(self.figure)

    def changes_for(self, plot: Any) -> Changes | None:
        """What turns this into the overlay `plot`. None if they differ in more than data and `MOVABLE`."""
        if not same(self._look, _look(plot)) or any(type(layer) not in PLAIN_LAYERS for layer in plot):
            return None
        figure, options = self.figure, _options(plot)
        changes = {
            figure.x_range: _span(*options["xlim"]),
            figure.y_range: _span(*options["ylim"]),
            figure.xaxis[0]: {"axis_label": options["xlabel"]},
        }
        if isinstance(figure.yaxis[0].ticker, FixedTicker):
            changes[figure.yaxis[0].ticker] = {"ticks": [place for place, _ in options["yticks"]]}
            changes[figure.yaxis[0]] = {"major_label_overrides": dict(options["yticks"])}
        for drawn, layer in zip(self._drawn.subplots.values(), plot, strict=True):
            data = drawn.get_data(layer, {}, dict(_options(layer, "style")))[0]
            if set(data) != set(drawn.handles["source"].data):
                return None
            changes[drawn.handles["source"]] = {"data": data}
        return changes


def _span(start: float, end: float) -> dict[str, float]:
    return {"start": start, "end": end, "reset_start": start, "reset_end": end}


def encoded(changes: Changes) -> dict[str, str]:
    encode = Serializer(deferred=False).encode
    return {
        model.id: json.dumps({name: encode(value) for name, value in attributes.items()})
        for model, attributes in changes.items()
    }


def _options(plot: Any, group: str = "plot") -> dict[str, Any]:
    return hv.Store.lookup_options("bokeh", plot, group).kwargs


def _look(overlay: Any) -> list[Any]:
    frame = {name: name in MOVABLE or value for name, value in _options(overlay).items()}
    return [list(overlay.keys()), frame, *(_options(layer, "style") for layer in overlay)]
