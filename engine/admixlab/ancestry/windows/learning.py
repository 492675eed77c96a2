"""Choosing the windows and their scale by how well they recover mosaics of held-out reference people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from admixlab import progress
from admixlab.ancestry.windows.matching import WIDEST
from admixlab.ancestry.windows.mosaics import Mosaics
from admixlab.ancestry.windows.panel import REDUNDANT_R2
from admixlab.ancestry.windows.scoring import Recipe
from admixlab.arrays import Floats

_FIRST = Recipe(width=WIDEST, max_r2=REDUNDANT_R2, mismatch=0.01)
_LADDERS: dict[str, Sequence[float]] = {
    "width": (WIDEST, 10, 6, 4, 2),
    "max_r2": (REDUNDANT_R2, 0.6, 0.35, 0.2),
    "mismatch": (0.003, 0.01, 0.03, 0.08),
}
_SCALES = tuple(1.2 / 1.2**step for step in range(24))
_NOISE = 0.01  # a smaller gain in the Brier score is not told from chance


@dataclass(frozen=True)
class Fit:
    """`scale` multiplies the log-likelihoods, since neighbouring windows share what they know."""

    recipe: Recipe
    scale: float
    brier_score: float
    posterior: Floats


def learn(mosaics: Mosaics) -> Fit:
    """Tune each field of the recipe in turn, giving every recipe its own best scale."""
    best = _best_scale(mosaics, _FIRST, _SCALES[4])
    for done, (name, ladder) in enumerate(_LADDERS.items(), 1):
        tuned = _descend(partial(_vary, mosaics, best, name), ladder, getattr(best.recipe, name), best)
        if tuned.brier_score < (1 - _NOISE) * best.brier_score:
            best = tuned
        progress.report("Learning windows", done, len(_LADDERS))
    return best


def _vary(mosaics: Mosaics, fit: Fit, name: str, value: Any) -> Fit:
    return _best_scale(mosaics, replace(fit.recipe, **{name: value}), fit.scale)


def _best_scale(mosaics: Mosaics, recipe: Recipe, start: float) -> Fit:
    log_likelihoods = mosaics.log_likelihoods(recipe)

    def fit(scale: float) -> Fit:
        posterior = mosaics.posterior(log_likelihoods * scale)
        return Fit(recipe, scale, mosaics.brier_score(posterior), posterior)

    return _descend(fit, _SCALES, start, fit(start))


def _descend(fit: Callable[[float], Fit], ladder: Sequence[float], start: float, first: Fit) -> Fit:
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
