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
class Shared:
    """What people have in common: the `gamma` and `concentration` of the autosomes, and of any X.

    parents: 2 if everyone's two are told apart. unlike: otherwise, the fraction of people whose are.
    """

    gamma: Floats
    concentration: Floats
    x_gamma: Floats
    x_concentration: Floats
    parents: int
    unlike: float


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

    def x_centre(self) -> Floats:
        """The prior's mean proportions on X: [person or 1, ancestry]."""
        concentration = (self.x or self.autosomes).prior().concentration
        return concentration / concentration.sum(axis=1, keepdims=True)

    def priors(self) -> Floats:
        """The hyperparameters, end to end."""
        parts = [part for part in (self.autosomes, self.x) if part]
        return np.concatenate([values for part in parts for values in (part.gamma, part.concentration)])

    def sharing(self, priors: Floats) -> Shared:
        """With other `priors`."""
        people, unlike = self.autosomes, len(self.unlike.members) if self.unlike else 0
        k = people.ancestries
        gamma, concentration, x_gamma, x_concentration = np.split(priors, [2, k + 2, k + 4])
        parents, fraction = people.position.shape[1] // k, unlike / (unlike + len(people.members))
        return Shared(gamma, concentration, x_gamma, x_concentration, parents, fraction)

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
