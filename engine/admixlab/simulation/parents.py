"""Each person's two parents: their ancestry shares and generations (Patterson's scenarios 1 to 3)."""

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
import pandas as pd

from admixlab.core.settings.simulate import SimulateSettings
from admixlab.runtime.arrays import Floats, Mask, Selection
from admixlab.runtime.errors import InputError

X_TIE = 50  # the paper's c2: how closely the share on X follows the autosomes'
X_RECOMBINING = 2 / 3  # X crosses over only in women


@dataclass(frozen=True, eq=False)
class Parents:
    """shares [person, parent, 2, ancestry] and generations [person, parent, 2], on the autosomes and on X.

    The first parent is the mother, so a male has only her X.
    """

    shares: Floats
    generations: Floats
    male: Mask

    def __getitem__(self, people: Selection) -> "Parents":
        return Parents(self.shares[people], self.generations[people], self.male[people])

    def table(self, ancestries: tuple[str, ...], with_x: bool) -> pd.DataFrame:
        """The columns that a Run's `people` has for these parameters."""
        columns = {"generations": self.generations[:, :, 0].mean(axis=1)}
        parts = {f"parent{p + 1}": (self.shares[:, p, 0], self.generations[:, p, 0]) for p in range(2)}
        if with_x:
            weights = np.where(self.male[:, None], [1.0, 0.0], 0.5)
            x_shares = (self.shares[:, :, 1] * weights[..., None]).sum(axis=1)
            parts["x"] = (x_shares, (self.generations[:, :, 1] * weights).sum(axis=1))
        for part, (shares, generations) in parts.items():
            columns |= {f"{part}_{name}": shares[:, k] for k, name in enumerate(ancestries)}
            columns[f"{part}_generations"] = generations
        columns["unadmixed_parent"] = (self.shares[:, :, 0] == 1).any(axis=(1, 2))
        return pd.DataFrame(columns)


def mean_shares(settings: SimulateSettings, given_names: tuple[str, ...] = ()) -> pd.Series:
    """The cohort's mean shares, by the ancestries' names."""
    names, shares = list(given_names or settings.ancestries), list(settings.shares)
    if not shares:
        shares = [1 / len(names)] * len(names) if len(names) > 2 else [0.2, 0.8]
    if sum(shares) < 0.999 and len(shares) != len(names):
        shares.append(1 - sum(shares))
    if not (len(shares) > 1 and min(shares) > 0 and abs(sum(shares) - 1) < 0.011):
        raise InputError("Give two or more shares, each above 0, that add up to 1.", "shares")
    names = names or list(ascii_uppercase[: len(shares)])
    if len(set(names)) != len(names) or len(names) != len(shares):
        raise InputError(
            f"There are {len(shares)} shares for the ancestries {', '.join(names)}. "
            "Give one distinct name for each share.",
            "ancestries",
        )
    return pd.Series(shares, index=names) / sum(shares)


def draw_parents(means: Floats, settings: SimulateSettings, rng: np.random.Generator) -> Parents:
    people, largest_variance = settings.people, means[0] * (1 - means[0])
    variance = settings.share_sd**2
    if variance >= largest_variance:
        raise InputError(
            f"A mean share of {means[0]:.3g} cannot have a spread of {settings.share_sd}. "
            f"Give a share_sd under {largest_variance**0.5:.3g}.",
            "share_sd",
        )
    with_own_share, with_own_generations = 1 + (settings.scenario == 2), 1 + (settings.scenario == 3)
    shares = np.broadcast_to(means, (people, with_own_share, len(means)))
    if variance:
        shares = rng.dirichlet(means * (largest_variance / variance - 1), shares.shape[:2])
    x_shares = rng.gamma(1 + X_TIE * shares)
    x_shares /= x_shares.sum(axis=-1, keepdims=True)
    shares = np.stack([shares, x_shares], axis=2).repeat(2 // with_own_share, axis=1)

    unadmixed = settings.unadmixed_parents
    if unadmixed is None:
        # A child's share has half the variance of its parents', so theirs must be doubled.
        unadmixed = variance / (largest_variance - variance) if settings.scenario == 2 else 0
    chosen = rng.random((people, 2)) < unadmixed
    shares[chosen] = np.eye(len(means))[rng.choice(len(means), (chosen.sum(), 1), p=means)]

    generations = np.full((people, with_own_generations, 2), float(settings.generations))
    if settings.generations_sd:
        shape = (settings.generations / settings.generations_sd) ** 2
        generations *= rng.gamma(shape, 1 / shape, generations.shape)
    generations[..., 1] *= X_RECOMBINING
    return Parents(shares, generations.repeat(2 // with_own_generations, axis=1), rng.random(people) < 0.5)
