"""Who is in the cohort, and who stands for each ancestry."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from string import ascii_uppercase

import pandas as pd

from admixlab.core.people import read_sexes, without_family
from admixlab.io.genotypes import GenotypePaths, read_people
from admixlab.io.person_tables import PersonRows, populations_in, read_label_rows, read_labels
from admixlab.io.tables import find_column
from admixlab.runtime.errors import InputError, Setting, blaming
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed, loosely, plain_text, shown

MOST_ANCESTRIES = 24
ANCESTRY, LABELS = Setting("ancestry"), Setting("labels")
Names = str | Iterable[str]
AncestrySpec = Mapping[str, Names] | Names
Ancestries = dict[str, list[str]]


def list_populations(
    genotypes: GenotypePaths | None = None, labels: FilePath | None = None, columns: Sequence[str] = ()
) -> dict[str, int]:
    """How many people each population has, in the genotypes if they are given. No genotype is read."""
    if genotypes is None:
        populations = pd.Series([], dtype=str) if labels is None else read_labels(labels, None, *columns[:1])
    else:
        with blaming("genotypes"):
            populations = labelled([read_people(genotypes)], labels, columns, [], [])[0]["population"]
    counts = populations[populations != ""].value_counts()
    return {str(name): int(count) for name, count in sorted(counts.items())}


def labelled(
    tables: list[pd.DataFrame],
    labels: FilePath | None,
    columns: Sequence[str],
    wanted: list[str],
    notes: list[str],
) -> list[pd.DataFrame]:
    """Each file's people, with their populations from `labels` or else from the file itself."""
    tables = [_own_labels(people) for people in tables]
    if labels is not None:
        with blaming("labels"):
            rows = read_label_rows(labels, [name for people in tables for name in people.index])
            if all((rows.positions(people.index) < 0).all() for people in tables):
                raise rows.strangers(tables[0].index)
            rows = replace(rows, values=_sheet(rows, columns, wanted, notes))
            tables = [_with_labels(people, rows) for people in tables]
    return [people.assign(population=_one_spelling(people["population"])) for people in tables]


def parse_ancestries(spec: AncestrySpec | None) -> Ancestries:
    """Each ancestry's populations; none for a bare name."""
    if isinstance(spec, Mapping):
        pairs = [(str(name), names(populations)) for name, populations in spec.items()]
    else:
        words = [word.partition("=") for word in ([spec] if isinstance(spec, str) else spec or [])]
        pairs = [(name.strip(), names(populations)) for name, _, populations in words]
    for name, _ in pairs:
        if not name or "," in name or not name.isprintable():
            raise InputError(
                f"{shown(name)} cannot name an ancestry. Write NAME=POP,POP, once for each ancestry.",
                "ancestry",
            )
    if len({name.lower() for name, _ in pairs}) < len(pairs):
        raise InputError(
            "An ancestry is given twice. Write its populations together: NAME=POP,POP.", "ancestry"
        )
    return dict(pairs)


def names(given: Names | None) -> list[str]:
    words = [given] if isinstance(given, str) else list(given or [])
    return [name.strip() for word in words for name in str(word).split(",") if name.strip()]


def column_ancestries(ancestries: Ancestries, columns: int, source: object) -> Ancestries:
    """Names for ancestries that a file has only as columns: bare names in order, or A, B and so on."""
    if ancestries and (len(ancestries) != columns or any(ancestries.values())):
        cause = (
            f"There are {columns} unnamed ancestries in {source}. Give {columns} bare names, in order, as "
        )
        raise InputError([cause, ANCESTRY, ", or give none."], "ancestry")
    _require_number(columns, source)
    return ancestries or {name: [] for name in ascii_uppercase[:columns]}


def resolved(ancestries: Ancestries, known: Collection[str], source: object) -> Ancestries:
    """Each ancestry's populations, as `known` spells them. With none given, each population is one."""
    ancestries = ancestries or {name: [name] for name in known}
    found = {name: spelt(wanted or [name], known, source, "ancestry") for name, wanted in ancestries.items()}
    if not found:
        raise InputError([f"No population is given for the people in {source}. Give ", LABELS, "."], "labels")
    _require_number(len(found), source)
    used = pd.Index([population for populations in found.values() for population in populations])
    if used.has_duplicates:
        raise InputError(
            f"{listed(used[used.duplicated()])} is in two ancestries. Keep it in one.", "ancestry"
        )
    return found


def populations_of(people: pd.DataFrame) -> list[str]:
    return sorted(set(people["population"].unique()) - {""})


