"""Dataclasses as netCDF groups. Each field is read when it is first used, and nothing in a file is executed.

A nested dataclass and a table each take a group; a Dataset takes one at the top, where ArviZ looks for
`posterior`. An array's annotation names its axes, as in `Annotated[Array, "person", "ancestry"]`. An
`xr.Variable` [..., person, locus] is written and read a block of people at a time, and `Pieces` a piece at
a time. Other values are JSON. A table keeps an index of ids. A field that a file lacks takes its default.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, fields, is_dataclass
from functools import cache, partial
from typing import Any, TypeVar, get_args, get_origin, get_type_hints
from urllib.parse import quote, unquote

import h5netcdf
import numpy as np
import pandas as pd
import xarray as xr

from admixlab.runtime import netcdf
from admixlab.runtime.arrays import Array
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.pieces import Pieces
from admixlab.runtime.two_bits import pack_codes, unpack_codes

Record = TypeVar("Record")
Labels = Mapping[str, Sequence[str]]
FOUR_PEOPLE = "four_people"  # as the last axis of genotypes, this keeps each in two bits
ROW_IDS = "row ids"
SOME = "sampled_"


def save(record: Any, path: FilePath, labels: Labels, **attributes: Any) -> None:
    """`labels` are those of the axes that all groups share."""
    with netcdf.writing(path) as root:
        coordinates = {axis: np.array(names, object) for axis, names in labels.items()}
        netcdf.write_dataset(root, xr.Dataset(coords=coordinates, attrs=attributes))
        _write(root, root, record, labels)


def read(file: netcdf.File, kind: type[Record], path: str = "") -> Record:
    about = json.loads(file.array(path, "about").tobytes())
    return deferred(
        file, kind, **{name: partial(_read_field, file, path, kind, name, about) for name in about}
    )


def deferred(file: netcdf.File, kind: Any, **readers: Callable[[], Any]) -> Any:
    """A `kind` whose fields are what their `readers` make of the file, at their first use."""
    record: Any = object.__new__(_deferring(kind))
    vars(record).update(_file=file, _readers=readers)
    return record


def table_of(
    dataset: xr.Dataset, names: Mapping[str, str], categories: str = "{}_categories"
) -> pd.DataFrame:
    """`names` gives each column's variable."""

    def column(variable: str) -> Any:
        values, levels = dataset[variable].to_numpy(), dataset.get(categories.format(variable))
        return values if levels is None else pd.Categorical.from_codes(values, levels.to_numpy())

    return pd.DataFrame({name: column(variable) for name, variable in names.items()}, copy=False)


@dataclass(frozen=True)
class _Unread:
    """Stands for a field until its value is in the record's own dictionary."""

    field: Field[Any]

    def __get__(self, record: Any, _: type) -> Any:
        if record is None:
            return self
        name, default = self.field.name, self.field.default
        with record._file.reading():
            if name not in vars(record):
                make = record._readers.get(name, self.field.default_factory)
                vars(record)[name] = default if make is MISSING else make()
        return vars(record)[name]


@cache
def _deferring(kind: Any) -> type:
    def pickled(record: Any) -> tuple[Any, ...]:
        return kind, tuple(getattr(record, each.name) for each in fields(kind))

    members = {each.name: _Unread(each) for each in fields(kind)}
    inherited = {"__doc__": kind.__doc__, "__module__": kind.__module__}
    return type(kind.__name__, (kind,), {**members, **inherited, "__reduce__": pickled})


