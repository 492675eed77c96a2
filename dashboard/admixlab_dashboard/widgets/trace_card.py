"""A trace that grows while the chains run."""

from typing import Any

import numpy as np

from admixlab_dashboard.plots import sampler
from admixlab_dashboard.widgets.card import PlotCard
from admixlab_dashboard.widgets.in_place import move_axis

ROOM = 0.15  # of the span of a trace


class TraceCard(PlotCard):
    """While a fit runs, new points go straight to Bokeh's data sources: HoloViews would slow the fit."""

    def __init__(self, title: str, help_line: str, *controls: Any) -> None:
        super().__init__(sampler.trace, *controls, wide=False)
        self.heading.param.update(title=title, help=help_line)
        self._frame: Any = None

    def draw(self) -> bool:
        assert self._wanted is not None
        values, label, burn_in, length, pinned = self._wanted
        frame = (len(values), label, burn_in, max(length, values.shape[1]), pinned)
        growing = self._copies > 0 if length else self._copies == 1  # at the end, every copy catches up
        if frame != self._frame or self._drawn is None or not growing:
            self._frame = frame
            return super().draw()
        self._drawn = self._wanted
        self._grow(*sampler.chain_points(values), pinned)
        if not length:
            self.figure = sampler.trace(*self._wanted)
            self._keep_for_later_copies(self.figure.plot)
        return False

    def _grow(self, steps: Any, drawn: Any, pinned: float | None) -> None:
        figure = self._on_screen.state
        sources = [renderer.data_source for renderer in figure.renderers if hasattr(renderer, "data_source")]
        for source, chain in zip(sources, drawn, strict=False):
            known = len(source.data["x"])
            if not known or not np.array_equal(
                [source.data["x"], source.data["y"]], [steps[:known], chain[:known]]
            ):
                source.data = {"x": steps, "y": chain}
            elif known < len(steps):
                source.stream({"x": steps[known:], "y": chain[known:]})
        _keep_in_sight(figure.y_range, *sampler.trace_limits(drawn, pinned))
        self._on_screen.push()

    def _download(self, label: str) -> None:
        self.figure = sampler.trace(*self._drawn or ())
        self._table = self.figure.table
        super()._download(label)


def _keep_in_sight(axis: Any, low: float, high: float) -> None:
    """Moving an axis lays its plot out again, so it moves only when it must, and then leaves room to grow."""
    start, end, span = axis.reset_start, axis.reset_end, high - low
    if start <= low and high <= end and end - start < 2 * span:
        return
    move_axis(axis, low - ROOM * span, high + ROOM * span)
