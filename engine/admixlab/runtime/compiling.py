"""Compiling kernels, which numba does once for each installation and number of ancestries."""

import logging
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

MESSAGE = "Compiling for this processor. This takes a few seconds, the first time only."
UNCACHED_MESSAGE = (
    "Compiling for this processor. To do so only once, set NUMBA_CACHE_DIR to a folder that you can write to."
)


def njit(cache: bool = False, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """numba's, but it says when it compiles, and does without a cache where none can be written."""

    def compiled(function: Callable[..., Any]) -> Any:
        announcer = announce_compiling()
        kernel = numba.njit(no_cfunc_wrapper=True, **options)(function)  # noqa: TID251
        try:
            if cache:
                kernel._cache = _Cache(function)
        except RuntimeError:
            announcer.message = UNCACHED_MESSAGE
        return kernel

    return compiled


class _Cache(caching.FunctionCache):
    """Loads machine code without first loading the compiler, which takes a fifth of a command's start-up."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


class _Announcer(event.Listener):
    def __init__(self) -> None:
        self.said, self.message = False, MESSAGE

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("admixlab"):
            self.said = True
            logging.getLogger(__name__).info(self.message)

    def on_end(self, _: Any) -> None:
        pass


@lru_cache
def announce_compiling() -> _Announcer:
    event.register("numba:compile", announcer := _Announcer())
    return announcer