def _write(root: h5netcdf.Group, group: h5netcdf.Group, record: Any, labels: Labels) -> None:
    hints, arrays = get_type_hints(type(record), include_extras=True), {}
    about: dict[str, Any] = {}
    for name, value in ((each.name, getattr(record, each.name)) for each in fields(record)):
        axes = getattr(hints[name], "__metadata__", ("row",))
        if is_dataclass(value):
            about[name] = type(value).__name__
            _write(root, group.create_group(name), value, labels)
        elif isinstance(value, pd.DataFrame):
            about[name] = [quote(str(column), safe="") for column in value.columns]
            netcdf.write_dataset(group.create_group(name), _columns(value, about[name], *axes))
        elif isinstance(value, xr.Dataset):
            about[name] = "Dataset"
            netcdf.write_dataset(root.create_group(name), _by_place(value, labels))
        elif isinstance(value, xr.Variable):
            about[name] = "Variable"
            netcdf.write_by_people(group, name, value)
        elif isinstance(value, Pieces):
            about[name] = value.sizes
            netcdf.write_pieces(group.create_group(name), value.in_order)
        elif isinstance(value, np.ndarray):
            arrays[name] = axes, pack_codes(value) if axes[-1] == FOUR_PEOPLE else value
            about[name] = value.shape
        else:
            about[name] = value
    text = np.frombuffer(json.dumps(about, default=np.generic.item).encode(), np.uint8)
    netcdf.write_dataset(group, xr.Dataset({**arrays, "about": (f"about_{len(text)}", text)}))


def _by_place(dataset: xr.Dataset, labels: Labels) -> xr.Dataset:
    """xarray wants a shared axis whole in every group. A part of one takes another name, and positions."""
    for axis, names in labels.items():
        if dataset.sizes.get(axis, len(names)) != len(names):
            places = pd.Index(names).get_indexer(dataset[axis].to_numpy())
            dataset = dataset.assign_coords({axis: places}).rename({axis: SOME + axis})
    return dataset


def _by_label(dataset: xr.Dataset, file: netcdf.File) -> xr.Dataset:
    for some in [str(axis) for axis in dataset.sizes if str(axis).startswith(SOME)]:
        axis = some.removeprefix(SOME)
        names = file.array("", axis)[dataset[some].to_numpy()]
        dataset = dataset.rename({some: axis}).assign_coords({axis: names})
    return dataset


def _columns(table: pd.DataFrame, names: list[str], axis: str) -> xr.Dataset:
    indexed = axis == "person" or table.index.name == "id"
    arrays = {_ids_of(axis): (axis, _plain(table.index))} if indexed else {}
    for name, (_, column) in zip(names, table.items(), strict=True):
        if isinstance(column.dtype, pd.CategoricalDtype):
            arrays[f"{name}_categories"] = f"{name}_category", _plain(column.cat.categories)
            column = column.cat.codes
        arrays[name] = axis, _plain(column)
    return xr.Dataset(arrays)


def _ids_of(axis: str) -> str:
    """Only the shared axis has labels: h5netcdf fails on text labels that are as long as the root's."""
    return axis if axis == "person" else ROW_IDS


def _plain(column: pd.Series | pd.Index) -> Array:
    return (
        column.to_numpy() if pd.api.types.is_numeric_dtype(column) else column.to_numpy(object, na_value="")
    )


def _read_field(file: netcdf.File, path: str, owner: type, name: str, about: dict[str, Any]) -> Any:
    hint = get_type_hints(owner)[name]
    kinds, inner = get_args(hint) or [hint], f"{path}/{name}"
    if xr.Dataset in kinds:
        return about[name] and _by_label(file.dataset(name), file)
    if hint is Pieces:
        return file.pieces(inner, about[name])
    if name in file.node(path).groups:
        if pd.DataFrame in kinds:
            stored = file.dataset(inner)
            table = table_of(stored, {unquote(column): column for column in about[name]})
            ids = stored.get("person", stored.get(ROW_IDS))
            return table if ids is None else table.set_axis(pd.Index(ids.to_numpy().tolist(), name="id"))
        return read(file, {each.__name__: each for each in kinds}[about[name]], inner)
    if hint is xr.Variable:
        return file.by_people(path, name)
    if name in file.node(path).variables:
        packed = FOUR_PEOPLE in file.group(path)[name].dims
        return unpack_codes(file.array(path, name), about[name][-1]) if packed else file.array(path, name)
    return tuple(about[name]) if get_origin(hint) is tuple else about[name]
