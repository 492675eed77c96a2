"""Tables with a row per person: traits, covariates, labels, and lists of people."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.numbers import is_missing, is_number, parse_numbers
from admixlab.core.people import STATUS_WORDS, match_ids, people_found, person_ids
from admixlab.io.tables import find_column, has_header, read_cells, with_rows
from admixlab.runtime.arrays import Integers
from admixlab.runtime.errors import InputError, blaming
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed

MISSING_CODE = -9
MOST_MISSING_STATUS = 0.15  # with more zeros than this, a column of 0, 1 and 2 is a count
_SEXES = ("m", "f", "u", "male", "female", "unknown")
_STATUS_NAME = re.compile(r"status|affection|affected|case([\s_./]?control)?|disease", re.IGNORECASE)
_PERSON_ID = r"iid|(sample|subject|person|individual|participant|patient|ind)?[\s_.]?(id|name)|sample|eid"
_FAMILY_ID = r"fid|fam(ily)?[\s_.]?(id)?"
_POPULATION = r"pop(ulation)?([\s_.]?code)?"


@dataclass(frozen=True, eq=False)
class PersonRows:
    """A table's ids, its family ids if it has them, and its other columns as text."""

    path: FilePath
    ids: pd.Series
    family: pd.Series | None
    values: pd.DataFrame
    plink_layout: bool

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
            " may have changed them."
        )


def read_traits(path: FilePath, ids: Iterable[str] | None = None) -> pd.DataFrame:
    r"""Read a table of traits, for `scan` and `heritability`.

    Parameters
    ----------
    path : path
        Text or a workbook: one or two id columns, then a column for each trait. NA, -9, a full stop and an
        empty cell are missing.
    ids : iterable of str, optional
        The people to keep, such as `run.people.index`. The table may spell them another way (FID_IID).

    Returns
    -------
    pandas.DataFrame
        A column for each trait, indexed by id. A status in any coding becomes 1 (case) or 0 (control).
        `attrs["notes"]` says how it was read: sentences by column name,
        and under "" for the whole table. A column that was read as it stands has no entry.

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
    with blaming("pheno"):
        return _value_table(path, ids, "trait")


def read_covariates(path: FilePath, ids: Iterable[str] | None = None) -> pd.DataFrame:
    r"""Read a table of covariates, for `scan` and `heritability`.

    Parameters
    ----------
    path : path
        Laid out as for `read_traits`. PLINK's .eigenvec will do.
    ids : iterable of str, optional
        The people to keep, such as `run.people.index`. The table may spell them another way (FID_IID).

    Returns
    -------
    pandas.DataFrame
        A column for each covariate, indexed by id: numbers, or text for categories.
        `attrs["notes"]` says how it was read: sentences by column name,
        and under "" for the whole table. A column that was read as it stands has no entry.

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
    with blaming("covar"):
        return _value_table(path, ids, "covariate")


def read_labels(path: FilePath, ids: Iterable[str] | None = None) -> pd.Series:
    r"""Read each person's population.

    Parameters
    ----------
    path : path
        Ids, then the population: the column named so, or else the first that is not people's sex.
    ids : iterable of str, optional
        The people to keep, such as `run.people.index`. The table may spell them another way (FID_IID).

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
        return populations_in(read_label_rows(path, people).table_for(people))


def read_label_rows(path: FilePath, ids: Iterable[str] | None) -> PersonRows:
    """With nothing after FID and IID, the family is the population."""
    rows = read_person_rows(path, ids)
    if rows.values.shape[1]:
        return rows
    if rows.family is None or rows.family.equals(rows.ids):
        raise InputError(f"{path} has only ids. Give each person's id, then their population.")
    return replace(rows, values=rows.family.to_frame())


def populations_in(table: pd.DataFrame) -> pd.Series:
    """The column named so, or else the first that is not people's sex."""
    column = find_column(table, _POPULATION)
    if column is None:
        others = (at for at in range(table.shape[1]) if not table.iloc[:, at].str.lower().isin(_SEXES).all())
        column = next(others, 0)
    labels = table.iloc[:, column].rename("population")
    return labels[~labels.isin(["", ".", "NA", "-9"])]


