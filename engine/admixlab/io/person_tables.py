"""Tables with a row per person: traits, covariates, labels, and lists of people."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from admixlab.core.numbers import is_missing, is_number, parse_numbers
from admixlab.core.people import STATUS_WORDS, match_ids, people_found, person_ids
from admixlab.io.tables import find_column, has_header, read_cells, with_header
from admixlab.runtime.arrays import Integers
from admixlab.runtime.errors import InputError, blaming
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed

log = logging.getLogger(__name__)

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
        """The values by id: for those of `people` that the table has, or for all its rows."""
        ids, family, values = self.ids, self.family, self.values
        if people is not None:
            positions = self.positions(people)
            if not (found := positions >= 0).any():
                raise self.strangers(people)
            log.info(
                f"{self.path}: {found.sum():,} of its {len(ids):,} rows match the {len(people):,} people."
            )
            values, family = values[found], None
            ids = pd.Series(people[positions[found]], values.index)
        once = ~pd.concat([ids, family, values], axis=1, ignore_index=True).duplicated()
        return values[once].set_axis(
            person_ids(self.path, ids[once], None if family is None else family[once])
        )

    def strangers(self, people: pd.Index) -> InputError:
        return InputError(
            f"{self.path} has no person in common with the genotypes: its ids are like"
            f" {listed(self.ids[:3])}, and theirs like {listed(people[:3])}. Use the same ids; a spreadsheet"
            " may have changed them."
        )


def read_traits(path: FilePath, ids: Iterable[str] | None = None) -> pd.DataFrame:
    """A column for each trait, indexed by id. A status in any coding becomes 1 (case) or 0 (control).

    With `ids`, only those people are kept, however the table spells them.
    """
    with blaming("pheno"):
        table, plink_layout = _value_table(path, ids, "trait")
    for name, trait in table.items():
        table[name] = _as_status(trait, plink_layout, path)
    return table


def read_covariates(path: FilePath, ids: Iterable[str] | None = None) -> pd.DataFrame:
    """A column for each covariate, indexed by id: numbers, or text for categories."""
    with blaming("covar"):
        return _value_table(path, ids, "covariate")[0]


def read_labels(path: FilePath, ids: Iterable[str] | None = None) -> pd.Series:
    """Each person's population, indexed by id."""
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
    table = with_header(cells) if headed else cells
    if table.empty:
        raise InputError(f"{path} has a header and no rows. Check the step that made it.")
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


def _value_table(path: FilePath, ids: Iterable[str] | None, kind: str) -> tuple[pd.DataFrame, bool]:
    people = _index(ids)
    rows = read_person_rows(path, people)
    cells = rows.table_for(people)
    if not cells.shape[1]:
        raise InputError(f"{path} has only ids. Add a column for each {kind}.")
    names = pd.Index(
        [name if name and isinstance(name, str) else f"{kind}{n}" for n, name in enumerate(cells, 1)]
    )
    if names.has_duplicates:
        raise InputError(f"{path} has two columns named {listed(names[names.duplicated()])}. Rename one.")
    table = pd.DataFrame({name: _typed(column) for name, column in cells.set_axis(names, axis=1).items()})
    table.attrs["source"] = str(path)
    return table, rows.plink_layout


def _typed(cells: pd.Series) -> pd.Series:
    """Numbers if every cell is one, else text. What is missing becomes NaN."""
    numbers = parse_numbers(cells)
    missing = numbers == MISSING_CODE
    unread = np.isnan(numbers)
    missing[unread] = [is_missing(cell) for cell in cells[unread].tolist()]
    column = cells if (unread & ~missing).any() else pd.Series(numbers, cells.index, name=cells.name)
    return column.mask(missing)


def _as_status(trait: pd.Series, plink_layout: bool, path: FilePath) -> pd.Series:
    values = set(trait.dropna().unique())
    if trait.dtype.kind != "f":
        known = all(value.lower() in STATUS_WORDS for value in values)
        return trait.str.lower().map(STATUS_WORDS).astype(float) if known else trait
    if values == {0, 1, 2}:
        zeros = (trait == 0).sum()
        few = zeros <= max(1, MOST_MISSING_STATUS * trait.count())
        if _STATUS_NAME.fullmatch(str(trait.name)) or (plink_layout and few):
            log.info(
                f"{path}: {trait.name} could be a status or a count, and is read as PLINK's status: 2 is a"
                f" case, 1 a control, and 0 is missing ({zeros:,} people). If it is a count, add 1 to it."
            )
            return trait.mask(trait == 0) - 1
        log.info(
            f"{path}: {trait.name} could be a status or a count, and is read as a count of 0, 1 or 2. If 0"
            f" means missing ({zeros:,} people), write NA for it."
        )
    return trait - 1 if values in ({1, 2}, {2}) else trait
