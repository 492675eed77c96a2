"""netCDF files, written whole or not at all and read as needed, with a checksum on every array."""

import os
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path
from threading import RLock
from typing import Any

import h5netcdf
import h5py
import numpy as np
import xarray as xr
from xarray.backends import H5NetCDFStore

from admixlab.runtime.arrays import Array, Integers, slices
from admixlab.runtime.errors import InputError
from admixlab.runtime.file_kinds import other_kind
from admixlab.runtime.interrupts import uninterrupted
from admixlab.runtime.lazy_arrays import lazy_variable
from admixlab.runtime.memory import require_memory
from admixlab.runtime.outputs import FilePath, replacing
from admixlab.runtime.pieces import Piece, Pieces, joined, shared_columns

# Of arrays that are read a piece at a time.
CHUNK = {"person": 256, "locus": 512, "marker": 1024, "four_people": 1024}
CHUNK |= {"ancestry": 1, "stored_ancestry": 1}  # a chunk takes its whole room, even if half is past the end
CHUNK_BYTES = 2**20
CHUNK_ROWS, PIECE_ROWS = 2**14, 2**18  # of a table in pieces
LARGEST_IN_MEMORY = 2**28  # a smaller array is read whole at its first use
BUILT_IN_FILTERS = {h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32}


@contextmanager
def writing(path: FilePath) -> Iterator[h5netcdf.Group]:
    # Through a Python file, a full disk is an ordinary OSError and not a crash inside HDF5.
    # For the same reason, no interruption may land in a write.
    with replacing(path, private=True) as (draft,), _Forgiving(draft) as handle:
        with uninterrupted():
            file = h5netcdf.File(handle, "w")
        try:
            yield file
        finally:
            with uninterrupted():
                file.close()


@uninterrupted()
def write_dataset(group: h5netcdf.Group, dataset: xr.Dataset) -> None:
    encoding = {name: _encoding(variable) for name, variable in dataset.variables.items()}
    dataset.drop_encoding().dump_to_store(H5NetCDFStore(group, mode="w"), encoding=encoding)


def write_by_people(group: h5netcdf.Group, name: str, variable: xr.Variable) -> None:
    """An array [..., person, locus] or [..., marker, people]. Only a block of its rows is ever in memory."""
    own = {axis: size for axis, size in variable.sizes.items() if axis not in group.parent.dimensions}
    group.dimensions.update(own)
    chunks = tuple(min(size, CHUNK.get(str(axis), 2)) or 1 for axis, size in variable.sizes.items())
    stored = group.create_variable(name, variable.dims, variable.dtype, chunks=chunks, fletcher32=True)
    for rows in slices(variable.shape[-2], 4 * _rows_per_chunk(variable)):
        block = variable[..., rows, :].to_numpy()
        with uninterrupted():
            stored[..., rows, :] = block


