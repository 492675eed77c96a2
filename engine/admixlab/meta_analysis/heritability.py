"""`al.meta`: inverse-variance meta-analysis over cohorts."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.numbers import to_numbers
from admixlab.h2.many import Heritabilities
from admixlab.h2.result import LABELS, Heritability
from admixlab.io.tables import read_table
from admixlab.io.text import read_text
from admixlab.io.writing import write_results
from admixlab.mapping.result import Scan
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed, loosely
from admixlab.stats.normal import Z95
from admixlab.stats.pooling import pool


@dataclass(frozen=True, eq=False, repr=False)
class Meta:
    """
    cohorts: trait, key (such as h2), cohort, value, se, low, high, and weight (its share of the total).
    combined: trait, key, value, se, low, high and cohorts; Cochran's q, p_heterogeneity and i2; and
        DerSimonian and Laird's tau2, random_value and random_se.
    """

    cohorts: pd.DataFrame
    combined: pd.DataFrame
    notes: tuple[str, ...] = ()

    def forest(self) -> pd.DataFrame:
        """Each trait's cohorts, and then their combination as the cohort `combined`."""
        table = pd.concat([self.cohorts, self.combined.assign(cohort="combined")], ignore_index=True)
        order = table.groupby(["trait", "key"], sort=False).ngroup().argsort(kind="stable")
        return table.iloc[order].reset_index(drop=True)

    def summary(self) -> dict[str, Any]:
        """For one trait, the keys of a cohort's summary too."""
        values: dict[str, Any] = {}
        if self.combined["trait"].nunique() == 1:
            for row in self.combined.itertuples():
                values |= {"trait": row.trait, row.key: row.value, f"{row.key}_se": row.se}
            values |= self.combined.iloc[0][["cohorts", "q", "p_heterogeneity", "i2"]].to_dict()
        return values | {"combined": self.combined.to_dict("records"), "notes": list(self.notes)}

    def save(self, prefix: FilePath) -> list[Path]:
        return write_results(prefix, {".meta.json": self.summary(), ".meta.tsv": self.forest()})

    def describe(self) -> str:
        lines = [
            f"{row.trait}, {row.key}: {row.value:.3f} (s.e. {row.se:.3f}) from "
            + (
                f"{row.cohorts} cohorts; heterogeneity p {row.p_heterogeneity:.2g}"
                if row.cohorts > 1
                else "1 cohort"
            )
            for row in self.combined.itertuples()
        ]
        return "\n".join([*lines, *self.notes])

    __repr__ = describe


def meta(results: Iterable[Any] | pd.DataFrame | str | Path) -> Any:
    """Combine cohorts that share no people. Heritability gives a `Meta`, and scans give a `Scan`.

    Each of `results` is a result, its file, or a table with h2 and h2_se (and cohort and trait) in columns.
    """
    sources = [results] if isinstance(results, pd.DataFrame | str | Path) else list(results)
    paths = [Path(source).resolve() for source in sources if isinstance(source, str | Path)]
    if repeated := {path.name for path in paths if paths.count(path) > 1}:
        raise InputError(f"{listed(repeated)} is given twice. Give each cohort once.")
    scans = [_is_scan(source) for source in sources]
    if not any(scans):
        return _combine([row for number, source in enumerate(sources, 1) for row in _rows(source, number)])
    if not all(scans):
        raise InputError("Scans and heritability cannot be combined. Give files of one kind.")
    from admixlab.meta_analysis.scans import meta_scan

    return meta_scan(sources)


def _is_scan(source: Any) -> bool:
    return _path_of(source).endswith((".scan.tsv", ".scan.json")) or isinstance(source, Scan)


def _path_of(source: Any) -> str:
    return str(source) if isinstance(source, str | Path) else ""


def _rows(source: Any, number: int) -> list[dict[str, Any]]:
    """The summaries in one source, each with a `cohort` and a `trait`."""
    name = _path_of(source)
    if isinstance(source, Heritability | Heritabilities):
        rows = source.summary().get("traits", [source.summary()])
    elif isinstance(source, pd.DataFrame):
        rows = _known_columns(source, "The table", "row").to_dict("records")
    elif not name:
        raise InputError(f"Cannot combine a {type(source).__name__}. Give results, their files or a table.")
    else:
        rows = _read_json(name) if name.endswith(".json") else _read_rows(name)
    if not any(key in row for row in rows for key in LABELS):
        raise InputError(f"{name or 'The table'} has no h2 and h2_se. Give files from admixlab h2 or scan.")
    cohort = name.removesuffix(".h2.json") or f"cohort {number}"
    return [{"cohort": cohort, "trait": "trait"} | row for row in rows]


def _read_json(path: str) -> list[dict[str, Any]]:
    try:
        summary = json.loads(read_text(path))
        return [dict(row) for row in summary.get("traits", [summary])]
    except (json.JSONDecodeError, AttributeError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not the JSON of admixlab h2. Give PREFIX.h2.json.") from error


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


def _combine(rows: list[dict[str, Any]]) -> Meta:
    if len(rows) < 2:
        raise InputError("A meta-analysis needs at least two cohorts. Give a result for each.")
    traits, trait_notes = _traits(rows)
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
    return Meta(table, _with_intervals(combined).astype({"cohorts": int}), (*trait_notes, *key_notes))


def _traits(rows: list[dict[str, Any]]) -> tuple[list[str], list[str]]:
    """Each row's trait, in one spelling, and notes. Cohorts with a trait each may name it as they like."""
    traits = [str(row["trait"]) for row in rows]
    spellings = {loosely(trait): trait for trait in reversed(traits)}
    if len(spellings) == len(rows) == len({str(row["cohort"]) for row in rows}):
        return traits[:1] * len(rows), [f"The traits {listed(traits)} were taken to be one."]
    return [spellings[loosely(trait)] for trait in traits], []


def _keys(rows: list[dict[str, Any]]) -> tuple[list[str], list[str]]:
    """What to combine, and notes. h2_local grows with a cohort's own admixture, so it is a last resort."""
    keys = [key for key in LABELS if not key.startswith("h2_local")]
    lacking = [row["cohort"] for row in rows if row.get("h2_local") is not None and pd.isna(row.get("h2"))]
    if not lacking:
        return keys, []
    if len(lacking) < len(rows):
        raise InputError(f"{listed(lacking)} has no h2, as F_STC is unknown. Run admixlab h2 with --fstc.")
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
