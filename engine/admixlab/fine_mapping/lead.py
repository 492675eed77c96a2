"""A region's lead variant, and the linkage disequilibrium of the others with it."""

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import Floats
from admixlab.variants.alleles import AlleleBlock, Variants

LEAST_SQUARES = 1e-4  # less is the rounding of a variant that does not vary


def lead_variant(table: pd.DataFrame, sets: pd.DataFrame) -> int | None:
    """The label in a region's `table` of the lead of the first of its `sets`; else of the least p."""
    if len(sets):
        return int(table.loc[table["bp"] == sets["bp"].iloc[0], "pip"].idxmax())
    return int(table["p"].fillna(1).idxmin()) if len(table) else None


def r2_with(variants: Variants, row: int) -> Floats:
    """The squared correlation of each one's dosages with those of `row`. NaN where either does not vary."""
    lead = _standardised(next(variants.subset(np.array([row])).blocks()))[0]
    return np.concatenate(list(variants.map(lambda block: _standardised(block) @ lead))).clip(-1, 1) ** 2


def _standardised(block: AlleleBlock) -> Floats:
    """[variant, person]. Each is centred by their ploidy, or sex alone would correlate the variants of X."""
    dosages = block.alt.sum(axis=1, dtype=np.float64)
    dosages -= np.outer(dosages.sum(axis=1) / block.ploidy.sum(), block.ploidy)
    squares = (dosages**2).sum(axis=1, keepdims=True)
    return dosages / np.sqrt(np.where(squares > LEAST_SQUARES, squares, np.nan))
