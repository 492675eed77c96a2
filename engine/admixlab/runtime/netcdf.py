"""netCDF files made of groups, written whole or not at all, with a checksum on every array."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5netcdf
import h5py
import numpy as np
import xarray as xr
from xarray.backends import BackendArray, H5NetCDFStore
from xarray.core import indexing

from admixlab.runtime.errors import InputError
from admixlab.runtime.memory import require_memory
from admixlab.runtime.outputs import FilePath, replacing

CHUNK = {"person": 256, "locus": 512}  # of arrays of bytes, which are read a piece at a time
CHUNK_BYTES = 2**20
BUILT_IN_FILTERS = {h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32}


def write_groups(path: FilePath, groups: Mapping[str, xr.Dataset | None], attributes: dict[str, Any]) -> None:
    # Through a Python file, a full disk is an ordinary OSError and not a crash inside HDF5.
    with replacing(path) as (draft,), _Forgiving(draft) as handle, h5netcdf.File(handle, "w") as file:
        file.attrs.update(attributes)
        for name, dataset in groups.items():
            if dataset is not None:
                encoding = {key: _encoding(variable) for key, variable in dataset.variables.items()}
                dataset.drop_encoding().dump_to_store(
                    H5NetCDFStore(file.create_group(name), mode="w"), encoding=encoding
                )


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
    if variable.dtype == np.uint8 and "locus" in variable.dims:
        chunks = [min(size, CHUNK.get(str(name), 2)) for name, size in variable.sizes.items()]
    else:
        chunks, room = [], CHUNK_BYTES // variable.dtype.itemsize
        for size in reversed(variable.shape):
            chunks.insert(0, -(-size // -(-size // max(room, 1))))
            room //= chunks[0]
    return {"fletcher32": True, "chunksizes": tuple(chunks), "_FillValue": None}


class Groups:
    """An open file. `file[name]` reads a group into memory."""

    def __init__(self, path: FilePath, what: str) -> None:
        self._path, self._what = path, what
        _require_self_contained(path)
        self._file = h5netcdf.File(path, "r", decode_vlen_strings=True, locking=False)
        self.attrs = self._file.attrs
        self.needed_later = False

    def __getitem__(self, name: str) -> xr.Dataset:
        dataset = self._open(name)
        require_memory(dataset.nbytes, f"Opening {self._path}", "Use a larger machine.")
        arrays = {name: (array.dims, array.to_numpy()) for name, array in dataset.variables.items()}
        return xr.Dataset(arrays, attrs=dataset.attrs)

    def get(self, name: str) -> Any:
        return self[name] if name in self._file.groups else None

    def on_demand(self, group: str, name: str, beyond: int) -> xr.Variable:
        """An array [..., person, locus], left on disk if it has more than `beyond` bytes."""
        variable = self._open(group)[name].variable
        if variable.nbytes <= beyond:
            return xr.Variable(variable.dims, variable.to_numpy())
        self.needed_later = True
        return xr.Variable(
            variable.dims, indexing.LazilyIndexedArray(_OnDisk(variable, self._path, self._what))
        )

    def close(self) -> None:
        self._file.close()

    def _open(self, name: str) -> xr.Dataset:
        store = H5NetCDFStore(self._file[name], mode="r")
        options: dict[str, Any] = {"decode_times": False, "decode_timedelta": False, "mask_and_scale": False}
        return xr.backends.StoreBackendEntrypoint().open_dataset(store, **options)


def _require_self_contained(path: FilePath) -> None:
    """HDF5 can point into other files and ask for plug-ins. A file from someone else may do neither."""
    with h5py.File(path, "r", locking=False) as file:

        def reaches_out(name: str, link: Any) -> bool | None:
            if not isinstance(link, h5py.HardLink):
                return True
            item = file[name]
            if not isinstance(item, h5py.Dataset):
                return None
            storage = item.id.get_create_plist()
            filters = {storage.get_filter(index)[0] for index in range(storage.get_nfilters())}
            return bool(item.is_virtual or item.external or filters - BUILT_IN_FILTERS) or None

        if file.visititems_links(reaches_out):
            raise InputError(
                f"{path} refers to other files or plug-ins, so admixlab did not write it.", "run"
            )


class _OnDisk(BackendArray):
    """Reads whole chunks and picks from them, since HDF5 is slow at picking."""

    def __init__(self, variable: xr.Variable, path: FilePath, what: str) -> None:
        self.variable, self.shape, self.dtype, self._file = (
            variable,
            variable.shape,
            variable.dtype,
            (path, what),
        )

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> Any:
        wanted = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        *leading, people, loci = (np.atleast_1d(indices) for indices in wanted)
        out = np.empty([len(indices) for indices in (*leading, people, loci)], self.dtype)
        for chunk in np.unique(people // CHUNK["person"]) if out.size else []:
            inside = people // CHUNK["person"] == chunk
            picks = [*leading, people[inside], loci]
            with _blaming_damage(*self._file):
                block = self.variable[tuple(slice(pick.min(), pick.max() + 1) for pick in picks)].to_numpy()
            for axis, pick in enumerate(picks):
                if np.any(np.diff(pick) != 1):
                    block = block.take(pick - pick.min(), axis)
            out[..., inside, :] = block
        return out.reshape([len(indices) for indices in wanted if indices.ndim])


@contextmanager
def reading(path: FilePath, what: str) -> Iterator[Groups]:
    """Anything that goes wrong inside is reported as damage to this `what`. Only arrays and text are read."""
    if not Path(path).is_file():
        raise InputError(f"There is no {what} {path}. Check the name.", "run")
    with _blaming_damage(path, what):
        file = Groups(path, what)
        try:
            yield file
        finally:
            if not file.needed_later:
                file.close()


@contextmanager
def _blaming_damage(path: FilePath, what: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:
        message = f"{path} is damaged, incomplete, or not an admixlab {what}. Copy it again, or make it anew."
        raise InputError(message, "run") from error