def read_person_rows(path: FilePath, ids: Iterable[str] | None = None) -> PersonRows:
    """`ids`, the people expected, help to tell which columns are ids in a table without a header."""
    people = _index(None if ids is None else dict.fromkeys(ids))
    cells = read_cells(path)
    headed = has_header(cells) and (people is None or cells.iloc[0, 0] not in people)
    table = with_rows(cells, path) if headed else cells
    family, own = _named_ids(table, people) if headed else _unnamed_ids(table, people)
    table = table[(table.iloc[:, own] != "").to_numpy()]
    row_names = [column for column in range(own) if table.columns[column] == ""]
    values = [column for column in range(table.shape[1]) if column not in (family, own, *row_names)]
    families = None if family is None else table.iloc[:, family]
    plink_layout = not headed or str(table.columns[own]).upper() == "IID"
    return PersonRows(path, table.iloc[:, own], families, table.iloc[:, values], plink_layout)


def _index(ids: Iterable[str] | None) -> pd.Index | None:
    return None if ids is None else pd.Index(list(ids), dtype=str, name="id")


def _named_ids(table: pd.DataFrame, people: pd.Index | None) -> tuple[int | None, int]:
    """The columns of the family id, if any, and of the person's id. If that finds no one, another may."""
    family = find_column(table, _FAMILY_ID)
    named = [at for pattern in ("iid", _PERSON_ID) if (at := find_column(table, pattern)) is not None]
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
    others = [(None, at) for at in worded if at != family] + [(0, 1)] * (0 in worded and table.shape[1] > 2)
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


def _value_table(path: FilePath, ids: Iterable[str] | None, kind: str) -> pd.DataFrame:
    people = _index(ids)
    rows = read_person_rows(path, people)
    cells = rows.table_for(people)
    if not cells.shape[1]:
        raise InputError(f"{path} has only ids. Add a column for each {kind}.")
    # Set aside, since pandas would copy them at every step.
    attrs, cells.attrs, columns = cells.attrs, {}, {}
    for number, (header, column) in enumerate(cells.items(), 1):
        name = header if header and isinstance(header, str) else f"{kind}{number}"
        if name in columns:
            raise InputError(f"{path} has two columns named {listed([name])}. Rename one.")
        notes: list[str] = []
        column.name = name
        typed = _typed(column, notes)
        columns[name] = _as_status(typed, rows.plink_layout, notes) if kind == "trait" else typed
        attrs["notes"] |= {name: tuple(notes)} if notes else {}
    table = pd.DataFrame(columns)
    table.attrs = attrs
    return table


def _typed(cells: pd.Series, notes: list[str]) -> pd.Series:
    """Numbers if every cell is one, else text. What is missing becomes NaN."""
    numbers = parse_numbers(cells)
    missing = numbers == MISSING_CODE
    if missing.any():
        notes.append(
            f"In {cells.name}, {MISSING_CODE} is read as missing, for {missing.sum():,} of the people."
        )
    unread = np.isnan(numbers)
    missing[unread] = [is_missing(cell) for cell in cells[unread].tolist()]
    column = cells if (unread & ~missing).any() else pd.Series(numbers, cells.index, name=cells.name)
    return column.mask(missing)


def _as_status(trait: pd.Series, plink_layout: bool, notes: list[str]) -> pd.Series:
    values = set(trait.dropna().unique())
    if trait.dtype.kind != "f":
        known = all(value.lower() in STATUS_WORDS for value in values)
        return trait.str.lower().map(STATUS_WORDS).astype(float) if known else trait
    if values in ({1, 2}, {2}):
        notes.append(f"{trait.name} is read as a status: 2 is a case, and 1 a control.")
        return trait - 1
    if values == {0, 1, 2}:
        zeros, doubt = (trait == 0).sum(), f"{trait.name} could be a status or a count, and is read as"
        few = zeros <= max(1, MOST_MISSING_STATUS * trait.count())
        if _STATUS_NAME.fullmatch(str(trait.name)) or (plink_layout and few):
            notes.append(
                f"{doubt} PLINK's status: 2 is a case, 1 a control, and 0 is missing ({zeros:,} people)."
                " If it is a count, add 1 to it."
            )
            return trait.mask(trait == 0) - 1
        notes.append(f"{doubt} a count of 0, 1 or 2. If 0 means missing ({zeros:,} people), write NA for it.")
    return trait
