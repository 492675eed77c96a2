"""The eigendecomposition of a kinship, K = U diag(values) U', which every trait on the same people shares."""

from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from admixlab.runtime import parallel
from admixlab.runtime.arrays import ALL, Floats, slices
from admixlab.stats.lmm.low_rank import BLOCK_PEOPLE, Factors, principal_axes

MANY_PEOPLE = 8000
LEADING_TRACE = 0.9


class Spectrum:
    """`scale` multiplies the kinship, so that a part of the genome can have a diagonal near 1 too."""

    def __init__(self, factors: Factors, values: Floats, scale: float) -> None:
        self.factors, self.scale = factors, scale
        self.values = values.astype(np.float64) * scale

    def coordinates(self, columns: Floats, projected: Floats) -> Floats:
        """U' columns, given them and `factors.project(columns)`."""
        raise NotImplementedError

    def vectors_times(self, weights: Floats) -> Floats:
        """[person, column]: U times [eigenvector, column]."""
        raise NotImplementedError

    def averages(self, entries: Floats) -> Floats:
        """u' A u for each eigenvector, where A has these `entries` in the factors' cells and no others."""
        return (self.squares @ (entries * self.factors.multiplicity).astype(np.float32)).astype(np.float64)

    @property
    def squares(self) -> Floats:
        """float32 [eigenvector, cell]: `Factors.cells` of U'."""
        raise NotImplementedError

    @cached_property
    def entries(self) -> Floats:
        return self.factors.entries * self.scale

    @cached_property
    def entry_averages(self) -> Floats:
        return self.averages(self.entries)


def decompose(factors: Factors, scale: float = 1.0) -> Spectrum:
    """Work in whichever space is smaller: that of the directions or that of the people."""
    if len(factors.parts) == 1:
        return _OnePart(factors, scale)
    return _LocusSpace(factors, scale) if factors.rank < factors.people else _PeopleSpace(factors, scale)


class _OnePart(Spectrum):
    """A part's scores are already its eigenvectors."""

    def __init__(self, factors: Factors, scale: float) -> None:
        (self._part,) = factors.parts.values()
        super().__init__(factors, self._part.values, scale)

    def coordinates(self, columns: Floats, projected: Floats) -> Floats:
        return projected / np.sqrt(self._part.values)[:, None]

    def vectors_times(self, weights: Floats) -> Floats:
        return self.factors.combine(weights / np.sqrt(self._part.values)[:, None])

    def averages(self, entries: Floats) -> Floats:
        scores, narrow = self._part.scores, (entries * self.factors.multiplicity).astype(np.float32)
        # A few rows at a time stay in the cache, and no second copy of the scores is kept.
        sums = [self.factors.cells(scores[rows]) @ narrow for rows in slices(len(scores), 8)]
        return np.concatenate(sums) / self._part.values


class _LocusSpace(Spectrum):
    """Squaring U costs twice what the kinship did, so with many people only its leading vectors are squared.

    The rest share one average. Weighted by eigenvalue, which is how they enter a fit, it is exact.
    """

    def __init__(self, factors: Factors, scale: float) -> None:
        values, vectors = principal_axes(factors.gram)
        self._rotation = (vectors / np.sqrt(values)).T
        super().__init__(factors, values, scale)
        minor = np.searchsorted(self.values.cumsum(), (1 - LEADING_TRACE) * self.values.sum())
        self._pooled = int(minor) if factors.people > max(MANY_PEOPLE, 2 * factors.rank) else 0

    def vectors_times(self, weights: Floats) -> Floats:
        return self.factors.combine(self._rotation.T @ weights.astype(np.float32))

    def averages(self, entries: Floats) -> Floats:
        leading = super().averages(entries)
        if not self._pooled:
            return leading
        rest = self.entries @ (entries * self.factors.multiplicity) - self.values[self._pooled :] @ leading
        return np.append(np.full(self._pooled, rest / self.values[: self._pooled].sum()), leading)

    def coordinates(self, columns: Floats, projected: Floats) -> Floats:
        return (self._rotation @ projected.astype(np.float32)).astype(np.float64)

    @cached_property
    def squares(self) -> Floats:
        rotation = self._rotation[self._pooled :]
        factors = self.factors
        squares = np.empty((len(rotation), len(factors.multiplicity)), np.float32)

        def fill(people: slice) -> None:
            np.matmul(rotation, factors.scores(people), out=squares[:, people])

        blocks = slices(factors.people, BLOCK_PEOPLE // 2)
        list(parallel.imap(fill, blocks, label="Allowing for unequal variances", local=True))
        for rows in slices(len(squares), 8):
            squares[rows] = factors.cells(squares[rows, : factors.people])
        return squares


class _PeopleSpace(Spectrum):
    def __init__(self, factors: Factors, scale: float) -> None:
        scores = factors.scores(ALL)
        values, vectors = eigh(scores.T @ scores, driver="evd", check_finite=False)
        self._vectors = vectors.T
        super().__init__(factors, values.clip(0), scale)

    def coordinates(self, columns: Floats, projected: Floats) -> Floats:
        return (self._vectors @ columns.astype(np.float32)).astype(np.float64)

    def vectors_times(self, weights: Floats) -> Floats:
        return self._vectors.T @ weights.astype(np.float32)

    @cached_property
    def squares(self) -> Floats:
        return self.factors.cells(self._vectors)
