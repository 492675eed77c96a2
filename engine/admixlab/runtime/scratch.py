"""Room on disk for arrays that grow with a cohort. Small ones stay in memory."""

import math
import tempfile
import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import xarray as xr

from admixlab.runtime import netcdf
from admixlab.runtime.arrays import Array, Integers, as_slice
from admixlab.runtime.errors import InputError
from admixlab.runtime.lazy_arrays import lazy_variable
from admixlab.runtime.outputs import require_disk

MAPPED_BYTES = 2**24  # pages that are mapped count as this process's memory
MINOR = 0.25  # the share of memory for an array that is kept beside local ancestry
REMEDY = "Make room in {}, or work in another folder: that of the output, or else TMPDIR."


class Scratch:
    """One file in `folder` (by default the system's), which goes when nothing refers to it any more.

    Only its owner can read it. It has no name unless `named`, which lets other processes open it.
    Arrays stay in memory until they fill a `share` of the usual room.
    """

    def __init__(self, folder: Path | None = None, named: bool = False, share: float = 1) -> None:
        self._room = share * netcdf.LARGEST_IN_MEMORY
        self._folder, self._named = Path(folder or tempfile.gettempdir()).resolve(), named
        self._in_memory = self._on_disk = 0
        self._file: _File | None = None

    @property
    def path(self) -> str | None:
        return self._file.path if self._file else None

    @property
    def on_disk(self) -> bool:
        return self._file is not None

    def require(self, size: float, work: str) -> None:
        if size > 2 * netcdf.LARGEST_IN_MEMORY:
            require_disk(self._folder / "scratch", size, work, REMEDY.format(self._folder))

    def kept(self, variable: xr.Variable) -> xr.Variable:
        """A copy of these bytes."""
        stored = self.array({str(axis): size for axis, size in variable.sizes.items()})
        stored.put(np.arange(variable.shape[-2]), variable.to_numpy())
        return stored.variable()

    def array(self, sizes: Mapping[str, int]) -> "Stored":
        """Bytes [..., row, column], yet to be filled."""
        size = math.prod(sizes.values())
        if self._in_memory + size <= self._room:
            self._in_memory += size
            return InMemory(dict(sizes), np.empty(tuple(sizes.values()), np.uint8))
        self._file = self._file or _File.made(self._folder, self._named)
        self._on_disk += size
        return OnDisk(dict(sizes), self._file, self._on_disk - size)


@dataclass(frozen=True, eq=False)
class InMemory:
    sizes: dict[str, int]
    values: Array

    def put(self, rows: Integers, values: Array) -> None:
        self.values[..., as_slice(rows), :] = values

    def view(self, rows: slice) -> Array:
        return self.values[rows]

    def variable(self) -> xr.Variable:
        return xr.Variable(tuple(self.sizes), self.values)


@dataclass(frozen=True, eq=False)
class OnDisk:
    sizes: dict[str, int]
    file: "_File"
    offset: int

    def put(self, rows: Integers, values: Array) -> None:
        edges = [0, *np.flatnonzero(np.diff(rows) != 1) + 1, len(rows)]
        for plane, (start, stop) in product(np.ndindex(values.shape[:-2]), pairwise(edges)):
            self.file.write(self._place(plane, rows[start]), values[plane][start:stop])

    def view(self, rows: slice) -> Array:
        """Of an array with two axes. Only the rows that are then used are read."""
        return self.file.mapped(self._place((), rows.start), (rows.stop - rows.start, self._width))

    @property
    def _width(self) -> int:
        return list(self.sizes.values())[-1]

    def variable(self) -> xr.Variable:
        return lazy_variable(self.sizes, np.uint8, self._picked)

    def _place(self, plane: tuple[int, ...], row: int) -> int:
        return self.offset + int(np.ravel_multi_index((*plane, row, 0), tuple(self.sizes.values())))

    def _picked(self, *wanted: Integers) -> Array:
        *leading, rows, columns = wanted
        out, width = np.empty(list(map(len, wanted)), np.uint8), self._width
        span, stretches = slice(columns.min(), columns.max() + 1), rows // (MAPPED_BYTES // width + 1)
        picks = as_slice(columns - span.start)
        for stretch in np.unique(stretches):
            inside = np.flatnonzero(stretches == stretch)
            first, last = rows[inside].min(), rows[inside].max()
            for place, plane in zip(np.ndindex(out.shape[:-2]), product(*leading), strict=True):
                mapped = self.file.mapped(self._place(plane, first), (last - first + 1, width))
                out[place][as_slice(inside)] = mapped[as_slice(rows[inside] - first), span][:, picks]
        return out


Stored = InMemory | OnDisk


class _File:
    """Another process gets its name, and opens it to read."""

    def __init__(self, handle: Any, folder: Path, path: str | None, closing: ExitStack) -> None:
        self._handle, self._folder, self.path, self._lock = handle, folder, path, Lock()
        weakref.finalize(self, closing.close)

    @classmethod
    def made(cls, folder: Path, named: bool) -> "_File":
        make: Any = tempfile.NamedTemporaryFile if named else tempfile.TemporaryFile
        closing = ExitStack()
        try:
            handle = closing.enter_context(make(buffering=0, dir=folder, prefix=".draft-"))
        except OSError as error:
            raise _no_room(folder, error) from None
        return cls(handle, folder, handle.name if named else None, closing)

    @classmethod
    def opened(cls, path: str) -> "_File":
        closing = ExitStack()
        return cls(closing.enter_context(Path(path).open("rb")), Path(path).parent, path, closing)

    def __reduce__(self) -> tuple[Any, ...]:
        return _File.opened, (self.path,)

    def write(self, place: int, values: Array) -> None:
        remaining = np.ascontiguousarray(values).reshape(-1).data
        try:
            with self._lock:
                self._handle.seek(place)
                while remaining:
                    remaining = remaining[self._handle.write(remaining) :]
        except OSError as error:
            raise _no_room(self._folder, error) from None

    def mapped(self, place: int, shape: tuple[int, int]) -> Array:
        with self._lock:
            return np.memmap(self._handle, np.uint8, "r", place, shape).view(np.ndarray)


def _no_room(folder: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot keep a large cohort's arrays on disk: {error.strerror}. {REMEDY.format(folder)}"
    )
