"""Reading back the JSON and the tables that results are saved as."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from admixlab.core.numbers import to_numbers
from admixlab.io.tables import read_table
from admixlab.io.text import read_text
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath

TEXT = {"chrom", "name", "trait", "key", "cohort", "found_by", "ancestry", "left_out_marker", "genes"}
TEXT |= {"id", "ref", "alt", "gene", "scale"}
WHOLE = {"bp", "start_bp", "end_bp", "pairs", "cohorts"}
REQUIRED = {"bp", "cm"}
REMEDY = "Give a result's JSON file, such as PREFIX.scan.json or PREFIX.h2.json, as admixlab wrote it."


@contextmanager
def refusing_damage(path: FilePath) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{path} is not a result of admixlab, or is damaged. {REMEDY}") from error


def read_summary(path: FilePath) -> dict[str, Any]:
    try:
        return {**json.loads(read_text(path))}
    except (json.JSONDecodeError, TypeError, RecursionError) as error:
        raise InputError(
            f"{path} is not the JSON of a result. Give the file as admixlab wrote it."
        ) from error


def read_result_table(path: FilePath) -> pd.DataFrame:
    table = read_table(path)
    for name in [name for name in table if name not in TEXT]:
        # Without its gaps, a column is converted in one step.
        cells = table[name] if name in REQUIRED else table[name][table[name] != "NA"]
        table[name] = pd.Series(to_numbers(cells, path, str(name), name not in REQUIRED), cells.index)
    return typed(table.reset_index(drop=True))


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """With the types that a result's columns had before it was saved."""
    numeric = [name for name in table if name not in TEXT]
    whole = [name for name in numeric if name in WHOLE and table[name].notna().all()]
    return table.astype(dict.fromkeys(numeric, float) | dict.fromkeys(whole, int))
