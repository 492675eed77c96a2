"""Choosing the windows and their scale by how well they recover mosaics of held-out reference people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from admixlab.ancestry.windows.matching import WIDEST
from admixlab.ancestry.windows.mosaics import Mosaics
from admixlab.ancestry.windows.panel import REDUNDANT_R2
from admixlab.ancestry.windows.scoring import Recipe
from admixlab.runtime import progress
from admixlab.runtime.arrays import Floats

_LADDERS: dict[str, Sequence[float]] = {
    "width": (WIDEST, 10, 6, 4, 2),
    "max_r2": (REDUNDANT_R2, 0.6, 0.35, 0.2),
    "mismatch": (0.003, 0.01, 0.03, 0.08, 0.15, 0.25),
}
_SCALES = tuple(1.2 / 1.2**step for step in range(24))
_FINE_STEPS = tuple(1.2 ** (step / 3) for step in range(-3, 4))
_NOISE = 0.01  # a smaller gain in the Brier score is not told from chance


@dataclass(frozen=True)
class Trial:
    """`scale` multiplies the log-likelihoods, since neighbouring windows share what they know."""

    recipe: Recipe
    unscaled: Floats
    scale: float
    brier_score: float
    posterior: Floats


def learn(mosaics: Mosaics) -> Trial:
    """Tune each field of the recipe in turn, giving every recipe its own best scale."""
    best = _best_scale(mosaics, _first_recipe(mosaics), _SCALES[4])
    for done, (name, ladder) in enumerate(_LADDERS.items(), 1):
        tuned = _descend(partial(_vary, mosaics, best, name), ladder, getattr(best.recipe, name), best)
        if tuned.brier_score < (1 - _NOISE) * best.brier_score:
            best = tuned
        progress.report("Learning windows", done, len(_LADDERS))
    return _fair_to_generations(mosaics, best)


def _first_recipe(mosaics: Mosaics) -> Recipe:
    """The fewer the references, the likelier an allele that they lack: the weight goes as 1 / people."""
    people, ladder = np.bincount(mosaics.panel.ancestry).min(), _LADDERS["mismatch"][1:]
    mismatch = min(ladder, key=lambda weight: abs(np.log(weight * people / 0.6)))
    return Recipe(WIDEST, REDUNDANT_R2, mismatch)


def _vary(mosaics: Mosaics, fit: Trial, name: str, value: Any) -> Trial:
    return _best_scale(mosaics, replace(fit.recipe, **{name: value}), fit.scale)


def _best_scale(mosaics: Mosaics, recipe: Recipe, start: float) -> Trial:
    fit = partial(_fit, mosaics, recipe, mosaics.log_likelihoods(recipe))
    return _descend(fit, _SCALES, start, fit(start))


def _fair_to_generations(mosaics: Mosaics, best: Trial) -> Trial:
    """The Brier score is flat near its best scale, but generations follow the scale closely. So among the
    scales that do about as well, take the one that gives the mosaics their true generations.
    """
    fits = (_fit(mosaics, best.recipe, best.unscaled, best.scale * step) for step in _FINE_STEPS)
    good = (fit for fit in fits if fit.brier_score <= (1 + 2 * _NOISE) * best.brier_score)
    return min(good, key=lambda fit: abs(mosaics.pull_on_generations(fit.unscaled * fit.scale)))


def _fit(mosaics: Mosaics, recipe: Recipe, unscaled: Floats, scale: float) -> Trial:
    posterior = mosaics.posterior(unscaled * scale)
    return Trial(recipe, unscaled, scale, mosaics.brier_score(posterior), posterior)


def _descend(fit: Callable[[float], Trial], ladder: Sequence[float], start: float, first: Trial) -> Trial:
    """Step along the ladder, one way or else the other, for as long as the fit improves."""
    best, at = first, ladder.index(start)
    for values in (ladder[at + 1 :], ladder[:at][::-1]):
        for candidate in map(fit, values):
            if candidate.brier_score >= best.brier_score:
                break
            best = candidate
        if best is not first:
            break
    return best
