"""Saying so when numba compiles, which it does once for each installation and number of ancestries."""

import logging
from functools import cache
from typing import Any

from numba.core import event

MESSAGE = "Compiling for this processor. This takes a few seconds, the first time only."


class _Announcer(event.Listener):
    def __init__(self) -> None:
        self.said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("admixlab"):
            self.said = True
            logging.getLogger(__name__).info(MESSAGE)

    def on_end(self, _: Any) -> None:
        pass


@cache
def announce_compiling() -> None:
    event.register("numba:compile", _Announcer())
