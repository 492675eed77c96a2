"""Tables that grow with a cohort, in pieces whose columns are read only when they are asked for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from admixlab.runtime.arrays import Array
from admixlab.runtime.long_table import Shelf

# Cheaper than a DataFrame, of which a file for each person would need one for each chromosome.
Columns = dict[str, Array]
Readable = Mapping[str, Array]
BYTES_IN_MEMORY = 2**26
FEWEST_BYTES = 2**12  # to say where a smaller piece is takes about as much memory as to hold it


class Piece(Mapping[str, Array]):
    """Columns of `size` rows. Each is an array, or a function that reads it."""

    def __init__(self, columns: Mapping[str, Array | Callable[[], Array]], size: int) -> None:
        self._columns, self.size = columns, size

    @classmethod
    def of(cls, columns: Readable) -> "Piece":
        return cls(columns, len(next(iter(columns.values()))))

    def chosen(self, names: Sequence[str], **changed: Callable[[], Array]) -> "Piece":
        return Piece({name: self._columns[name] for name in names} | changed, self.size)

    def __getitem__(self, name: str) -> Array:
        column = self._columns[name]
        return column() if callable(column) else column

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the values, since it may not have the file."""
        return Piece, (dict(self), self.size)


class Pieces(dict[str, list[Piece]]):
    """One table: the pieces of each of its named parts."""

    @property
    def in_order(self) -> list[Piece]:
        return [piece for pieces in self.values() for piece in pieces]

    @property
    def sizes(self) -> dict[str, int]:
        return {name: sum(piece.size for piece in pieces) for name, pieces in self.items()}


class Store:
    """Keeps pieces: the first few in memory, and the rest in a file in `folder` (by default TMPDIR)."""

    def __init__(self, folder: Path | None = None) -> None:
        self._shelf, self._bytes = Shelf(folder, "50 kB for each person"), 0

    def kept(self, columns: Readable) -> Piece:
        size = sum(values.nbytes for values in columns.values())
        self._bytes += size
        piece = Piece.of(columns)
        if self._bytes <= BYTES_IN_MEMORY or size < FEWEST_BYTES:
            return piece
        shelf = self._shelf
        return Piece({name: partial(shelf.get, shelf.put(each)) for name, each in piece.items()}, piece.size)


def shared_columns(pieces: Sequence[Readable]) -> list[str]:
    return [name for name in pieces[0] if all(name in piece for piece in pieces)]


def joined(pieces: Sequence[Readable], names: Sequence[str] = ()) -> Columns:
    """Columns end to end: by default, those that every piece has."""
    return {
        name: np.concatenate([piece[name] for piece in pieces]) for name in names or shared_columns(pieces)
    }


def taken(columns: Readable, rows: Array) -> Columns:
    return {name: values[rows] for name, values in columns.items()}
