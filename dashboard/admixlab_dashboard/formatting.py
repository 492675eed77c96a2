"""Numbers and names as people read them."""

import re
import tempfile
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import pandas as pd

from admixlab.cli.flags import OPTION_OF
from admixlab.runtime.errors import InputError, Setting

ABSENT = "\N{EN DASH}"
FROM_PYTHON = "(given in Python)"
LABELS = {
    "burn_in": "Burn-in",
    "max_ld": "Max LD",
    "fstc": "F_STC",
    "fstc_se": "F_STC standard error",
    "fstc_x": "F_STC on X",
    "fst": "F",
    "pcs": "Principal components",
    "h2": "h\N{SUPERSCRIPT TWO}",
    "lod": "LOD",
    "chrom": "Chromosomes",
    "condition": "Condition on",
    "share": "Ancestry proportion",
    "shares": "Ancestry proportions",
    "share_sd": "Spread of the proportion",
    "min_share": "Min proportion",
    "max_share": "Max proportion",
    "case_share": "Case fraction",
    "class_shares": "Class fractions",
    "of": "Ancestry",
    "map": "Genetic map",
    "ref": "References",
    "pheno": "Traits",
    "covar": "Covariates",
    "snps": "SNP genotypes",
    "keep": "Keep only",
    "par": "Parameter file",
}
ESTIMATES = {
    "h2_local": "the h2 of local ancestry",
    "h2_x": "X's h2",
    "h2_snp": "SNP h2",
    "h2_snp_liability": "SNP h2 on the liability scale",
}
UPLOAD_PREFIX = "admixlab-uploads-"
# In Python's quoted form of a Windows path, each backslash is doubled.
_UPLOADS = re.escape(str(Path(tempfile.gettempdir(), UPLOAD_PREFIX))).replace(r"\\", r"\\+") + r"\w+[/\\]+"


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


def bare_names(text: str) -> str:
    """A path or a message as a visitor should see it: uploads go by their names alone."""
    return re.sub(_UPLOADS, "", text)


def keys_in_words(text: str) -> str:
    """The engine's notes name heritability's estimates as its files do, which the page never shows."""
    return re.sub(r"(?<![\w/'.])h2_\w+", lambda found: ESTIMATES.get(found[0], found[0]), text)


def setting_text(value: Any) -> str:
    if value is None or value == []:
        return "default"
    if isinstance(value, dict):
        return "; ".join(f"{name}: {setting_text(item)}" for name, item in value.items())
    return bare_names(", ".join(map(str, value)) if isinstance(value, list) else str(value))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def label_of(name: str, declared: str = "") -> str:
    """The label of the field for a parameter. That of `scan: risk` names its form first."""
    if ": " in name:
        form, _, name = name.partition(": ")
        return f"{sentence(form)}: {label_of(name)}"
    return LABELS.get(name, sentence(declared or name.replace("_", " ")))


def message_of(problem: object) -> str:
    """An error or a note as the page shows it: each setting is a field, and each upload has its own name."""
    return bare_names(problem.worded(_field_of) if isinstance(problem, InputError) else str(problem))


def _field_of(setting: Setting) -> str:
    label, value = f"“{label_of(OPTION_OF.get(setting.name, setting.name))}”", setting.value
    if isinstance(value, bool):
        return label if value else f"{label} switched off"
    return label if value is None or isinstance(value, dict) else f"{label} set to {setting_text(value)}"


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).map(number)


def is_numeric(column: pd.Series) -> bool:
    """Whether a column is aligned as numbers are, though it may already be text. Ids are not numbers."""
    measured = column.map(number).astype(str).str.fullmatch(f"-?[\\d,]*[.%][\\d.e%+-]*|{ABSENT}")
    return pd.api.types.is_numeric_dtype(column) or bool(measured.mean() > 0.5)
