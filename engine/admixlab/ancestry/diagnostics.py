"""Looking at how well the chains mix."""

import numpy as np
import xarray as xr

from admixlab.core.convergence import diagnose
from admixlab.runtime.arrays import Floats

__all__ = ["autocorrelation", "diagnose"]


def autocorrelation(draws: xr.DataArray | Floats, lags: int = 40) -> Floats:
    """[chain, lag] of one parameter's draws [chain, draw]."""
    from arviz_stats.base import array_stats

    return array_stats.autocorr(np.asarray(draws, np.float64))[:, : lags + 1]
