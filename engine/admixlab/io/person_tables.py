"""Tables with a row per person: traits, covariates, labels, and lists of people."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from admixlab.core.columns import read_columns
from admixlab.core.numbers import is_missing, is_number
from admixlab.core.people import match_ids, people_found, person_ids
from admixlab.core.settings.columns import ColumnSettings
from admixlab.core.traits import choose_column
from admixlab.io.headers import has_header
from admixlab.io.tables import find_column, find_columns, read_cells, with_rows
from admixlab.runtime.arrays import Integers
from admixlab.runtime.errors import InputError, blaming
from admixlab.runtime.keywords import takes
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed

_SEXES = ("m", "f", "u", "male", "female", "unknown")
_PERSON = "sample|subj(ect)?|person|individual|participant|patient|ind(iv)?|animal"
_PERSON_ID = rf"iid|({_PERSON})?[\s_.-]?(id|name)|{_PERSON}|eid|s|id_?[12]"
_FAMILY_ID = r"fid|(fam(ily)?|ped(igree)?)[\s_.-]?(id)?|id_?1"
_ROW_NUMBER = r"|unnamed: 0|x|\.\.\.1|index|row.*|n[or]\.?"
_POPULATION = (r"pop(ulation)?([\s_.]?code)?", r".*\.population")


Values: TypeAlias = FilePath | pd.DataFrame | pd.Series


@dataclass(frozen=True, eq=False)
class PersonRows:
    """A table's ids, its family ids if it has them, and its other columns as text."""

    path: FilePath
    ids: pd.Series
    family: pd.Series | None
    values: pd.DataFrame

    def positions(self, people: Iterable[str]) -> Integers:
        """Each row's place among `people`, or -1."""
        return match_ids(people, self.ids.tolist(), None if self.family is None else self.family.tolist())

    def table_for(self, people: pd.Index | None) -> pd.DataFrame:
        """The values by id, for those of `people` that it has or for all, with `source` and `notes`."""
        ids, family, values = self.ids, self.family, self.values
        note = f"{Path(self.path).name} has {len(ids):,} rows"
        if people is not None:
            positions = self.positions(people)
            if not (found := positions >= 0).any():
                raise self.strangers(people)
            note += f", of which {found.sum():,} match the {len(people):,} people"
            values, family = values[found], None
            ids = pd.Series(people[positions[found]], values.index)
        once = ~pd.concat([ids, family, values], axis=1, ignore_index=True).duplicated()
        table = values[once].set_axis(
            person_ids(self.path, ids[once], None if family is None else family[once])
        )
        table.attrs = {"source": str(self.path), "notes": {"": (f"{note}.",)}}
        return table

    def strangers(self, people: pd.Index) -> InputError:
        return InputError(
            f"{self.path} has no person in common with the genotypes: its ids are like"
            f" {listed(self.ids[:3])}, and theirs like {listed(people[:3])}. Use the same ids; a spreadsheet"
            " may have changed them. Row numbers are not ids, unless their column is headed id."
        )


@takes(ColumnSettings, without=["categorical"])
def read_traits(path: Values, ids: Iterable[str] | None = None, **settings: Any) -> pd.DataFrame:
    r"""Read a table of traits, for `scan` and `heritability`.

    Parameters
    ----------
    path : path, pandas.DataFrame or pandas.Series
        Text or a workbook: one or two id columns, then a column for each trait. NA, a full stop and an
        empty cell are missing, and so is -9 where it cannot be a value. A table in memory, indexed by id,
        only takes on the choices below.
    ids : iterable of str, optional
        The people to keep, such as `run.people.index`. The table may spell them another way (FID_IID).

    Returns
    -------
    pandas.DataFrame
        A column for each trait, indexed by id. A status in any coding becomes 1 (case) or 0 (control).
        `attrs["notes"]` says how it was read: sentences by column name,
        and under "" for the whole table. A column that was read as it stands has no entry.
        One with two readings is left as written, and an analysis of it asks for a choice.

    Raises
    ------
    InputError
        If the file is not an even table, repeats an id with other values, or has none of `ids`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import admixlab as al
    >>> path = pathlib.Path(tempfile.mkdtemp(), "table.txt")
    >>> _ = path.write_text("IID ill\na 1\nb 2\nc NA\n")
    >>> al.read_traits(path)["ill"].to_dict()
    {'a': 0.0, 'b': 1.0, 'c': nan}
    """
    table = read_values(path, ids, "trait", chosen := ColumnSettings(**settings))
    chosen.require_among(table.columns)
    return table


