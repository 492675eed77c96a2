"""Long work says how far it has come; the command line and the dashboard listen."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(label: str, done: int, total: int) -> None:
    if listener := _listener.get():
        listener(label, done, total)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send reports to `listener`, which may raise to abandon the work."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
