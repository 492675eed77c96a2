"""The state of one chain."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from admixlab.ancestry.mcmc.frequencies import Frequencies
from admixlab.ancestry.mcmc.hyperparameters import prior_of
from admixlab.ancestry.mcmc.positions import Prior, to_parents
from admixlab.ancestry.mcmc.proposals import Quadratic
from admixlab.runtime.arrays import ALL, Floats, Integers, Selection

PARTS = ("autosomes", "unlike", "x")


@dataclass(frozen=True)
class People:
    """Some people (`members`, by position in the cohort) on the autosomes or on X, and their hyperparameters.

    centre, slope, curvature: their `Quadratic`. lengths: of the non-centred steps; 0 where none is needed,
    and NaN until the quadratic is fitted.
    leans: on X, an estimate of their autosomal proportions; otherwise it has no rows.
    """

    members: Integers
    position: Floats
    log_likelihood: Floats
    concentration: Floats
    gamma: Floats
    centre: Floats
    slope: Floats
    curvature: Floats
    lengths: Floats
    leans: Floats

    @classmethod
    def at(
        cls, members: Integers, position: Floats, concentration: Floats, gamma: Floats, k: int
    ) -> "People":
        fit = Quadratic.around(position)
        state = members, position, np.full(len(members), np.nan), concentration, gamma
        return cls(*state, fit.centre, fit.slope, fit.curvature, np.full(k + 2, np.nan), np.empty((0, k)))

    @property
    def ancestries(self) -> int:
        return self.leans.shape[1]

    def parents(self) -> Floats:
        return to_parents(self.position, self.ancestries)

    def leaning(self, rows: Selection = ALL) -> Floats | None:
        return self.leans[rows] if len(self.leans) else None

    def prior(self, rows: Selection = ALL) -> Prior:
        return prior_of(self.concentration, self.gamma, self.leaning(rows))

    def quadratic(self, rows: Selection = ALL) -> Quadratic:
        return Quadratic(self.centre[rows], self.slope[rows], self.curvature[rows])


@dataclass(frozen=True)
class Chain:
    """On the autosomes, the few people whose parents are `unlike` are kept apart from the rest."""

    autosomes: People
    unlike: People | None = None
    x: People | None = None
    frequencies: Frequencies | None = None

    @property
    def ancestral(self) -> Floats | None:
        return self.frequencies.ancestral if self.frequencies else None

    @property
    def parts(self) -> dict[str, People]:
        return {name: part for name in PARTS if (part := getattr(self, name))}

    def parents(self, on_x: bool = False) -> Floats:
        """Everyone's: [person, 1 or 2, K + 1]."""
        if on_x and self.x:
            return self.x.parents()
        if not self.unlike:
            return self.autosomes.parents()
        people = len(self.autosomes.members) + len(self.unlike.members)
        parents = np.empty((people, 2, self.autosomes.ancestries + 1))
        for part in (self.autosomes, self.unlike):
            parents[part.members] = part.parents()
        return parents

    def with_part(self, name: str, **fields: Any) -> "Chain":
        return replace(self, **{name: replace(getattr(self, name), **fields)})

    def leaning_on_autosomes(self) -> "Chain":
        """X leans on a fixed estimate. Were it the draw, a person's X and autosomes would pin each other."""
        if not self.x:
            return self
        modes = self
        for name, part in self.parts.items():
            modes = modes.with_part(name, position=part.centre)
        return self.with_part("x", leans=modes.parents()[..., :-1].mean(axis=1))
