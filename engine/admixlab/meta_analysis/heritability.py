"""Meta-analysis of heritability over cohorts."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.numbers import to_numbers
from admixlab.h2.many import Heritabilities
from admixlab.h2.result import LABELS, Heritability
from admixlab.io.tables import read_table
from admixlab.meta_analysis.result import Meta
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.wording import listed, loosely
from admixlab.stats.normal import Z95
from admixlab.stats.pooling import pool


def meta_heritability(sources: Sequence[object], names: Sequence[str], same_trait: bool = False) -> Meta:
    """Each source is a result, a summary, a table or a table's file. `names` are their files, if any."""
    numbered = enumerate(zip(sources, names, strict=True), 1)
    rows = [row for number, (source, name) in numbered for row in _rows(source, name, number)]
    if len(rows) < 2:
        raise InputError("A meta-analysis needs at least two cohorts. Give a result for each.")
    traits, trait_notes = _traits(rows, same_trait)
    keys, key_notes = _keys(rows)
    table = pd.DataFrame(
        [[trait, *found] for trait, row in zip(traits, rows, strict=True) for found in _estimates(row, keys)],
        columns=["trait", "key", "cohort", "value", "se"],
    )
    if table.empty:
        raise InputError("No cohort has an estimate. Give h2 and h2_se for each.")
    by = ["trait", "key"]
    table = _with_intervals(table).assign(weight=table["se"] ** -2)
    table["weight"] /= table.groupby(by)["weight"].transform("sum")
    combined = table.groupby(by, sort=False)[["value", "se"]].apply(_pooled).reset_index()
    caveats = dict.fromkeys(f"{row['cohort']}: {text}" for row in rows for text in row.get("caveats", ()))
    statuses = {trait for trait, row in zip(traits, rows, strict=True) if row.get("case_share")}
    tables = table, _with_intervals(combined).astype({"cohorts": int})
    table, combined = (with_scale(each, statuses) for each in tables)
    return Meta(table, combined, (*caveats, *trait_notes, *key_notes))


def with_scale(estimates: pd.DataFrame, statuses: Collection[str]) -> pd.DataFrame:
    """Adds each row's `scale`, by its trait and key: liability, observed (a status), or the trait's own."""
    unconverted = np.where(estimates["trait"].isin(statuses), "observed", "trait")
    return estimates.assign(
        scale=np.where(estimates["key"].str.endswith("liability"), "liability", unconverted)
    )


def check_one_trait(traits: list[str], same_trait: bool) -> None:
    names = {loosely(trait): trait for trait in traits}
    if len(names) > 1 and not same_trait:
        cause = f"The results are of different traits: {listed(names.values())}. "
        remedy = "If they are one trait under several names, in the same units, say so with "
        raise InputError([cause, remedy, Setting("same_trait"), "."], "same_trait")


def _rows(source: object, name: str, number: int) -> list[dict[str, Any]]:
    """The summaries in one source, each with a `cohort` and a `trait`."""
    if isinstance(source, Heritability | Heritabilities):
        each = source.values() if isinstance(source, Heritabilities) else [source]
        about = ("trait", "caveats", "case_share")
        rows = [{key: getattr(one, key) for key in about} | one.estimate_keys() for one in each]
    elif isinstance(source, Meta):
        rows = [source.summary()]
    elif isinstance(source, pd.DataFrame):
        rows = _known_columns(source, "The table", "row").to_dict("records")
    elif isinstance(source, dict):
        rows = [source]
    elif not name:
        raise InputError(f"Cannot combine a {type(source).__name__}. Give results, their files or a table.")
    else:
        rows = _read_rows(name)
    if not any(key in row for row in rows for key in LABELS):
        raise InputError(f"{name or 'The table'} has no h2 and h2_se. Give files from admixlab h2 or scan.")
    cohort = name.removesuffix(".h2.json") or f"cohort {number}"
    return [{"cohort": cohort, "trait": "trait"} | row for row in rows]


def _read_rows(path: str) -> list[dict[str, Any]]:
    table = _known_columns(read_table(path), path, "line")
    numeric = [name for name in table if name.removesuffix("_se") in LABELS]
    numbers = {name: to_numbers(table[name], path, name, missing_allowed=True) for name in numeric}
    return table.assign(**numbers).to_dict("records")


def _known_columns(table: pd.DataFrame, source: str, row: str) -> pd.DataFrame:
    """`row` is the word for what the table's index counts."""
    table = table.rename(columns=lambda name: "_".join(str(name).lower().split()))
    table = table.loc[:, [name.removesuffix("_se") in (*LABELS, "cohort", "trait") for name in table]]
    if repeated := set(table.columns[table.columns.duplicated()]):
        raise InputError(
            f"{source} has several columns named {listed(sorted(repeated))}. Keep one of each, and give each"
            " cohort a row."
        )
    if "trait" in table and (blank := table["trait"].isna() | (table["trait"] == "")).any():
        raise InputError(f"{source}, {row} {blank.idxmax()}, names no trait. Give one, or remove the {row}.")
    return table


def _traits(rows: list[dict[str, Any]], same_trait: bool) -> tuple[list[str], list[str]]:
    """Each row's trait, in one spelling, and notes. A row may leave its trait unnamed."""
    traits = [str(row["trait"]) for row in rows]
    spellings = {loosely(trait): trait for trait in reversed(traits)}
    one_each = len(rows) == len({str(row["cohort"]) for row in rows})
    if one_each and (len(spellings) == len(rows) or (same_trait and len(spellings) > 1)):
        check_one_trait([trait for trait in traits if trait != "trait"], same_trait)
        return traits[:1] * len(rows), [f"The traits {listed(dict.fromkeys(traits))} were taken to be one."]
    return [spellings[loosely(trait)] for trait in traits], []


def _keys(rows: list[dict[str, Any]]) -> tuple[list[str], list[str]]:
    """What to combine, and notes. h2_local grows with a cohort's own admixture, so it is a last resort."""
    keys = [key for key in LABELS if not key.startswith("h2_local")]
    lacking = [row["cohort"] for row in rows if row.get("h2_local") is not None and pd.isna(row.get("h2"))]
    if not lacking:
        return keys, []
    if len(lacking) < len(rows):
        cause = f"{listed(lacking)} has no h2, as F_STC is unknown. Estimate its heritability with "
        raise InputError([cause, Setting("fstc"), "."])
    return ["h2_local", *keys], ["No cohort has h2, so h2_local was combined. That needs like admixture."]


def _estimates(row: dict[str, Any], keys: list[str]) -> Iterator[tuple[str, str, float, float]]:
    for key in keys:
        value, se = row.get(key), row.get(f"{key}_se")
        if value is None or value != value:
            continue
        if not (
            isinstance(value, int | float) and isinstance(se, int | float) and 0 < se < np.inf > abs(value)
        ):
            raise InputError(f"{row['cohort']} needs a number for {key}, and a positive one for {key}_se.")
        yield key, str(row["cohort"]), value, se


def _with_intervals(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(low=table["value"] - Z95 * table["se"], high=table["value"] + Z95 * table["se"])


def _pooled(group: pd.DataFrame) -> pd.Series:
    return pd.Series(pool(*group.to_numpy(float).T), dtype=float)