@takes(ColumnSettings, without=["status"])
def read_covariates(path: Values, ids: Iterable[str] | None = None, **settings: Any) -> pd.DataFrame:
    r"""Read a table of covariates, for `scan` and `heritability`.

    Parameters
    ----------
    path : path, pandas.DataFrame or pandas.Series
        Laid out as for `read_traits`. PLINK's .eigenvec will do.
    ids : iterable of str, optional
        The people to keep, such as `run.people.index`. The table may spell them another way (FID_IID).

    Returns
    -------
    pandas.DataFrame
        A column for each covariate, indexed by id: numbers, or text for categories.
        `attrs["notes"]` says how it was read: sentences by column name,
        and under "" for the whole table. A column that was read as it stands has no entry.
        One with two readings is left as written, and an analysis of it asks for a choice.

    Raises
    ------
    InputError
        If the file is not an even table, repeats an id with other values, or has none of `ids`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import admixlab as al
    >>> path = pathlib.Path(tempfile.mkdtemp(), "table.txt")
    >>> _ = path.write_text("id,age,site\na,40,Oslo\nb,51,Lima\n")
    >>> al.read_covariates(path).loc["b"].to_dict()
    {'age': 51.0, 'site': 'Lima'}
    """
    table = read_values(path, ids, "covariate", chosen := ColumnSettings(**settings))
    chosen.require_among(table.columns)
    return table


def read_labels(path: FilePath, ids: Iterable[str] | None = None, column: str | None = None) -> pd.Series:
    r"""Read each person's population.

    Parameters
    ----------
    path : path
        Ids, then the population: the column named so, or else the first that is not people's sex.
    ids : iterable of str, optional
        The people to keep, such as `run.people.index`. The table may spell them another way (FID_IID).
    column : str, optional
        Another column to read, such as the superpopulation.

    Returns
    -------
    pandas.Series
        Populations by id, for the people who have one. `attrs["notes"][""]` says how many rows matched.

    Raises
    ------
    InputError
        If the file is not an even table, repeats an id with other values, or has none of `ids`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import admixlab as al
    >>> path = pathlib.Path(tempfile.mkdtemp(), "table.txt")
    >>> _ = path.write_text("id sex pop\na M YRI\nb F CEU\n")
    >>> al.read_labels(path).to_dict()
    {'a': 'YRI', 'b': 'CEU'}
    """
    people = _index(ids)
    with blaming("labels"):
        return populations_in(read_label_rows(path, people).table_for(people), column).rename("population")


def read_label_rows(path: FilePath, ids: Iterable[str] | None) -> PersonRows:
    """With nothing after FID and IID, the family is the population."""
    rows = read_person_rows(path, ids)
    if rows.values.shape[1]:
        return rows
    if rows.family is None or rows.family.equals(rows.ids):
        raise InputError(f"{path} has only ids. Give each person's id, then their population.")
    return replace(rows, values=rows.family.to_frame())


def populations_in(table: pd.DataFrame, name: str | None = None) -> pd.Series:
    """The column `name`, or the one named for populations, or else the first that is not people's sex."""
    named = (at for pattern in _POPULATION for at in find_columns(table, pattern))
    others = (at for at in range(table.shape[1]) if not table.iloc[:, at].str.lower().isin(_SEXES).all())
    labels = choose_column(table, name, "column") if name else table.iloc[:, next(chain(named, others), 0)]
    return labels[~labels.isin(["", ".", "NA", "NONE", "-9"])]


def read_person_rows(path: FilePath, ids: Iterable[str] | None = None) -> PersonRows:
    """`ids`, the people expected, help to tell which columns are ids in a table without a header."""
    people = _index(None if ids is None else dict.fromkeys(ids))
    cells = read_cells(path)
    headed = has_header(cells) and (people is None or cells.iloc[0, 0] not in people)
    table = with_rows(cells, path) if headed else cells
    if headed and table.shape[1] > 1 and _counts_rows(table):
        table = table.iloc[:, 1:]
    family, own = _named_ids(table, people) if headed else _unnamed_ids(table, people)
    table = table[(table.iloc[:, own] != "").to_numpy()]
    alike = find_columns(table, f"{_PERSON_ID}|")
    spare = [at for at in alike if _is_another_id(table.iloc[:, at], at < own)]
    values = [column for column in range(table.shape[1]) if column not in (family, own, *spare)]
    families = None if family is None else table.iloc[:, family]
    return PersonRows(path, table.iloc[:, own], families, table.iloc[:, values])


