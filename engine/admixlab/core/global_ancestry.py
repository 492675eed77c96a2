"""Each person's ancestry proportions (Patterson's M) and generations since admixture (lambda)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from admixlab.runtime.arrays import Array, Floats, Integers


@dataclass(frozen=True, eq=False)
class Admixture:
    """Of the autosomes, of X, or of one parent's half of the genome."""

    proportions: Annotated[Floats, "person", "ancestry"]
    generations: Annotated[Floats, "person"]

    def columns(self, prefix: str, ancestries: tuple[str, ...]) -> dict[str, Floats]:
        columns = {prefix + name: values for name, values in zip(ancestries, self.proportions.T, strict=True)}
        known = not np.isnan(self.generations).all()
        return columns | ({f"{prefix}generations": self.generations} if known else {})


@dataclass(frozen=True, eq=False)
class Parents:
    """The `first` has more of the first ancestry. `unadmixed` is the ancestry of such a parent, if any."""

    first: Admixture
    second: Admixture
    unadmixed: Annotated[Array, "person"]


@dataclass(frozen=True, eq=False)
class GlobalAncestry:
    """Means on the `autosomes`, with their `sd`; on `x`, if the run has it; and for `parents`, if fitted."""

    ancestries: tuple[str, ...]
    autosomes: Admixture
    sd: Admixture
    x: Admixture | None = None
    parents: Parents | None = None

    def on(self, on_x: bool) -> Admixture:
        return self.x if on_x and self.x else self.autosomes

    def in_each_parent(self, ancestry: int, on_x: bool) -> tuple[Floats, Floats]:
        """The probability that a locus from one parent, and from the other, has this ancestry."""
        if self.parents and not on_x:
            return self.parents.first.proportions[:, ancestry], self.parents.second.proportions[:, ancestry]
        return (self.on(on_x).proportions[:, ancestry],) * 2

    def further_columns(self) -> dict[str, Array]:
        """X's and the parents' columns of `Run.people`."""
        columns = self.x.columns("x_", self.ancestries) if self.x else {}
        if self.parents:
            columns |= self.parents.first.columns("parent1_", self.ancestries)
            columns |= self.parents.second.columns("parent2_", self.ancestries)
            columns["unadmixed_parent"] = self.parents.unadmixed
        return columns


def stacked(parts: Sequence[Admixture], order: Integers) -> Admixture:
    proportions = np.concatenate([own.proportions for own in parts])
    return Admixture(proportions[order], np.concatenate([own.generations for own in parts])[order])


def of_all_people(parts: Sequence[GlobalAncestry], order: Integers) -> GlobalAncestry:
    """Each person's own, in this `order`. In a part that did not tell parents apart, both are alike."""
    x, parents = None, None
    if any(part.x for part in parts):
        x = stacked([part.on(on_x=True) for part in parts], order)
    if any(part.parents for part in parts):
        both = [
            part.parents
            or Parents(part.autosomes, part.autosomes, np.full(len(part.sd.generations), "", object))
            for part in parts
        ]
        first, second = (
            stacked([own.first for own in both], order),
            stacked([own.second for own in both], order),
        )
        parents = Parents(first, second, np.concatenate([own.unadmixed for own in both])[order])
    autosomes, sd = (
        stacked([part.autosomes for part in parts], order),
        stacked([part.sd for part in parts], order),
    )
    return GlobalAncestry(parts[0].ancestries, autosomes, sd, x, parents)
