"""Does heritability grow with length? Regression over chromosomes or regions (Zaitlen's figure 2)."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from admixlab.runtime.arrays import Floats

COLUMNS = ["intercept", "slope", "slope_se", "r", "p"]


def length_fits(parts: pd.DataFrame) -> pd.DataFrame:
    """A row for each weighting, the default first; none with fewer than three parts or only one length."""
    known = "h2_local" if parts["h2"].isna().any() else "h2"
    cm, h2, weight = (parts[column].to_numpy(float) for column in ("cm", known, "weight"))
    weightings = {"inverse_variance": weight, "length": cm, "plain": np.ones(len(cm))}
    if len(cm) < 3 or np.ptp(cm) == 0:
        weightings = {}
    rows = [_line(cm, h2, weights / weights.sum()) for weights in weightings.values()]
    return pd.DataFrame(rows, pd.Index(list(weightings), name="weights"), COLUMNS)


def _line(x: Floats, y: Floats, weights: Floats) -> list[float]:
    (xx, xy), (_, yy) = np.cov(x, y, aweights=weights, ddof=0)
    slope, freedom = xy / xx, len(x) - 2
    se = np.sqrt(max(yy - slope * xy, 1e-300) / xx / freedom)
    return [weights @ (y - slope * x), slope, se, xy / np.sqrt(xx * yy), 2 * stdtr(freedom, -abs(slope / se))]