def _counts_rows(table: pd.DataFrame) -> bool:
    """R and pandas write row numbers first, which could match numeric ids. Some may be filtered out."""
    first = table.iloc[:, 0]
    numbers = find_column(table, _ROW_NUMBER) == 0 and first.str.fullmatch(r"0|[1-9]\d{0,8}").all()
    return bool(numbers and first.is_unique and first.astype(int).min() < len(first))


def _is_another_id(column: pd.Series, leading: bool) -> bool:
    return leading if column.name == "" else len(str(column.name)) > 1 and column.nunique() > len(column) / 2


def _index(ids: Iterable[str] | None) -> pd.Index | None:
    return None if ids is None else pd.Index(list(ids), dtype=str, name="id")


def _named_ids(table: pd.DataFrame, people: pd.Index | None) -> tuple[int | None, int]:
    """The columns of the family id, if any, and of the person's id. If that finds no one, another may."""
    family = find_column(table, _FAMILY_ID)
    named = [at for pattern in ("iid", _PERSON_ID) for at in find_columns(table, pattern) if at != family]
    named = [at for at in named if at == 0 or len(table.columns[at]) > 1]  # gnomAD's `s` comes first
    own = named[0] if named else int(family == 0 and table.shape[1] > 2)
    family = None if family == own else family
    if people is None:
        return family, own

    def found(family: int | None, own: int) -> int:
        families = None if family is None else table.iloc[:, family]
        return people_found(match_ids(people, table.iloc[:, own], families))

    if found(family, own):
        return family, own
    # A column of numbers could match numeric ids by chance.
    worded = [at for at in range(table.shape[1]) if not any(map(is_number, table.iloc[:20, at]))]
    others: list[tuple[int | None, int]] = [(None, at) for at in named + worded if at != family]
    others += [(0, 1)] * (0 in worded and table.shape[1] > 2)  # a space may have cut the ids in two
    return max([(family, own), *others], key=lambda columns: found(*columns))


def _unnamed_ids(table: pd.DataFrame, people: pd.Index | None) -> tuple[int | None, int]:
    if table.shape[1] == 1:
        return None, 0
    first, second = table[0], table[1]
    if people is not None:
        alone, paired = people_found(match_ids(people, first)), people_found(match_ids(people, second, first))
        # Numeric family ids can find more people than the right column does, so PLINK's layout is favoured.
        two_ids = paired > 0 and (paired >= alone or (table.shape[1] > 2 and second.is_unique))
    else:
        measured = any(is_missing(cell) or (is_number(cell) and not cell.isdigit()) for cell in second[:200])
        two_ids = table.shape[1] > 2 and not measured and (second.is_unique or not first.is_unique)
    return (0, 1) if two_ids else (None, 0)


def read_values(path: Values, ids: Iterable[str] | None, kind: str, chosen: ColumnSettings) -> pd.DataFrame:
    """Traits or covariates, as `kind` says. `chosen` may also name the columns of another table."""
    if isinstance(path, pd.DataFrame | pd.Series):
        table = pd.DataFrame(path).rename(columns=str)
        table.attrs = path.attrs
    else:
        with blaming("pheno" if kind == "trait" else "covar"):
            table = _value_table(path, _index(ids), kind, chosen)
    table.attrs["choices"] = table.attrs.get("choices", {}) | chosen.about(table.columns)
    return table


def _value_table(path: FilePath, people: pd.Index | None, kind: str, chosen: ColumnSettings) -> pd.DataFrame:
    rows = read_person_rows(path, people)
    cells = rows.table_for(people)
    if not cells.shape[1]:
        raise InputError(f"{path} has only ids. Add a column for each {kind}.")
    attrs, cells.attrs = cells.attrs, {}  # pandas would copy them at every step
    headers = [name if isinstance(name, str) else "" for name in cells]
    cells.columns = [name or f"{kind}{number}" for number, name in enumerate(headers, 1)]
    if len(repeated := cells.columns[cells.columns.duplicated()]):
        raise InputError(f"{path} has two columns named {listed(repeated[:1])}. Rename one.")
    table = read_columns(cells, chosen, kind == "trait", plink=str(rows.ids.name).upper() in ("IID", "1"))
    table.attrs |= attrs | {"notes": attrs["notes"] | table.attrs["notes"]}
    return table
