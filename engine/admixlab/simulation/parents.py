"""Each person's two parents: their ancestry proportions and generations (Patterson's scenarios 1 to 3)."""

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
import pandas as pd

from admixlab.core.settings.simulate import SimulateSettings
from admixlab.runtime.arrays import Floats, Mask, Selection
from admixlab.runtime.errors import InputError, Setting

X_TIE = 50  # the paper's c2: how closely the proportion on X follows the autosomes'
X_RECOMBINING = 2 / 3  # X crosses over only in women


@dataclass(frozen=True, eq=False)
class DrawnParents:
    """proportions [person, parent, 2, ancestry], generations [person, parent, 2]: on the autosomes and on X.

    The first parent is the mother, so a male has only her X.
    """

    proportions: Floats
    generations: Floats
    male: Mask

    def __getitem__(self, people: Selection) -> "DrawnParents":
        return DrawnParents(self.proportions[people], self.generations[people], self.male[people])

    def table(self, ancestries: tuple[str, ...], with_x: bool) -> pd.DataFrame:
        """The columns that a Run's `people` has for these parameters."""
        columns = {"generations": self.generations[:, :, 0].mean(axis=1)}
        parts = {f"parent{p + 1}": (self.proportions[:, p, 0], self.generations[:, p, 0]) for p in range(2)}
        if with_x:
            weights = np.where(self.male[:, None], [1.0, 0.0], 0.5)
            x_proportions = (self.proportions[:, :, 1] * weights[..., None]).sum(axis=1)
            parts["x"] = (x_proportions, (self.generations[:, :, 1] * weights).sum(axis=1))
        for part, (proportions, generations) in parts.items():
            columns |= {f"{part}_{name}": proportions[:, k] for k, name in enumerate(ancestries)}
            columns[f"{part}_generations"] = generations
        columns["unadmixed_parent"] = (self.proportions[:, :, 0] == 1).any(axis=(1, 2))
        return pd.DataFrame(columns)


def mean_proportions(settings: SimulateSettings, given_names: tuple[str, ...] = ()) -> pd.Series:
    """The cohort's mean proportions, by the ancestries' names."""
    names, proportions = list(given_names or settings.ancestries), list(settings.shares)
    if not proportions:
        proportions = [1 / len(names)] * len(names) if len(names) > 2 else [0.2, 0.8]
    if sum(proportions) < 0.999 and len(proportions) != len(names):
        proportions.append(1 - sum(proportions))
    if not (len(proportions) > 1 and min(proportions) > 0 and abs(sum(proportions) - 1) < 0.011):
        raise InputError("Give two or more proportions, each above 0, that add up to 1.", "shares")
    names = names or list(ascii_uppercase[: len(proportions)])
    if len(set(names)) != len(names) or len(names) != len(proportions):
        raise InputError(
            f"There are {len(proportions)} proportions for the ancestries {', '.join(names)}. "
            "Give one distinct name for each proportion.",
            "ancestries",
        )
    return pd.Series(proportions, index=names) / sum(proportions)


def check_spread(mean: float, spread: float) -> None:
    if spread**2 >= (largest := mean * (1 - mean)):
        limit = f" must be under {largest**0.5:.3g} when the mean proportion is {mean:.3g}."
        raise InputError([Setting("share_sd"), limit], "share_sd")


def _means_on_x(means: Floats, settings: SimulateSettings) -> Floats:
    """Two of every three X chromosomes are in women (Goldberg and Rosenberg 2015)."""
    if not settings.female_shares:
        return means
    female = np.array(settings.female_shares, float)
    if len(female) == len(means) - 1:
        female = np.append(female, 1 - female.sum())
    possible = len(female) == len(means) and abs(female.sum() - 1) < 0.011
    if not (possible and (np.abs(female - means) <= means + 1e-9).all()):
        rule = " needs a proportion for each ancestry, from 0 to twice its mean, and they must add up to 1."
        raise InputError([Setting("female_shares"), rule], "female_shares")
    if not settings.x:
        raise InputError(["Sex bias shows only on X. Add it with ", Setting("x"), "."], "x")
    return (2 * female + (2 * means - female)) / 3


def _tilted(weights: Floats, means: Floats) -> Floats:
    """Proportions [person, parent, ancestry], with each ancestry's weights scaled to give these means."""
    for _ in range(30):
        weights = weights / weights.sum(axis=-1, keepdims=True)
        weights *= means / weights.mean(axis=(0, 1))
    return weights / weights.sum(axis=-1, keepdims=True)


def draw_parents(means: Floats, settings: SimulateSettings, rng: np.random.Generator) -> DrawnParents:
    people, largest_variance = settings.people, means[0] * (1 - means[0])
    variance = settings.share_sd**2
    check_spread(means[0], settings.share_sd)
    with_own_proportion, with_own_generations = 1 + (settings.scenario == 2), 1 + (settings.scenario == 3)
    proportions = np.broadcast_to(means, (people, with_own_proportion, len(means)))
    if variance:
        proportions = rng.dirichlet(means * (largest_variance / variance - 1), proportions.shape[:2])
    x_proportions: Floats = rng.gamma(1 + X_TIE * proportions)
    x_proportions = _tilted(
        x_proportions, proportions.mean(axis=(0, 1)) * _means_on_x(means, settings) / means
    )
    proportions = np.stack([proportions, x_proportions], axis=2).repeat(2 // with_own_proportion, axis=1)

    unadmixed = settings.unadmixed_parents
    if unadmixed is None:
        # A child's proportion has half the variance of its parents', so theirs must be doubled.
        unadmixed = variance / (largest_variance - variance) if settings.scenario == 2 else 0
    chosen = rng.random((people, 2)) < unadmixed
    proportions[chosen] = np.eye(len(means))[rng.choice(len(means), (chosen.sum(), 1), p=means)]

    generations = np.full((people, with_own_generations, 2), float(settings.generations))
    if settings.generations_sd:
        shape = (settings.generations / settings.generations_sd) ** 2
        generations *= rng.gamma(shape, 1 / shape, generations.shape)
    generations[..., 1] *= X_RECOMBINING
    return DrawnParents(
        proportions, generations.repeat(2 // with_own_generations, axis=1), rng.random(people) < 0.5
    )
