"""New numbers for a plot that is on screen, written straight to Bokeh.

Each update through HoloViews walks every model of the page, and makes the browser lay the legend out again.
"""

from typing import Any

import holoviews as hv

from admixlab_dashboard.state.result import same

PLAIN_LAYERS = (hv.Curve, hv.Area, hv.Scatter, hv.Segments, hv.Labels)


def options_of(plot: Any, group: str = "plot") -> dict[str, Any]:
    return hv.Store.lookup_options("bokeh", plot, group).kwargs


def move_axis(axis: Any, start: float, end: float) -> None:
    axis.update(start=start, end=end, reset_start=start, reset_end=end)


def refill(on_screen: Any, before: Any, after: Any) -> bool:
    """Show the overlay `after`, if only its data and limits differ from `before`. Otherwise return False."""
    options = options_of(after)
    limits: list[Any] = [options.get("xlim"), options.get("ylim")]
    if not all(limit and None not in limit for limit in limits) or not same(_look(before), _look(after)):
        return False
    if any(options.get(name) for name in ("invert_axes", "invert_xaxis", "invert_yaxis")):
        return False
    updates = []
    for drawn, layer in zip(on_screen.subplots.values(), after, strict=True):
        if type(layer) not in PLAIN_LAYERS:
            return False
        source, data = drawn.handles["source"], drawn.get_data(layer, {}, dict(options_of(layer, "style")))[0]
        if set(data) != set(source.data):
            return False
        updates.append((source, data))
    for source, data in updates:
        source.data = data
    for axis, limit in zip((on_screen.state.x_range, on_screen.state.y_range), limits, strict=True):
        move_axis(axis, *limit)
    on_screen.push()
    return True


def _look(overlay: Any) -> list[Any]:
    frame = {name: value for name, value in options_of(overlay).items() if name not in ("xlim", "ylim")}
    return [frame, *(options_of(layer, "style") for layer in overlay)]
