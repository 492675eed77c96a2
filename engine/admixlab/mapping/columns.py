"""The columns of a scan's tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

EFFECTS = ["beta", "se", "z", "p"]
COLUMNS = [
    *["chrom", "bp", "cm", "lod", *EFFECTS],
    *["lod_se", "lod_unadjusted", "case_control_t", "case_excess", "control_excess", "bias_sd"],
]
PEAK_COLUMNS = [
    *["chrom", "bp", "cm", "lod", "p", "start_bp", "end_bp", "start_cm", "end_cm"],
    *["drop_start_cm", "drop_end_cm", "found_by", "ancestry", "beta", "se", "z", "lod_se", "lod_unadjusted"],
    *["risk", "risk_low", "risk_high", "left_out_marker", "lod_without_marker", "p_without_marker"],
    "genes",
]


def in_order(table: pd.DataFrame) -> pd.DataFrame:
    """With the columns that every scan has, and then the others."""
    return table.reindex(columns=[*COLUMNS, *(name for name in table if name not in COLUMNS)])


def peak_table(peaks: Sequence[dict[str, Any]] = (), columns: Sequence[str] = PEAK_COLUMNS) -> pd.DataFrame:
    """An empty one is made as one block, which is ten times quicker. Most of many traits have no peak."""
    return pd.DataFrame(peaks or np.empty((0, len(columns)), object), columns=columns)


def of_each(key: str, ancestries: Sequence[str]) -> list[str]:
    return [f"{key}_{name}" for name in ancestries]


def correlation_column(first: str, second: str) -> str:
    """Of two ancestries' z, which `meta` needs to pool the joint test."""
    return f"r_{first}_{second}"


def peak_columns(table: pd.DataFrame, ancestries: Sequence[str]) -> list[str]:
    """Those that every peak has, and what `table` has of each ancestry or of several cohorts."""
    each = [f"{key}_{name}" for name in ancestries for key in [*EFFECTS, "lod"]]
    return [*PEAK_COLUMNS, *(name for name in ["p_joint", *each, "p_heterogeneity"] if name in table)]
