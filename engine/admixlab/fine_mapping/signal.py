"""A region's admixture signal, and how much of it the credible sets explain."""

from typing import Any

import numpy as np
import pandas as pd

NO_SIGNAL_P, SIGNAL_LEFT_P = 0.05, 0.01
LEAST_EXPLAINED = 0.25


def signal(before: pd.Series, after: pd.Series, ancestry: str, joint: bool) -> dict[str, float]:
    """From two rows of a scan's regression. `explained` is the fraction by which the effect shrinks."""
    names = {"beta": f"beta_{ancestry}", "se": f"se_{ancestry}", "p": "p_joint" if joint else f"p_{ancestry}"}
    rows = {"before": before, "after": after}
    found = {f"{key}_{when}": float(row[name]) for when, row in rows.items() for key, name in names.items()}
    # No test is left once the variants give away the trait, or the ancestry.
    left = np.nan_to_num(found["beta_after"]) / (found["beta_before"] or np.nan)
    return found | {"explained": float(np.clip(1 - left, 0, 1))}


def verdict(region: dict[str, Any], sets: int, needed: float) -> str:
    """A signal has a p under that `needed`."""
    before, after, explained = region["p_before"], region["p_after"], region["explained"]
    if not region["variants"]:
        return "No typed variant explains the peak: the genotypes have none here."
    if not before < needed:
        return "Regression finds no admixture signal here to explain." + " No variant stands out." * (
            not sets
        )
    if not sets:
        return (
            f"No typed variant explains the peak (p = {before:.2g}): none stands out from ancestry. "
            "The cause may be untyped or spread over many variants, or the people too few."
        )
    change = f"p = {before:.2g} before conditioning, " + (
        "no test after" if np.isnan(after) else f"{after:.2g} after"
    )
    subject = "The credible set explains" if sets == 1 else "The credible sets explain"
    if explained < LEAST_EXPLAINED:
        return f"No typed variant explains the peak. {subject} {explained:.0%} of its effect ({change})."
    rest = " The rest has no typed cause." * (after < SIGNAL_LEFT_P)
    return f"{subject} {explained:.0%} of the effect of ancestry ({change}).{rest}"
