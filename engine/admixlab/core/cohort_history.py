"""What a cohort's ancestry says of its history: when admixture began, and the part of each sex."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtrit

from admixlab.core.global_ancestry import GlobalAncestry
from admixlab.runtime.arrays import Floats, Mask

# Autosomes are (female + male) / 2 and X is (2 female + male) / 3, so each of these weighs the two.
WEIGHTS = {"contrast": (-1, 1), "female": (-2, 3), "male": (4, -3)}


class CohortMean(NamedTuple):
    """A `mean`, and its 95% interval from `low` to `high`."""

    mean: float
    low: float
    high: float


def mean_generations(
    ancestry: GlobalAncestry, trace: xr.Dataset | None, error: float, seen: Mask
) -> CohortMean:
    """`error` is that of the evidence's calibration, as the s.d. of the log. Only people `seen` count."""
    each = pd.Series(ancestry.autosomes.generations[seen])
    mean = float(each.mean())
    if trace is None:
        margin = float(stdtrit(each.count() - 1, 0.975) * each.sem())
        return CohortMean(mean, mean - margin, mean + margin)
    draws = _draws(trace, "mean_generations")
    logs = np.log(np.quantile(draws, [0.025, 0.975]) / draws.mean()) * np.sqrt(_sampled(trace))
    low, high = mean * np.exp(np.hypot(logs, 1.96 * error) * [-1, 1])
    return CohortMean(mean, float(low), float(high))


def sex_bias(ancestry: GlobalAncestry, trace: xr.Dataset | None, seen: Mask) -> pd.DataFrame | None:
    """`Run.sex_bias`. The intervals hold the spread over people, and any doubt about each one's ancestry."""
    if ancestry.x is None:
        return None
    known = seen & np.isfinite(ancestry.x.proportions + ancestry.autosomes.proportions).all(axis=1)
    if not known.any():
        return None
    autosomes, x, people = ancestry.autosomes.proportions[known], ancestry.x.proportions[known], known.sum()
    table = {"autosomes": autosomes.mean(axis=0), "x": x.mean(axis=0)}
    for name, (of_autosomes, of_x) in WEIGHTS.items():
        variance = (of_autosomes * autosomes + of_x * x).var(axis=0) / max(people - 1, 1)
        if trace is not None and "x_mean_share" in trace:
            drawn = of_autosomes * _draws(trace, "mean_share") + of_x * _draws(trace, "x_mean_share")
            variance += drawn.var(axis=0) * _sampled(trace)
        mean = of_autosomes * table["autosomes"] + of_x * table["x"]
        margin = stdtrit(people - 1, 0.975) * np.sqrt(variance)
        for ending, column in {"": mean, "_low": mean - margin, "_high": mean + margin}.items():
            table[name + ending] = column.clip(-1 if name == "contrast" else 0, 1)
    return pd.DataFrame(table, pd.Index(ancestry.ancestries, name="ancestry"))


def _sampled(trace: xr.Dataset) -> float:
    """The fraction of the cohort that the chains ran on. The means are of everyone, and so much surer."""
    return float(trace.attrs.get("sampled", 1))


def _draws(trace: xr.Dataset, name: str) -> Floats:
    """[draw, ...], from all chains. A run's trace is small, where its posterior may be huge."""
    return np.concatenate(trace[name].to_numpy()[:, int(trace.attrs["burn_in"]) :])


def describe_sex_bias(table: pd.DataFrame) -> list[str]:
    def interval(row: pd.Series, name: str, form: str) -> str:
        return f"{row[name]:{form}} ({row[name + '_low']:{form}} to {row[name + '_high']:{form}})"

    return [
        f"{name} on X less on the autosomes: {interval(row, 'contrast', '+.1%')}; "
        f"of female ancestors {interval(row, 'female', '.0%')}, of male {interval(row, 'male', '.0%')}."
        for name, row in table.iterrows()
    ]
