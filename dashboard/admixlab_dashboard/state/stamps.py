"""The identity of the files that some choices name, to tell when one is replaced under its name."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from admixlab.io.companions import companions
from admixlab.io.parameter_file import read_parameter_file

Stamp = tuple[int, int, int]
Stamps = tuple[Stamp, ...]


def stamps(value: Any) -> Stamps:
    """Of each file named anywhere in `value`, and of those that are read with it."""
    found = []
    for path in named_files(value):
        with suppress(OSError):
            found.append(_stamp(path))
    return tuple(found)


def _stamp(path: Path) -> Stamp:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def named_files(value: Any) -> Iterator[Path]:
    if isinstance(value, dict):
        with suppress(KeyError, TypeError, ValueError, OSError):
            yield from _named_in(value["par"], _stamp(Path(value["par"])))
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from named_files(item)
    elif isinstance(value, str | os.PathLike) and os.path.isfile(value):  # noqa: PTH113  (it never raises)
        path = Path(value)
        yield from (path, *companions(path))
        if path.name.endswith(".scan.tsv"):
            yield path.with_suffix(".json")


@lru_cache(maxsize=16)
def _named_in(parameter_file: str, _version: Stamp) -> list[Path]:
    named = read_parameter_file(parameter_file)
    return [Path(path) for path in (named.genotypes, named.markers, named.people, named.bad_markers) if path]
