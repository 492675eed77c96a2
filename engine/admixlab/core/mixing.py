"""Rank-normalised split R-hat and bulk ESS (Vehtari et al. 2021), of draws [parameter, chain, draw]."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from admixlab.runtime.arrays import Floats


def r_hat_and_ess(draws: Floats) -> Floats:
    """[parameter, 2]. A single chain is compared with itself, half against half."""
    half = draws.shape[2] // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    bulk, tails = (
        _normalised(split),
        _normalised(np.abs(split - np.median(split, axis=(1, 2), keepdims=True))),
    )
    with np.errstate(all="ignore"):
        return np.column_stack([np.maximum(_r_hat(bulk), _r_hat(tails)), _ess(bulk)])


def autocovariance(draws: Floats) -> Floats:
    """Along the last axis, at every lag."""
    length = draws.shape[-1]
    spectrum = np.fft.rfft(draws - draws.mean(axis=-1, keepdims=True), 2 * length)
    return np.fft.irfft(np.abs(spectrum) ** 2)[..., :length] / length


def _normalised(draws: Floats) -> Floats:
    ranks = pd.DataFrame(draws.reshape(len(draws), -1)).rank(axis=1).to_numpy()
    return ndtri((ranks - 3 / 8) / (ranks.shape[1] + 1 / 4)).reshape(draws.shape)


def _within_and_total(draws: Floats) -> tuple[Floats, Floats]:
    within = draws.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (1 - 1 / draws.shape[2]) + draws.mean(axis=2).var(axis=1, ddof=1)


def _r_hat(draws: Floats) -> Floats:
    within, total = _within_and_total(draws)
    return np.sqrt(total / within)


def _ess(draws: Floats) -> Floats:
    """Autocorrelations are summed in pairs, while those stay positive (Geyer 1992)."""
    count, chains, length = draws.shape
    within, total = _within_and_total(draws)
    correlation = 1 - (within[:, None] - autocovariance(draws).mean(axis=1)) / total[:, None]
    correlation[:, 0] = 1
    lags = correlation[:, : (length - 1) // 2 * 2].reshape(count, -1, 2)
    pairs = lags.sum(axis=2)
    summed = np.logical_and.accumulate(pairs[:, :-1] > 0, axis=1)
    following = np.arange(count), summed.sum(axis=1)
    last = np.where(pairs[following] >= 0, lags[following][:, 0], lags[following][:, 0].clip(min=0))
    time = 2 * (np.minimum.accumulate(pairs[:, :-1], axis=1) * summed).sum(axis=1) - 1 + last
    return chains * length / np.maximum(time, 1 / np.log10(chains * length))
