"""Ctrl-C, and the SIGTERM with which a scheduler ends a job."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager


class Terminated(KeyboardInterrupt):
    """SIGTERM, which unwinds the program as Ctrl-C does."""


@contextmanager
def terminating_cleanly() -> Iterator[None]:
    def terminate(*_: object) -> None:
        raise Terminated

    with _handling([signal.SIGTERM], terminate):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Either signal waits until the end of this short step, which must not be left half done."""
    received: list[int] = []
    try:
        with _handling([signal.SIGINT, signal.SIGTERM], lambda number, _: received.append(number)):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


@contextmanager
def _handling(signals: list[signal.Signals], handler: Callable[..., None]) -> Iterator[None]:
    with ExitStack() as restoring:
        if threading.current_thread() is threading.main_thread():  # no other is ever interrupted
            for number in signals:
                restoring.callback(signal.signal, number, signal.signal(number, handler))
        yield
