"""What every view shares: it follows the workbench, and redraws only what has changed."""

import asyncio
import threading
from collections.abc import Callable
from contextvars import copy_context
from functools import cached_property, partial
from typing import Any, TypeVar

import panel as pn
from panel.io.state import set_curdoc

from admixlab.core.run import Run
from admixlab_dashboard import delivery, notebook
from admixlab_dashboard.formatting import message_of
from admixlab_dashboard.plots.figure import DRAWING
from admixlab_dashboard.state.jobs import explained
from admixlab_dashboard.state.workbench import Workbench
from admixlab_dashboard.widgets.card import Card, grid, reveal, stack
from admixlab_dashboard.widgets.parts import Note, Ready

AnyCard = TypeVar("AnyCard", bound=Card)
SENDING = 0.015  # seconds for Panel to write out its queue, which it retries every 0.01
NO_RUN = "There is no run yet. Choose data in the Data view, and press Run."
UNFILLED = "This view fills once the kernel answers. If it stays empty, run its cell again."
NO_TRAIT = "These data have no trait. Choose a table of traits in the Data view."


class View(pn.viewable.Viewer):
    """`source` is a Workbench to share with other views, or anything that a Workbench opens.

    A subclass lays out its parts in `build`, and in `refresh` tells them what to show.
    """

    def __init__(self, source: Any = None, **choices: Any) -> None:
        super().__init__()
        self.state = source if isinstance(source, Workbench) else Workbench(source)
        self.state.choose(**choices)
        self.cards: list[Card] = []
        self.empty = Note(kind="empty")
        self._scheduled = False
        self._document: Any = None
        self._soon: Callable[..., Any] | None = None

    def build(self) -> list[Any]:
        raise NotImplementedError

    def refresh(self) -> None:
        raise NotImplementedError

    def card(self, card: AnyCard) -> AnyCard:
        self.cards.append(card)
        return card

    @cached_property
    def layout(self) -> Any:
        self.body = grid(*self.build())
        return stack(self.empty, self.body, gap=0)

    @property
    def run(self) -> Run:
        """The run on show, once `missing` has found one."""
        assert self.state.run is not None
        return self.state.run

    def is_empty(self, message: str | None) -> bool:
        """Show `message`, if there is one, in place of the whole view."""
        self.empty.text = message or ""
        reveal(self.body, not message)
        if message:
            for card in self.cards:
                card.show(None)
        return bool(message)

    def missing(self, trait: str | None = None) -> str | None:
        """What to do before this view has anything to show."""
        state = self.state
        if state.run is None:
            return "This view fills when the run ends, or when you press Stop." if state.running else NO_RUN
        return NO_TRAIT if trait and state.pheno is None and state.trait_name(trait) is None else None

    def update(self) -> bool:
        """Refresh, and draw up to one new plot, so that the page stays responsive. True if more remain."""
        self.refresh()
        for card in self.cards:
            if card.due and _draw(card):
                break
        waiting = [card for card in self.cards if card.due]
        for card in waiting:
            card.dim()  # until its turn, it still shows the earlier result
        return bool(waiting)

    def __panel__(self) -> Any:
        document = pn.state.curdoc
        if document and document.session_context:
            self._document = document
            unsubscribe = self.state.subscribe(self._schedule)
            document.on_session_destroyed(lambda _: unsubscribe())
            pn.state.onload(self._loaded)  # so that plots never delay the first paint
            layout = self.layout
            self.refresh()
            return layout
        # A notebook saves this frame alone. Each time that a browser draws it, it is filled from the state.
        frame = stack(Note(text=UNFILLED, kind="info"), gap=0)
        frame.append(Ready(partial(self._fill, frame)))
        if not notebook.is_running():
            frame[0] = self.layout
            while self.update():
                pass
        return frame

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        return notebook.shown(self.__panel__(), include, exclude)

    def _fill(self, frame: Any) -> None:
        if self._soon is None:
            self.state.subscribe(self._schedule)
            self.state.while_waiting.append(partial(self._tick_if_on, threading.current_thread()))
        self._start_drawing()
        layout = self.layout
        self.refresh()
        frame[0] = stack(layout, gap=0)  # a new part, since a reloaded page has none of the last one's models

    async def _loaded(self) -> None:
        """A coroutine, since Bokeh may run other callbacks off the event loop."""
        self._start_drawing()

    def _start_drawing(self) -> None:
        """Redraw on the thread that gets the browser's events, in its context and not in some job's."""
        self._soon = partial(asyncio.get_running_loop().call_soon_threadsafe, context=copy_context())
        self._schedule()

    def _schedule(self) -> None:
        if self._soon and not self._scheduled:
            self._scheduled = True
            self._soon(self._wake)

    def _wake(self) -> None:
        if self._document is None:
            self._tick()
        elif (context := self._document.session_context) and context.session.connection_count:
            self._document.add_next_tick_callback(self._tick_on_loop)
        else:  # a closed tab's session lingers for a while, and may yet reconnect
            self._scheduled = False

    def _tick_if_on(self, thread: threading.Thread) -> None:
        """A cell that waits holds up the event loop, and so must do its drawing."""
        if self._scheduled and thread is threading.current_thread():
            self._tick()

    async def _tick_on_loop(self) -> None:
        """Off the event loop, Panel ends a hold only later, and loses clicks that arrive in between."""
        with set_curdoc(self._document):
            self._tick()
        await asyncio.sleep(SENDING)  # or a new tab would reach the browser only after its first plot

    def _tick(self) -> None:
        self._scheduled = False
        with delivery.together(self.layout):
            more = self.update()
        if more:
            self._schedule()


def _draw(card: Card) -> bool:
    """One plot's failure is shown in its card, and leaves the others working."""
    try:
        with DRAWING:
            return card.draw()
    except Exception as error:
        card.fail(message_of(explained(error)))
        return False
