"""A plot on the page."""

from collections.abc import Callable
from typing import Any

import param

from admixlab_dashboard.widgets.drawing import Drawing, encoded
from admixlab_dashboard.widgets.parts import PlainComponent, source


class Plot(PlainComponent):
    """A Bokeh document of its own. In the page's, each new plot would make all the others lay out again.

    `figure` and `changes` are all its state, so a copy in a later notebook cell shows the same.
    """

    figure = param.String()
    changes = param.Dict({})
    pixels = param.Integer(doc="The height.")
    _esm = source("shared.js", "plot.js")

    def __init__(self, on_tap: Callable[[float, float], None] | None, on_report: Callable[..., None]) -> None:
        super().__init__()
        self._on_tap, self._on_report = on_tap, on_report
        self.drawing: Any = None

    def show(self, plot: Any) -> bool:
        """True if it had to be drawn afresh."""
        if self.drawing and (changes := self.drawing.changes_for(plot)):
            self.changes = encoded(changes)
            return False
        self.drawing = Drawing(plot)
        self.param.update(figure=self.drawing.json, changes={}, pixels=self.drawing.figure.height)
        return True

    def clear(self) -> None:
        self.drawing = None
        self.param.update(figure="", changes={}, pixels=0)

    def ask_for_report(self, purpose: str) -> None:
        """The browser then calls `on_report` with `purpose`, its limits `x` and `y`, and what is `hidden`."""
        self._send_msg(purpose)

    def _handle_msg(self, message: list[float] | dict[str, Any]) -> None:
        if isinstance(message, dict):
            self._on_report(**message)
        elif self._on_tap:
            self._on_tap(*map(float, message))
