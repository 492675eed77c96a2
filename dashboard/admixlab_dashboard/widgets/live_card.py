"""A plot of the chains that can follow them as they run."""

from collections.abc import Callable
from typing import Any

import numpy as np
import param

from admixlab_dashboard.plots.figure import Plotter
from admixlab_dashboard.plots.sampler import ChainLines
from admixlab_dashboard.plots.style import SERIES
from admixlab_dashboard.widgets.card import PlotCard
from admixlab_dashboard.widgets.parts import PlainComponent, source


class Sketch(PlainComponent):
    """Lines on plain axes. Drawing them with Bokeh would take a quarter of the time of a short fit."""

    chains = param.Dict(None)
    _esm = source("shared.js", "sketch.js")

    def show(self, chains: ChainLines | None) -> None:
        self.chains = chains and {
            **chains._asdict(),
            "steps": chains.steps.tolist(),
            "lines": np.nan_to_num(chains.lines).tolist(),
            "colours": SERIES,
        }


class LiveCard(PlotCard):
    """While `live`, it sketches what `outline` makes of its arguments; after that it draws `function`."""

    def __init__(self, function: Plotter, outline: Callable[..., ChainLines], *controls: Any) -> None:
        self.sketch, self._outline, self._live = Sketch(), outline, False
        super().__init__(function, *controls, self.sketch, wide=False)

    def show(self, *arguments: Any, live: bool = False, **options: bool) -> None:
        if live != self._live:
            self._live, self._drawn = live, None
        super().show(*arguments, **options)

    def _draw(self, arguments: tuple[Any, ...]) -> bool:
        chains = self._outline(*arguments) if self._live else None
        self.sketch.show(chains)
        if chains is None:
            return super()._draw(arguments)
        self.heading.caption = chains.caption
        self.plot.clear()
        return False
