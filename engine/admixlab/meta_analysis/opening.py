"""Reopening scans, association and heritability, of one cohort or combined."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from admixlab.h2.many import Heritabilities
from admixlab.h2.reopening import open_heritability
from admixlab.h2.result import Heritability
from admixlab.io.result_files import REMEDY, read_result_table, read_summary, refusing_damage, typed
from admixlab.mapping.reopening import open_scan
from admixlab.mapping.result import Scan
from admixlab.meta_analysis.result import Meta
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath
from admixlab.variants.gwas_result import Gwas, open_gwas

Result = Scan | Gwas | Heritability | Heritabilities | Meta
RESULT_FILE = re.compile(
    r"(?P<prefix>.*?)(?:(?P<scan>\.scan\.(?:tsv|json))|(?P<gwas>\.gwas\.(?:tsv\.gz|json))|(?:\.h2|\.meta)?\.json)",
    re.DOTALL,
)


def open_estimates(path: FilePath, with_tables: bool = True) -> Result:
    """Combining heritability needs none of its tables, which take far longer to read than the rest."""
    if not (name := RESULT_FILE.fullmatch(str(Path(path)))):
        raise InputError(f"{path} is not the file of a result. {REMEDY}")
    with refusing_damage(path):
        if name["scan"]:
            return open_scan(name["prefix"])
        if name["gwas"]:
            return open_gwas(name["prefix"])
        summary = read_summary(path)
        if "combined" in summary:
            return _open_meta(summary, name["prefix"])
        return open_heritability(summary, name["prefix"], with_tables)


def _open_meta(summary: dict[str, Any], prefix: str) -> Meta:
    columns = ["trait", "key", "cohort", "value", "se", "low", "high", "weight", "scale"]
    path = Path(f"{prefix}.meta.tsv")
    rows = read_result_table(path) if path.exists() else pd.DataFrame(columns=columns)
    cohorts = rows[rows["weight"].notna()].filter(columns).reset_index(drop=True)
    return Meta(cohorts, typed(pd.DataFrame(summary["combined"])), tuple(summary["notes"]))
