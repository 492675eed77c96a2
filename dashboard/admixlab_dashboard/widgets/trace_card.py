"""A trace that grows while the chains run."""

from typing import Any

from admixlab_dashboard.plots import sampler
from admixlab_dashboard.widgets.card import PlotCard
from admixlab_dashboard.widgets.drawing import span

ROOM = 0.15  # of the span of a trace


class TraceCard(PlotCard):
    """While a fit runs, new points go straight to the browser: HoloViews would slow the fit."""

    def __init__(self, title: str, help_line: str, *controls: Any) -> None:
        super().__init__(sampler.trace, *controls, wide=False)
        self.heading.param.update(title=title, help=help_line)
        self._frame: Any = None
        self._limits = (0.0, 0.0)

    def draw(self) -> bool:
        assert self._wanted is not None
        values, label, burn_in, length, pinned = self._wanted
        steps, chains = sampler.chain_points(values)
        low, high = sampler.trace_limits(chains, pinned)
        frame = (len(values), label, burn_in, max(length, values.shape[1]), pinned)
        if frame != self._frame or self._drawn is None:
            self._frame, self._limits = frame, (low, high)
            return super().draw()
        self._drawn = self._wanted
        # Moving an axis undoes its zoom, so it moves only when it must, and then leaves room to grow.
        start, end = self._limits
        if not (start <= low and high <= end and end - start < 2 * (high - low)):
            self._limits = low - ROOM * (high - low), high + ROOM * (high - low)
        figure = self.plot.drawing.figure
        sources = [renderer.data_source for renderer in figure.renderers if hasattr(renderer, "data_source")]
        points = {source: {"data": {"x": steps, "y": y}} for source, y in zip(sources, chains, strict=False)}
        self.plot.change(points | {figure.y_range: span(*self._limits)})
        return False

    def _download(self, label: str) -> None:
        self.figure = sampler.trace(*self._drawn or ())
        self._table = self.figure.table
        super()._download(label)
