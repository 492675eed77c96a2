"""Looking at how well the chains mix."""

import numpy as np
import xarray as xr

from admixlab.core.convergence import diagnose
from admixlab.core.mixing import autocovariance
from admixlab.runtime.arrays import Floats

__all__ = ["autocorrelation", "diagnose"]


def autocorrelation(draws: xr.DataArray | Floats, lags: int = 40) -> Floats:
    """[chain, lag] of one parameter's draws [chain, draw]."""
    covariance = autocovariance(np.asarray(draws, np.float64))[:, : lags + 1]
    with np.errstate(invalid="ignore"):
        return covariance / covariance[:, :1]
