"""Covariates as the columns of a model: quantities, and indicators of categories."""

import re

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from admixlab.core.settings.columns import ColumnSettings
from admixlab.runtime.arrays import Floats, Mask
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import listed, loosely, shown

MOST_CATEGORIES, FEW_CATEGORIES = 500, 10
_AGE = re.compile(r"(?<![a-z])age(?![a-z])", re.IGNORECASE)
COLLINEAR = 1e-10  # the proportion of a column's variance that earlier columns must leave unexplained


def covariate_design(
    table: pd.DataFrame, y: Floats, chosen: ColumnSettings, what: str
) -> tuple[pd.DataFrame, list[str]]:
    if not table.shape[1]:
        return table, []
    parts, quantities, categories = [], [], []
    for name, column in table.items():
        if column.dtype.kind == "f" and (chosen.says("quantitative", name) or not numbered(column, y)):
            parts.append(column.to_frame(str(name)))
            quantities.append(name)
        else:
            parts.append(_indicators(as_text(column), f"{what}, column {shown(name)},"))
            levels = parts[-1].shape[1] + (column.nunique() > 1)
            categories.append(f"{name} ({levels}{', numbered' * (column.dtype.kind == 'f')})")
    design = pd.concat(parts, axis=1)
    constant = (design.min() == design.max()).to_numpy()
    kept = independent_columns(design.to_numpy(float))
    reasons = {"constant": constant, "collinear with earlier ones": ~kept & ~constant}
    kinds = {"quantities": quantities, "categories": categories}
    notes = [f"Covariates fitted as {kind}: {listed(names, 50)}." for kind, names in kinds.items() if names]
    notes += [
        f"Dropped covariates that are {reason}: {listed(design.columns[columns], 30)}."
        for reason, columns in reasons.items()
        if columns.any()
    ]
    design = design.loc[:, kept]
    if design.shape[1] > len(design) - 3:
        raise InputError(f"{design.shape[1]} covariates are too many for {len(design)} people. Use fewer.")
    return (design - design.mean()) / design.std(ddof=0), notes


def independent_columns(matrix: Floats) -> Mask:
    """Which columns are independent of an intercept and of the columns before them."""
    centred = matrix - matrix.mean(axis=0)
    products = centred.T @ centred
    variances = products.diagonal().copy()
    kept = np.ptp(matrix, axis=0) > 1e-12 * np.abs(matrix).max(axis=0)
    for column in range(len(kept)):
        kept[column] &= products[column, column] > COLLINEAR * variances[column]
        if kept[column]:
            products -= np.outer(products[column], products[column] / products[column, column])
    return kept


def as_text(column: pd.Series) -> pd.Series:
    spelling = "{:.15g}".format if column.dtype.kind == "f" else str
    return column.astype(object).map(spelling, na_action="ignore").astype(object)


def numbered(column: pd.Series, y: Floats | None = None) -> bool:
    """Whether to fit whole numbers as categories, which adjusts for all that a slope does, and is right
    for sites too. It costs a parameter for each, so many that do not count from 1 must earn it.
    """
    x = column.dropna().to_numpy()
    if (x % 1).any() or _AGE.search(str(column.name)):
        return False
    levels, codes, sizes = np.unique(x, return_inverse=True, return_counts=True)
    people, count = len(x), len(levels)
    if not 2 < count <= min(MOST_CATEGORIES, people // 2):
        return False
    from_1 = levels[0] == 1 and (levels <= count).mean() > 0.8
    if people >= 4 * count and (count <= FEW_CATEGORIES or from_1):
        return True
    if y is None:
        return False
    # The F test of a straight line's lack of fit.
    x, y = x - x.mean(), y - y.mean()
    between = np.bincount(codes, y) ** 2 @ (1 / sizes)
    beyond_line, within = between - (x @ y) ** 2 / (x @ x), y @ y - between
    ratio = beyond_line * (people - count) / max(within * (count - 2), 1e-12 * (y @ y), 1e-300)
    return bool(fdtrc(count - 2, people - count, ratio) < 1e-3)


def _indicators(words: pd.Series, what: str) -> pd.DataFrame:
    """One for each category but the first."""
    name = str(words.name)
    codes, levels = pd.factorize(words.map(loosely), sort=True)
    if len(levels) > min(MOST_CATEGORIES, max(len(words) // 2, 2)):
        raise InputError(
            f"The {what} is text with {len(levels):,} different values, such as {shown(words.iloc[0])}."
            " Remove it, or give it as numbers or as a few categories."
        )
    indicators = {f"{name}={level}": codes == code for code, level in enumerate(levels) if code}
    return pd.DataFrame(indicators or {name: 1}, words.index, dtype=float)