def spelt(wanted: list[str], known: Collection[str], source: object, field: str) -> list[str]:
    """The `wanted` populations as `known` spells them, whatever the letter case."""
    spelling = {loosely(name): name for name in known}
    keys = {loosely(plain_text(name)): name for name in _rejoined(wanted, known, field)}
    if absent := [name for key, name in keys.items() if key not in spelling]:
        cause = f"No one in {source} is in the population {shown(absent[0])}. "
        if not known:
            raise InputError([cause, "Give people's populations with ", LABELS, "."], field)
        raise InputError(f"{cause}Choose from: {listed(known, 30)}.", field)
    return [spelling[key] for key in keys]


def _rejoined(wanted: list[str], known: Collection[str], field: str) -> list[str]:
    """Commas part a list of names, but one population's own name may hold some."""
    for population in sorted((name for name in known if "," in name), key=len, reverse=True):
        parts, asked = [loosely(part) for part in names(population)], [loosely(name) for name in wanted]
        if starts := [at for at in range(len(asked)) if parts and asked[at : at + len(parts)] == parts]:
            if set(parts) <= set(map(loosely, known)):
                raise InputError(
                    f"{shown(population)} is one population, and a list of others. Rename it.", field
                )
            wanted = [*wanted[: starts[0]], population, *wanted[starts[0] + len(parts) :]]
    return wanted


def _require_number(ancestries: int, source: object) -> None:
    if not 2 <= ancestries <= MOST_ANCESTRIES:
        cause = (
            f"The references in {source} make {ancestries} ancestries, and 2 to {MOST_ANCESTRIES} are needed."
        )
        raise InputError([cause, " Give the populations of each with ", ANCESTRY, "."], "ancestry")


def _one_spelling(populations: pd.Series) -> pd.Series:
    """The commonest spelling of each population stands for the others."""
    spellings = populations.value_counts().sort_index().sort_values(kind="stable").index
    commonest = {loosely(name): name for name in spellings}
    return populations.map({name: commonest[loosely(name)] for name in spellings})


def _own_labels(people: pd.DataFrame) -> pd.DataFrame:
    """PLINK users often keep the population in the family id. A real family is small."""
    families = people["family"]
    if (people["population"] == "").all() and 1 < families.nunique() <= len(people) / 5:
        return people.assign(population=families)
    return people


def _sheet(rows: PersonRows, columns: Sequence[str], wanted: list[str], notes: list[str]) -> pd.DataFrame:
    """Each row's sex and population. A `wanted` name that the main column lacks is sought in the others."""
    table = rows.values.rename(columns=lambda name: name if isinstance(name, str) else f"column {name + 1}")
    with blaming("label_columns"):
        main, *others = [populations_in(table, name) for name in columns] or [populations_in(table)]
    labels = main.reindex(table.index, fill_value="")
    wanted = _rejoined(wanted, main.unique(), "labels")
    groups = {name: _members(main, name) for name in wanted}
    for name in [name for name, members in groups.items() if members.empty]:
        searched = others if columns else [column for _, column in table.items()]
        found = {own.name: members for own in searched if len(members := _members(own, name))}
        if len({tuple(members.index) for members in found.values()}) > 1:
            cause = (
                f"In {rows.path}, the columns {listed(found)} differ on who is {shown(name)}. Choose with "
            )
            raise InputError([cause, Setting("label_columns"), "."], "label_columns")
        if found:
            column, groups[name] = next(iter(found.items()))
            notes.append(f"{name} is taken from {shown(column)} of the labels.")
    # Whoever is in a population and in its superpopulation, both named, belongs to the smaller.
    for members in sorted(groups.values(), key=len, reverse=True):
        labels[members.index] = members
    sex = find_column(table, "sex|gender")
    return pd.DataFrame({"population": labels, "sex": "U" if sex is None else read_sexes(table.iloc[:, sex])})


def _members(labels: pd.Series, name: str) -> pd.Series:
    name = loosely(plain_text(name))
    return labels[labels.isin([label for label in labels.unique() if loosely(label) == name])]


def _with_labels(people: pd.DataFrame, rows: PersonRows) -> pd.DataFrame:
    positions = rows.positions(people.index)
    if not (found := positions >= 0).any():
        return people
    table = rows.table_for(people.index)
    populations = table["population"].reindex(people.index, fill_value="")
    people = people.assign(
        population=populations.where(people["population"].str.lower() != "ignore", "Ignore")
    )
    sexes = table["sex"].reindex(people.index, fill_value="U")
    people["sex"] = people["sex"].where(people["sex"] != "U", sexes)
    # A converter joined FID and IID, and the labels show which part is the id.
    short = pd.Index(without_family(people.index), name="id")
    if short.is_unique and list(short[positions[found]]) == rows.ids[found].tolist():
        people.index = short
    return people
