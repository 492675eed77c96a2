"""`al.open_result`: any saved result."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from admixlab.h2.many import Heritabilities
from admixlab.h2.reopening import open_heritability
from admixlab.h2.result import Heritability
from admixlab.io.result_files import read_result_table, read_summary, typed
from admixlab.mapping.reopening import open_scan
from admixlab.mapping.result import Scan
from admixlab.meta_analysis.result import Meta
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath

Result = Scan | Heritability | Heritabilities | Meta
RESULT_FILE = re.compile(
    r"(?P<prefix>.*?)(?:(?P<scan>\.scan\.(?:tsv|json))|(?:\.h2|\.meta)?\.json)", re.DOTALL
)


def open_result(path: FilePath) -> Result:
    """Reopen a result that `save` or a command wrote.

    Parameters
    ----------
    path : path
        PREFIX.scan.json (or .scan.tsv), PREFIX.h2.json or PREFIX.meta.json. Its tables lie beside it.

    Returns
    -------
    Scan, Heritability, Heritabilities or Meta
        With its notes. Tables have the 8 digits that were saved. It holds no people, so what needs the run
        (`Scan.with_risks`, `Scan.drivers`) is refused.

    Raises
    ------
    InputError
        If the file is no result, or is damaged.

    Examples
    --------
    >>> import tempfile
    >>> import pandas as pd
    >>> import admixlab as al
    >>> combined = al.meta(pd.DataFrame({"cohort": ["a", "b"], "h2": [0.5, 0.7], "h2_se": [0.1, 0.1]}))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     al.open_result(combined.save(f"{folder}/height")[0])
    trait, h2: 0.600 (s.e. 0.071) from 2 cohorts; heterogeneity p 0.16
    """
    remedy = "Give PREFIX.scan.json, PREFIX.h2.json or PREFIX.meta.json, as admixlab wrote it."
    if not (name := RESULT_FILE.fullmatch(str(Path(path)))):
        raise InputError(f"{path} is not the file of a result. {remedy}")
    try:
        if name["scan"]:
            return open_scan(name["prefix"])
        summary = read_summary(path)
        return (_open_meta if "combined" in summary else open_heritability)(summary, name["prefix"])
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{path} is not a result of admixlab, or is damaged. {remedy}") from error


def _open_meta(summary: dict[str, Any], prefix: str) -> Meta:
    columns = ["trait", "key", "cohort", "value", "se", "low", "high", "weight"]
    path = Path(f"{prefix}.meta.tsv")
    rows = read_result_table(path) if path.exists() else pd.DataFrame(columns=columns)
    cohorts = rows.loc[rows["weight"].notna(), columns].reset_index(drop=True)
    return Meta(cohorts, typed(pd.DataFrame(summary["combined"])), tuple(summary["notes"]))
