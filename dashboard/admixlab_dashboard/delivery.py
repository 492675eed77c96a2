"""Seeing that every update reaches the page, where Panel could lose one."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import panel as pn
from panel.io import document
from panel.io.notebook import block_comm

SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")

# A browser may send a model that Python has already. Bokeh then keeps its own, and warns the user.
warnings.filterwarnings("ignore", "reference already known")


@contextmanager
def together(layout: Any) -> Iterator[None]:
    """Send the changes to `layout` at the end. A new part must come whole: half drawn, it misses changes."""
    try:
        with block_comm(), pn.io.hold():
            yield
    finally:
        pn.io.push_notebook(layout)


def send_every_update() -> None:
    """Panel 1.9, the last for Python 3.11, can leave an update unsent until the next one comes.

    A message that is queued while the one before it is being written finds the queue marked as served. The
    page then misses a last plot or a download. Later versions of Panel have another queue.
    """
    if not hasattr(document, "_WRITE_MSGS"):
        return
    dispatch = document._dispatch_msgs

    async def dispatch_all(doc: Any) -> None:
        if doc in document._WRITE_MSGS:
            document._WRITE_BLOCK[doc] = True
        await dispatch(doc)

    document._dispatch_msgs = dispatch_all
