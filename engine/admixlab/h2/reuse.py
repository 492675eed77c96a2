"""Keeping a run's latest decompositions, so that another trait on the same people costs little."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from admixlab.core.run import Run

Value = TypeVar("Value")
_kept: WeakKeyDictionary[Run, dict[str, tuple[Hashable, Any]]] = WeakKeyDictionary()


def reused(run: Run, kind: str, key: Hashable, make: Callable[[], Value]) -> Value:
    """One value of each `kind` is kept, as long as the run is. A value must not refer to the run."""
    values = _kept.setdefault(run, {})
    kept = values.get(kind)
    if kept and kept[0] == key:
        return kept[1]
    # The old value goes first: each can take a gigabyte.
    del kept
    values.pop(kind, None)
    value = make()
    values[kind] = key, value
    return value