def write_pieces(group: h5netcdf.Group, pieces: Sequence[Piece]) -> None:
    """End to end, as one table. Only a few of them are ever in memory."""
    starts = list(accumulate((piece.size for piece in pieces), initial=0))
    group.dimensions["table_row"], names = starts[-1], shared_columns(pieces)
    options = {"chunks": (min(starts[-1], CHUNK_ROWS) or 1,), "fletcher32": True}
    stored = {
        name: group.create_variable(name, ("table_row",), pieces[0][name].dtype, **options) for name in names
    }
    for _, together in groupby(range(len(pieces)), lambda number: starts[number] // PIECE_ROWS):
        numbers = list(together)
        for name, values in joined([pieces[number] for number in numbers], names).items():
            with uninterrupted():
                stored[name][starts[numbers[0]] : starts[numbers[-1] + 1]] = values


def _rows_per_chunk(variable: xr.Variable) -> int:
    return CHUNK[str(variable.dims[-2])]


class _Forgiving:
    """A file that holds back its first failed write until it is closed. HDF5 cannot recover from one."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("w+b", buffering=0)
        self._error: BaseException | None = None
        self.seek, self.tell, self.flush = self._file.seek, self._file.tell, self._file.flush
        self.read, self.readinto = self._file.read, self._file.readinto

    def write(self, data: memoryview) -> None:
        rest = memoryview(data)
        try:
            while len(rest) and not self._error:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            self._error = error

    def truncate(self, size: int) -> None:
        if not self._error:
            self._file.truncate(size)

    def __enter__(self) -> "_Forgiving":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        if self._error:
            raise self._error


def _encoding(variable: xr.Variable) -> dict[str, Any]:
    if not variable.size or not variable.ndim:
        return {}
    if variable.dtype.kind in "OUT":
        return {"dtype": "S1", "fletcher32": True}
    chunks: list[int] = []
    room = CHUNK_BYTES // variable.dtype.itemsize
    for size in reversed(variable.shape):
        chunks.insert(0, -(-size // -(-size // max(room, 1))))
        room //= chunks[0]
    return {"fletcher32": True, "chunksizes": tuple(chunks), "_FillValue": None}


class File:
    """A `what`, such as a run file. It stays open while in use, so replacing or deleting it does no harm.

    Errors blame the argument `field`, and give the `remedy` for a file of another kind.
    """

    def __init__(self, path: FilePath, what: str, field: str, remedy: str) -> None:
        if not Path(path).is_file():
            raise InputError(f"There is no {what} {path}. Check the name.", field)
        if kind := other_kind(path):
            raise InputError(f"{path} is {kind}, not an admixlab {what}. {remedy}", field)
        self._path, self._what, self._field, self._lock = path, what, field, RLock()
        self.largest_in_memory = LARGEST_IN_MEMORY
        opened = ExitStack()
        weakref.finalize(self, opened.close)
        # Given a name, HDF5 would reuse what it remembers of an earlier file that was overwritten in place.
        self._handle = opened.enter_context(Path(path).open("rb", buffering=0))  # noqa: SIM115
        self._stamp = self._current_stamp()
        with self.reading():
            hdf5 = opened.enter_context(h5py.File(self._handle, "r"))
            if hdf5.visititems_links(partial(_reaches_out, hdf5)):
                message = f"{path} refers to other files or plug-ins, so admixlab did not write it."
                raise InputError(message, field)
            self.root = h5netcdf.File(hdf5, "r", decode_vlen_strings=True)
        self._groups: dict[str, xr.Dataset] = {}

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Anything that goes wrong inside is reported as damage to the file."""
        if self._current_stamp() != self._stamp:
            raise InputError(f"{self._path} was changed after it was opened. Open it again.", self._field)
        try:
            with self._lock:
                yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            fault = f"{self._path} is damaged, incomplete, or not an admixlab {self._what}."
            raise InputError(f"{fault} Copy it again, or make it anew.", self._field) from error

    def node(self, path: str) -> h5netcdf.Group:
        return self.root[path] if path else self.root

    def group(self, path: str) -> xr.Dataset:
        """With its arrays still on disk."""
        if path not in self._groups:
            store = H5NetCDFStore(self.node(path), mode="r", lock=False)
            self._groups[path] = xr.backends.StoreBackendEntrypoint().open_dataset(
                store, decode_times=False, decode_timedelta=False, mask_and_scale=False
            )
        return self._groups[path]

    def array(self, path: str, name: str) -> Array:
        variable = self.group(path).variables[name]
        require_memory(variable.nbytes, f"Reading {self._path}", "Use a larger machine.")
        return variable.to_numpy()

    def dataset(self, path: str) -> xr.Dataset:
        group = self.group(path)
        arrays = {name: (each.dims, self.array(path, str(name))) for name, each in group.variables.items()}
        return xr.Dataset(arrays, attrs=group.attrs)

    def by_people(self, path: str, name: str) -> xr.Variable:
        """An array from `write_by_people`. A large one stays on disk."""
        variable = self.group(path).variables[name]
        if variable.nbytes <= self.largest_in_memory:
            return xr.Variable(variable.dims, variable.to_numpy())
        return lazy_variable(variable.sizes, variable.dtype, partial(self._picked, variable))

    def pieces(self, path: str, sizes: Mapping[str, int]) -> Pieces:
        """A table from `write_pieces`, whose parts have these `sizes`. It stays on disk."""
        columns = dict(self.node(path).variables)

        def read(name: str, rows: slice) -> Array:
            with self.reading():
                return columns[name][rows]

        def piece(start: int, rows: slice) -> Piece:
            own = slice(start + rows.start, start + rows.stop)
            return Piece({name: partial(read, name, own) for name in columns}, own.stop - own.start)

        starts = accumulate(sizes.values(), initial=0)
        return Pieces(
            (name, [piece(start, rows) for rows in slices(size, PIECE_ROWS) or [slice(0, 0)]])
            for (name, size), start in zip(sizes.items(), starts, strict=False)
        )

    def _picked(self, variable: xr.Variable, *wanted: Integers) -> Array:
        """Reads whole chunks and picks from them, since HDF5 is slow at picking."""
        *leading, rows, columns = wanted
        out = np.empty(list(map(len, wanted)), variable.dtype)
        chunks = rows // _rows_per_chunk(variable)
        for chunk in np.unique(chunks):
            inside = chunks == chunk
            picks = [*leading, rows[inside], columns]
            with self.reading():
                block = variable[tuple(slice(pick.min(), pick.max() + 1) for pick in picks)].to_numpy()
            for axis, pick in enumerate(picks):
                if np.any(np.diff(pick) != 1):
                    block = block.take(pick - pick.min(), axis)
            out[..., inside, :] = block
        return out

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._handle.fileno())
        return status.st_size, status.st_mtime_ns


def _reaches_out(file: h5py.File, name: str, link: Any) -> bool | None:
    """HDF5 can point into other files and ask for plug-ins. A file from someone else may do neither."""
    if not isinstance(link, h5py.HardLink):
        return True
    if not isinstance(item := file[name], h5py.Dataset):
        return None
    storage = item.id.get_create_plist()
    filters = {storage.get_filter(index)[0] for index in range(storage.get_nfilters())}
    return bool(item.is_virtual or item.external or filters - BUILT_IN_FILTERS) or None
