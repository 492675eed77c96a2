"""Packages whose public names are imported on first use."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def attributes(package: str, homes: dict[str, str]) -> Callable[[str], Any]:
    """A package's `__getattr__`, given the module that each name lives in."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find
