"""People's ids, and matching them between files."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from admixlab.core.numbers import parse_numbers
from admixlab.runtime.arrays import Array, Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed

STATUS_WORDS = {
    **dict.fromkeys(["case", "cases", "affected", "yes", "true", "y"], 1.0),
    **dict.fromkeys(["control", "controls", "ctrl", "unaffected", "no", "false", "n"], 0.0),
}
_SEXES = {1: "M", "m": "M", "male": "M", 2: "F", "f": "F", "female": "F"}
_FAMILY_PREFIX = re.compile(r"^[^_:]*[_:](?=.)")


def person_ids(path: FilePath, ids: pd.Series, family: pd.Series | None = None) -> pd.Index:
    """The ids, or FID_IID where they are unique only with the family id."""
    if ids.empty:
        raise InputError(f"{path} lists no people. Check the step that made it.")
    if family is not None and ids.duplicated().any():
        ids = family + "_" + ids
    if len(repeated := ids[ids.duplicated()].unique()):
        raise InputError(
            f"{path} repeats the ids {listed(repeated, 5)}. Give each person one id of their own."
        )
    return pd.Index(ids.to_numpy(), dtype=str, name="id")


def read_sexes(cells: pd.Series) -> Array:
    codes, words = pd.factorize(cells)
    numbers = parse_numbers(pd.Series(words, dtype=object))
    sexes = [
        _SEXES.get(number) or _SEXES.get(word.lower(), "U")
        for word, number in zip(words, numbers, strict=True)
    ]
    return np.array(sexes, object)[codes]


def match_ids(people: Iterable[str], ids: Iterable[str], family: Iterable[str] | None = None) -> Integers:
    """For each row of a table, the position of its person in `people`, or -1.

    Converters join family and person ids as FID_IID or FID:IID, and a space may have cut an id in two,
    so these spellings are tried too, and another letter case. The one that finds most people is used.
    """
    people, ids = _listed(people), list(map(str.strip, _listed(ids)))
    best, most = np.full(len(ids), -1), 0
    for known, wanted in _spellings(people, ids, None if family is None else _listed(family)):
        if len(set(known)) == len(known):
            positions = pd.Index(known, dtype=object).get_indexer(pd.Index(wanted, dtype=object))
            if (found := people_found(positions)) > most:
                best, most = positions, found
        if most == min(len(people), len(ids)):
            break
    return best


def _listed(names: Iterable[str]) -> list[str]:
    """pandas gives its text one by one far more slowly."""
    return names.tolist() if isinstance(names, pd.Index | pd.Series) else list(names)


def people_found(positions: Integers) -> int:
    return len(np.unique(positions[positions >= 0]))


def without_family(ids: Iterable[str]) -> list[str]:
    return [_FAMILY_PREFIX.sub("", name) for name in ids]


def undoubled(ids: pd.Series) -> pd.Series:
    """The ids as they were, if a converter wrote every one as ID_ID or ID:ID."""
    halves = [name[: len(name) // 2] for name in ids.tolist()]
    doubled = all(
        half and name in (f"{half}_{half}", f"{half}:{half}") for name, half in zip(ids, halves, strict=True)
    )
    return pd.Series(halves, ids.index, dtype=object) if doubled else ids


def _spellings(
    people: list[str], ids: list[str], family: list[str] | None
) -> Iterator[tuple[list[str], list[str]]]:
    if family is not None:
        for joint in "_: ":
            yield people, [f"{first}{joint}{second}" for first, second in zip(family, ids, strict=True)]
    yield people, ids
    yield [name.lower() for name in people], [name.lower() for name in ids]
    # One shared id shows that both files spell ids alike; then a looser match would pair strangers.
    if set(people).isdisjoint(ids):
        yield people, undoubled(pd.Series(ids, dtype=object)).tolist()
        if not any(map(str.isdigit, ids)):  # bare numbers may be row numbers
            yield without_family(people), ids
