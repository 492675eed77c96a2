"""Compiling kernels, which numba does once for each installation and number of ancestries."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core import event

MESSAGE = "Compiling for this processor. This takes a few seconds, the first time only."
UNCACHED_MESSAGE = (
    "Compiling for this processor. To do so only once, set NUMBA_CACHE_DIR to a folder that you can write to."
)


def njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """numba's, but it says when it compiles, and does without a cache where none can be written."""

    def compiled(function: Callable[..., Any]) -> Any:
        announcer = announce_compiling()
        try:
            return numba.njit(**options)(function)  # noqa: TID251
        except RuntimeError:
            announcer.message = UNCACHED_MESSAGE
            return numba.njit(**options | {"cache": False})(function)  # noqa: TID251

    return compiled


class _Announcer(event.Listener):
    def __init__(self) -> None:
        self.said, self.message = False, MESSAGE

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("admixlab"):
            self.said = True
            logging.getLogger(__name__).info(self.message)

    def on_end(self, _: Any) -> None:
        pass


@cache
def announce_compiling() -> _Announcer:
    event.register("numba:compile", announcer := _Announcer())
    return announcer
