"""Arrays that xarray can slice and label, and whose values are read or computed only when asked for."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike
from xarray.backends import BackendArray
from xarray.core import indexing

from admixlab.runtime.arrays import Array, Integers, as_slice


def lazy_variable(sizes: Mapping[Any, int], dtype: DTypeLike, read: Callable[..., Array]) -> xr.Variable:
    """`read` takes the positions wanted along each axis, and returns all their combinations."""
    return xr.Variable(tuple(sizes), indexing.LazilyIndexedArray(_Lazy(tuple(sizes.values()), dtype, read)))


def end_to_end(parts: Sequence[xr.Variable]) -> xr.Variable:
    """Joined along their last axis."""
    edges = np.cumsum([0, *(part.shape[-1] for part in parts)])

    def read(*wanted: Integers) -> Array:
        *leading, columns = wanted
        out = np.empty(list(map(len, wanted)), parts[0].dtype)
        homes, key = np.searchsorted(edges, columns, "right") - 1, tuple(map(as_slice, leading))
        for home in np.unique(homes):
            inside = np.flatnonzero(homes == home)
            own = columns[inside] - edges[home]
            values = parts[home][(*key, slice(own.min(), own.max() + 1))].to_numpy()
            out[..., as_slice(inside)] = values[..., as_slice(own - own.min())]
        return out

    return lazy_variable({**parts[0].sizes, parts[0].dims[-1]: int(edges[-1])}, parts[0].dtype, read)


class _Lazy(BackendArray):
    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike, read: Callable[..., Array]) -> None:
        self.shape, self.dtype, self._read = shape, np.dtype(dtype), read

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._part)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the values, since it may not have the file."""
        return indexing.NumpyIndexingAdapter, (self._read(*map(np.arange, self.shape)),)

    def _part(self, key: tuple[Any, ...]) -> Array:
        wanted = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        shape = [len(positions) for positions in wanted if positions.ndim]
        if 0 in shape:
            return np.empty(shape, self.dtype)
        return self._read(*map(np.atleast_1d, wanted)).reshape(shape)
