"""Numbers as people read them."""

from numbers import Integral, Real
from typing import Any

import pandas as pd

ABSENT = "\N{EN DASH}"


def number(value: Any, digits: int = 3) -> str:
    """`digits` significant figures. Text passes through."""
    if value is None or value is pd.NA or value != value:
        return ABSENT
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    if isinstance(value, Integral) or abs(float(value)) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return f"{value:.1e}" if 0 < abs(float(value)) < 1e-3 else f"{value:#.{digits}g}".rstrip(".")


def fixed(value: float | None, decimals: int = 2) -> str:
    return ABSENT if value is None or value != value else f"{value:z.{decimals}f}"


def interval(low: float | None, high: float | None, decimals: int = 2) -> str:
    return ABSENT if low is None or low != low else f"{fixed(low, decimals)} to {fixed(high, decimals)}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def setting_text(value: Any) -> str:
    if value is None or value == []:
        return "default"
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).map(number)


def is_numeric(column: pd.Series) -> bool:
    """Whether a column is aligned as numbers are, though it may already be text. Ids are not numbers."""
    measured = column.map(number).astype(str).str.fullmatch(f"-?[\\d,]*[.%][\\d.e%+-]*|{ABSENT}")
    return pd.api.types.is_numeric_dtype(column) or bool(measured.mean() > 0.5)
