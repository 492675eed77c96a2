"""Tables with too many rows for memory. They wait in a temporary file, and are read a block at a time."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import ALL, Array
from admixlab.runtime.errors import InputError

Block: TypeAlias = Mapping[str, Array] | pd.DataFrame
BYTES_IN_MEMORY = 2**22


class Shelf:
    """A file with no name in `folder`, which several tables may share. `room` is what they need."""

    def __init__(
        self, folder: Path | None = None, room: str = "300 bytes for each variant and trait"
    ) -> None:
        place = str(folder) if folder else None
        self._file = tempfile.SpooledTemporaryFile(BYTES_IN_MEMORY, dir=place)  # noqa: SIM115  (lives on)
        self._folder, self._room, self._lock = folder, room, threading.Lock()
        weakref.finalize(self, self._file.close)

    def put(self, values: Array) -> int:
        with self._lock:
            try:
                place = self._file.seek(0, 2)
                pickle.dump(values, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
            except OSError as error:
                remedy = "Write to" if self._folder else "Set TMPDIR to"
                raise InputError(
                    f"Cannot keep a table in {self._folder or tempfile.gettempdir()}: {error.strerror}."
                    f" {remedy} a folder with room for about {self._room}."
                ) from None
        return place

    def get(self, place: int) -> Array:
        with self._lock:
            self._file.seek(place)
            return pickle.load(self._file)


class LongTable:
    """Blocks of rows with the same `columns`. Each column of each block is read on its own."""

    def __init__(
        self, blocks: Iterable[Block] = (), columns: Sequence[str] = (), shelf: Shelf | None = None
    ) -> None:
        self.columns = list(columns)
        self._shelf, self._starts = shelf or Shelf(), [0]
        self._places: list[Array] = []
        for block in blocks:
            self.append(block)

    def append(self, block: Block) -> None:
        self.columns = self.columns or list(block)
        self._places.append(np.array([self._shelf.put(np.asarray(block[name])) for name in self.columns]))
        self._starts.append(self._starts[-1] + len(block[self.columns[0]]))

    def __len__(self) -> int:
        return self._starts[-1]

    @property
    def numbers(self) -> range:
        """Of the blocks."""
        return range(len(self._places))

    def column(self, number: int, name: str) -> Array:
        return self._shelf.get(self._places[number][self.columns.index(name)])

    def block(self, number: int, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """Indexed by row of the whole table."""
        values = {name: self.column(number, name) for name in columns or self.columns}
        return as_frame(values, pd.RangeIndex(*self._starts[number : number + 2]))

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        return (self.block(number, columns) for number in self.numbers)

    def rows(self, chosen: Mapping[int, Array | slice], columns: Sequence[str] | None = None) -> pd.DataFrame:
        """Those `chosen` in some blocks, by number. They are indexed as in the whole table."""
        if not self._places:
            return pd.DataFrame(columns=columns or self.columns)
        chosen = chosen or {0: slice(0)}
        index = [np.arange(*self._starts[number : number + 2])[own] for number, own in chosen.items()]
        values = {
            name: np.concatenate([self.column(number, name)[own] for number, own in chosen.items()])
            for name in columns or self.columns
        }
        return as_frame(values, pd.Index(np.concatenate(index)))

    def whole(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        return self.rows(dict.fromkeys(self.numbers, ALL), columns).reset_index(drop=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return LongTable, (list(self.blocks()), self.columns)


def as_frame(columns: Mapping[str, Array], index: pd.Index) -> pd.DataFrame:
    """Text stays as objects, which pandas would otherwise check one by one."""
    text = {name: pd.Series(own, index, object) for name, own in columns.items() if own.dtype == object}
    return pd.DataFrame({**columns, **text}, index, copy=False)
