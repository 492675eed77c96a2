"""Reading the tables about people as soon as they are chosen, so that a fault shows before any run."""

from functools import partial
from typing import Any

import pandas as pd

from admixlab.io.kinship import given_pairs, read_pairs
from admixlab_dashboard.state.analysis import AnalysisState, read_table
from admixlab_dashboard.state.result import Result

KINDS = {"pheno": "trait", "covar": "covariate", "kinship": "kinship"}


def add_table_checks(bench: AnalysisState) -> dict[str, Result]:
    """By field, a result that holds the notes on its file, for the people whom the Data form names."""
    for field in KINDS:
        inputs = partial(_inputs, bench, field)
        bench.add_result(f"{field} file", "Reading the table", _notes, inputs, of_run=False)
    return {field: bench.results[f"{field} file"] for field in KINDS}


def _inputs(bench: AnalysisState, field: str) -> tuple[Any, ...] | None:
    if (table := getattr(bench, field)) is None:
        return None
    data = bench.results["loaded"].request()
    if data and data.made_up and not (bench.data and bench.data.has_people_of(data)):
        data = None  # the example is in the form only because no data are chosen yet
    return KINDS[field], table, data and data.people.index, bench.column_settings.changed()


def _notes(kind: str, table: Any, ids: pd.Index | None, choices: dict[str, Any]) -> list[str]:
    if kind != "kinship":
        notes = read_table(kind, table, ids, choices).attrs.get("notes", {})
        return [note for of_column in notes.values() for note in of_column]
    if ids is not None:
        given_pairs(table, ids)
    elif table != "none":
        read_pairs(table, pd.Index([], dtype=str))
    return []
